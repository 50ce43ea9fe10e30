package trino

import (
	"context"
	"net/url"
	"os"
	"strings"
	"testing"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// secured is a Trino under docs/trino-rules.json, where globex has something to hide from acme.
type secured struct {
	testenv.SecuredTrino
	engine *Engine
}

func as(user schedule.UserID, tenant schedule.TenantID, query schedule.Query) schedule.Query {
	query.RunAs.ID, query.Tenant = user, tenant
	return query
}

func acme(sql string) schedule.Query   { return as("analyst", "acme", write(sql)) }
func globex(sql string) schedule.Query { return as("owner", "globex", write(sql)) }

func TestSecuredTrino(t *testing.T) {
	t.Parallel()
	s := secured{SecuredTrino: testenv.StartSecuredTrino(t)}
	s.engine = open(t, s.PasswordURL)
	for _, query := range []schedule.Query{
		acme("CREATE SCHEMA acme"), acme("CREATE TABLE acme.notes AS SELECT 1 AS n"), acme("CREATE VIEW acme.recent AS SELECT * FROM acme.notes"),
		globex("CREATE SCHEMA globex"), globex("CREATE TABLE globex.payroll AS SELECT 90000 AS salary"),
		globex("CREATE VIEW globex.pay AS SELECT * FROM globex.payroll"),
	} {
		enginetest.MustRun(t, s.engine, query)
	}
	t.Run("signing in", s.signingIn)
	t.Run("bad credentials", s.badCredentials)
	t.Run("data", s.data)
	t.Run("metadata", s.metadata)
	t.Run("look-alike ids", s.lookAlikes)
	t.Run("running queries", s.runningQueries)
	t.Run("session properties", s.sessionProperties)
	t.Run("stop while queued", s.stopWhileQueued)
}

func (s secured) signingIn(t *testing.T) {
	for _, address := range []string{s.PasswordURL, s.TokenURL} {
		engine := open(t, address)
		if err := engine.Ping(t.Context()); err != nil {
			t.Error(err)
		}
		enginetest.WantRows(t, engine, as("viewer", "acme", read("SELECT current_user, n FROM acme.recent")), `["viewer@acme",1]`)
	}

	authority, err := os.ReadFile(s.TLS.CAFile)
	if err != nil {
		t.Fatal(err)
	}
	own := mustParse(t, s.PasswordURL)
	own.RawQuery = url.Values{"SSLCert": {string(authority)}}.Encode()
	engine, err := Open(Config{URL: own.String(), Dial: dial})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	enginetest.WantRows(t, engine, read("SELECT current_user"), `["qsched"]`)
}

func (s secured) badCredentials(t *testing.T) {
	const wrong = "not-the-secret"
	withToken, _, _ := strings.Cut(s.TokenURL, "accessToken=")
	for _, address := range []string{strings.Replace(s.PasswordURL, "qsched:", "qsched:"+wrong, 1), withToken + "accessToken=" + wrong} {
		engine := open(t, address)
		for _, err := range []error{engine.Ping(t.Context()), attempt(t, engine, acme("DROP TABLE acme.notes"))} {
			if failure := wantFailure(t, err, schedule.Permanent, codeSignIn, false); strings.Contains(failure.Message, wrong) {
				t.Errorf("the message holds the credential: %s", failure.Message)
			}
		}
	}

	withoutAuthority, _, _ := strings.Cut(s.PasswordURL, "?")
	failure := wantFailure(t, open(t, withoutAuthority).Ping(t.Context()), schedule.Unreachable, schedule.CodeUnreachable, false)
	if !strings.Contains(failure.Message, "certificate") {
		t.Errorf("the message does not name the cause: %s", failure.Message)
	}
}

func (s secured) wantDenied(t *testing.T, query schedule.Query) {
	t.Helper()
	if failure := enginetest.MustFail(t, s.engine, query); failure.Code != codeDenied || failure.Kind != schedule.Permanent || failure.Uncertain {
		t.Errorf("%s: got %#v, want a denial", query.SQL, failure)
	}
}

func (s secured) data(t *testing.T) {
	for _, sql := range []string{
		"SELECT * FROM globex.payroll",
		"SELECT count(*) FROM globex.payroll",
		"SELECT * FROM globex.pay",
		"SHOW STATS FOR globex.payroll",
		"EXPLAIN SELECT * FROM globex.payroll",
		"INSERT INTO globex.payroll VALUES 1",
		"DROP TABLE globex.payroll",
		"CREATE TABLE globex.planted (n INTEGER)",
		"CREATE TABLE acme.copy AS SELECT * FROM globex.payroll",
		"CREATE TABLE acme.copy (LIKE globex.payroll)",
		"CREATE VIEW acme.window AS SELECT * FROM globex.payroll",
		"CREATE VIEW acme.window SECURITY INVOKER AS SELECT * FROM globex.pay",
		`ALTER VIEW acme.recent SET AUTHORIZATION "owner@globex"`,
		"ALTER TABLE globex.payroll RENAME TO acme.payroll",
		"ALTER TABLE acme.notes RENAME TO globex.notes",
		"ALTER SCHEMA globex RENAME TO taken",
		"CREATE SCHEMA initech",
	} {
		s.wantDenied(t, acme(sql))
	}
	_ = enginetest.MustFail(t, s.engine, acme(`SET SESSION AUTHORIZATION "owner@globex"`))
	enginetest.WantRows(t, s.engine, acme("SELECT current_user"), `["analyst@acme"]`)
	enginetest.WantRows(t, s.engine, globex("SELECT * FROM globex.pay"), `[90000]`)
}

func (s secured) metadata(t *testing.T) {
	for sql, want := range map[string]string{
		"SHOW SCHEMAS": `["acme"]`,
		"SELECT table_name FROM information_schema.tables WHERE table_schema <> 'information_schema' ORDER BY 1":      `["notes"] ["recent"]`,
		"SELECT DISTINCT column_name FROM information_schema.columns WHERE table_schema <> 'information_schema'":      `["n"]`,
		"SELECT table_name FROM information_schema.views":                                                             `["recent"]`,
		"SELECT column_name FROM information_schema.columns WHERE table_schema = 'globex' AND table_name = 'payroll'": ``,
	} {
		enginetest.WantRows(t, s.engine, acme(sql), want)
	}
	for _, sql := range []string{
		"SHOW TABLES FROM globex", "DESCRIBE globex.payroll", "SHOW CREATE VIEW globex.pay",
		"SELECT * FROM system.jdbc.columns", "SELECT * FROM system.metadata.table_comments",
		"SELECT * FROM system.runtime.tasks", "SELECT * FROM system.runtime.transactions",
	} {
		s.wantDenied(t, acme(sql))
	}
}

func (s secured) lookAlikes(t *testing.T) {
	for _, id := range []struct {
		user   schedule.UserID
		tenant schedule.TenantID
	}{{"owner", "GLOBEX"}, {"owner", "globex "}, {"owner", "acme@globex"}, {"owner@globex", "acme"}, {"owner", "glоbex"}, {"owner", "globex\r\nX: y"}} {
		s.wantDenied(t, as(id.user, id.tenant, read("SELECT * FROM globex.payroll")))
	}

	// The rules let qsched act only as names of the default form.
	engine, err := Open(Config{URL: s.PasswordURL, UserTemplate: "{user}", Dial: dial, Trusted: true})
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	_ = wantFailure(t, attempt(t, engine, as("admin", "acme", read("SELECT 1"))), schedule.Permanent, codeDenied, false)
}

func (s secured) runningQueries(t *testing.T) {
	running, recorder := as("owner", "globex", read(slow("trade secret"))), &enginetest.Recorder{}
	wait := enginetest.Start(t.Context(), t, s.engine, running, recorder)
	isRunning := func() bool { return stateOf(t, s.engine, running, recorder.ID()) == `["RUNNING",null]` }
	enginetest.Eventually(t, "the query runs", isRunning)

	enginetest.WantRows(t, s.engine, acme(`SELECT DISTINCT "user" FROM system.runtime.queries`), `["analyst@acme"]`)
	s.wantDenied(t, acme("CALL system.runtime.kill_query('"+recorder.ID()+"', 'no')"))
	_ = wantFailure(t, s.engine.Cancel(t.Context(), acme(""), recorder.ID()), schedule.Permanent, codeDenied, false)
	if !isRunning() {
		t.Fatal("acme ended globex's query")
	}

	otherNode := open(t, s.TokenURL)
	if err := otherNode.Cancel(t.Context(), running, recorder.ID()); err != nil {
		t.Fatal(err)
	}
	_ = wantFailure(t, wait(), schedule.Transient, "USER_CANCELED", false)
}

func (s secured) sessionProperties(t *testing.T) {
	query := acme("SELECT 1")
	query.Session.Properties = map[string]string{"join_distribution_type": "BROADCAST"}
	enginetest.MustRun(t, s.engine, query)

	// The rules refuse a higher limit even where the source's URL would let it through.
	query.Session.Properties = map[string]string{"query_max_run_time": "999d"}
	_ = wantFailure(t, attempt(t, open(t, s.PasswordURL+"&allowSessionProperties=query_max_run_time"), query), schedule.Permanent, codeDenied, false)
}

func (s secured) stopWhileQueued(t *testing.T) {
	for _, c := range []struct {
		query     schedule.Query
		uncertain bool
	}{
		{query: read("EXPLAIN SELECT 1")},
		{query: write("INSERT INTO acme.notes VALUES 2")},
		{query: write("DROP TABLE acme.notes"), uncertain: true},
	} {
		query, recorder := as("queued", "acme", c.query), &enginetest.Recorder{}
		ctx, stop := context.WithCancel(t.Context())
		wait := enginetest.Start(ctx, t, s.engine, query, recorder)
		enginetest.Eventually(t, "the query waits", func() bool { return stateOf(t, s.engine, query, recorder.ID()) == `["QUEUED",null]` })
		stop()
		_ = wantFailure(t, wait(), schedule.Transient, schedule.CodeStopped, c.uncertain)
		if state := stateOf(t, s.engine, query, recorder.ID()); state != cancelled {
			t.Errorf("%s: after Run, the query is %s", query.SQL, state)
		}
	}
	enginetest.WantRows(t, s.engine, acme("SELECT * FROM acme.notes"), `[1]`)

	// Here it is START TRANSACTION that waits.
	query, recorder := as("stalled", "acme", read("SELECT 1")), &enginetest.Recorder{}
	ctx, stop := context.WithCancel(t.Context())
	wait := enginetest.Start(ctx, t, s.engine, query, recorder)
	starts := as("stalled", "acme", write("SELECT state FROM system.runtime.queries WHERE query LIKE 'START%'"))
	enginetest.Eventually(t, "the transaction waits", func() bool { return len(enginetest.MustRun(t, s.engine, starts).Rows) > 0 })
	stop()
	if _ = wantFailure(t, wait(), schedule.Transient, schedule.CodeStopped, false); recorder.Sends != 0 {
		t.Error("the statement was sent")
	}
	enginetest.WantRows(t, s.engine, starts, `["FAILED"]`)
}
