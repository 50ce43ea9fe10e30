package operations

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const (
	newSecretKey = "the secret key that takes over in tests"
	newJWTSecret = "the JWT secret that takes over in tests"
)

// everyValue returns what each table of a node's database holds.
func everyValue(t *testing.T, settings e2e.Settings) (values []string) {
	t.Helper()
	db, tables := stateOf(t, settings), `SELECT name FROM sqlite_schema WHERE type = 'table'`
	if settings["DATABASE_URL"] != "" {
		tables = `SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename <> 'schema_lock'`
	}
	for _, table := range cells(t, db, tables) {
		values = append(values, cells(t, db, "SELECT * FROM "+table)...)
	}
	slices.Sort(values)
	return values
}

func cells(t *testing.T, db *sql.DB, query string) (found []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	must(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(t, err)
	row, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range row {
		targets[i] = &row[i]
	}
	for rows.Next() {
		must(t, rows.Scan(targets...))
		for _, cell := range row {
			found = append(found, cell.String)
		}
	}
	must(t, rows.Err())
	return found
}

// sealedText is base64 that is longer than a digest. It is looked for everywhere, so that a new place for secrets is not forgotten.
var sealedText = regexp.MustCompile(`[\w-]{44,}`)

func everySealedText(t *testing.T, settings e2e.Settings) []string {
	t.Helper()
	isResultKey := func(value string) bool { return strings.Contains(value, ".qsr") }
	return sealedText.FindAllString(strings.Join(slices.DeleteFunc(everyValue(t, settings), isResultKey), " "), -1)
}

// secrets is one of each thing that depends on the secret key, with all that was handed out under it.
type secrets struct {
	hook, api            *receiver
	report, workflowRun  string
	signingSecret, link  string
	delivery, triggering string
	sealed               []string
}

func (s site) keepSecrets() *secrets {
	t := s.t
	t.Helper()
	k := &secrets{hook: newReceiver(t), api: newReceiver(t)}
	s.add("/v1/data-sources", object{"name": "warehouse", "engineType": "POSTGRES", "url": testenv.Postgres(t)})
	created := s.Post("/v1/schedules", object{
		"name": "report", "dataSource": "warehouse", "queryText": "SELECT 1", "intervalSeconds": 86400,
		"notifyOnSuccess": true, "webhooks": []object{{"url": k.hook.URL + "/token"}},
	}).Want(http.StatusCreated)
	k.report, k.signingSecret = created.Header.Get("Location"), created.Text("webhooks.0.secret")
	s.edit(k.report, object{"description": "a second revision"})

	k.triggering = s.With("Idempotency-Key", "once").Trigger(k.report)
	s.Await(k.triggering, schedule.Success)
	s.awaitDeliveries(k.triggering)
	k.delivery, k.link = s.Get(k.triggering+"/deliveries").Text("items.0.id"), k.lastLink(t)

	step := object{"http": "GET " + k.api.URL, "secretHeaders": object{"Authorization": "Bearer the token of a step"}}
	path := s.add("/v1/workflows", object{"name": "ask", "steps": []object{{"parallel": [][]object{{step}, {{"script": "1"}}}}}})
	k.workflowRun = s.Create(object{"workflowName": "ask", "workflowVersion": 1})
	s.edit(path, object{"description": "a second version"})

	const source, reply, revisions, deliveries, versions = 1, 1, 2, 1, 2
	k.sealed = everySealedText(t, s.node.Settings)
	if least := source + reply + 2*revisions + 2*deliveries + versions; len(k.sealed) < least {
		t.Fatalf("found %d sealed texts, want at least %d", len(k.sealed), least)
	}
	return k
}

func (k *secrets) lastLink(t *testing.T) string {
	t.Helper()
	requests := k.hook.requests()
	link, err := url.Parse(gjson.GetBytes(requests[len(requests)-1].body, "data.result.url").Str)
	must(t, err)
	return link.RequestURI()
}

// work uses each of them on a node.
func (k *secrets) work(s site) {
	t := s.t
	t.Helper()
	e2e.Equal(t, "a repeated request's execution", s.With("Idempotency-Key", "once").Trigger(k.report), k.triggering)
	before := s.Get(k.report).Text("webhooks")
	e2e.Equal(t, "the webhook, given again", s.edit(k.report, object{"webhooks": []object{{"url": k.hook.URL + "/token"}}}).Text("webhooks"), before)

	sent := len(k.hook.requests())
	s.Post("/v1/deliveries/"+k.delivery+"/resend", nil).Want(http.StatusAccepted)
	s.awaitDeliveries(k.triggering)
	s.awaitDeliveries(s.run(k.report, schedule.Success))
	verifier, err := standardwebhooks.NewWebhook(k.signingSecret)
	must(t, err)
	if len(k.hook.requests()) < sent+2 {
		t.Errorf("%d of 2 webhooks were sent", len(k.hook.requests())-sent)
	}
	for _, request := range k.hook.requests() {
		must(t, verifier.Verify(request.body, request.header))
	}
	s.node.Anonymous(t).Get(k.lastLink(t))

	s.run(k.workflowRun, schedule.Success)
	for _, request := range k.api.requests() {
		e2e.Equal(t, "the step's header", request.header.Get("Authorization"), "Bearer the token of a step")
	}
}

func (k *secrets) areSealedAnew(t *testing.T, settings e2e.Settings) {
	t.Helper()
	for _, text := range everySealedText(t, settings) {
		if slices.Contains(k.sealed, text) {
			t.Errorf("this is still as the old key sealed it: %s", text)
		}
	}
}

// signedIn returns the site with a token from `qsched token`.
func (s site) signedIn(settings e2e.Settings) site {
	s.t.Helper()
	token, err := command(s.t, settings, "token", "--tenant", "acme", "--user", "owner", "--role", "operator").Output()
	must(s.t, err)
	s.Client = s.With("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	return s
}

func (s site) status(path string) int { return s.Do(http.MethodGet, path, nil).Status }

func TestClusterChangesItsKeysByARollingRestart(t *testing.T) {
	t.Parallel()
	old := cluster(t)
	fresh := old.With(e2e.Settings{"SECRET_KEY": newSecretKey, "JWT_SECRET": newJWTSecret})
	both := fresh.With(e2e.Settings{"PREVIOUS_SECRET_KEY": e2e.Secret, "PREVIOUS_JWT_SECRET": e2e.Secret})
	oldNode := start(t, old)
	k := oldNode.keepSecrets()
	ticking := oldNode.Create(object{"dataSource": "warehouse", "intervalMs": 250, "catchUp": "ALL", "overlap": "QUEUE", "maxRetries": 0})
	e2e.Holds(t, "the refusal of a node with only the new keys", fails(t, fresh, "serve"), "QSCHED_PREVIOUS_SECRET_KEY", "rotate-keys")

	// Half-way through the restart, each node can use what the other saves.
	first := start(t, both)
	first.add("/v1/data-sources", object{"name": "later", "engineType": "POSTGRES", "url": testenv.Postgres(t)})
	oldNode.Post("/v1/queries/test", object{"dataSource": "later", "queryText": "SELECT 1"}).Want(http.StatusOK)
	k.work(oldNode)
	k.work(first.signedIn(fresh))
	oldNode.shutDown()
	second := start(t, both)
	k.work(second)

	k.sealed = everySealedText(t, old)
	e2e.Holds(t, "the output", succeeds(t, both, "rotate-keys"), "encrypted anew")
	first.edit(k.report, object{"description": "from a definition that the node had in memory"})
	k.work(second)
	k.areSealedAnew(t, old)
	first.node.Anonymous(t).Get(k.link)
	e2e.Holds(t, "the refusal of a node with only the old keys", fails(t, old, "serve"), "QSCHED_SECRET_KEY differs")

	first.shutDown()
	last := start(t, fresh)
	second.shutDown()
	e2e.Equal(t, "an old token's status", last.status("/v1/schedules"), http.StatusUnauthorized)
	e2e.Equal(t, "an old link's status", last.status(k.link), http.StatusForbidden)
	last = last.signedIn(fresh)
	k.work(last)
	last.awaitSuccesses(ticking, 1)
	e2e.Equal(t, "runs that failed or were skipped", last.Get(ticking+"/executions?status=FAILED").Text("items.#")+last.Get(ticking+"/executions?status=SKIPPED").Text("items.#"), "00")
}

func TestNodeThatMissedTheNewKeyStops(t *testing.T) {
	t.Parallel()
	old := cluster(t)
	forgotten := start(t, old)
	succeeds(t, old.With(e2e.Settings{"SECRET_KEY": newSecretKey, "PREVIOUS_SECRET_KEY": e2e.Secret}), "rotate-keys")
	testenv.Eventually(t, "the node to say why it stops", patience, func() bool { return strings.Contains(forgotten.node.Log(), "start it with the new one") })
	e2e.Equal(t, "its exit status", forgotten.node.Wait(), 1)
}

func TestGeneratedKeysAreReplaced(t *testing.T) {
	t.Parallel()
	settings := e2e.Embedded(t).With(e2e.Settings{"JWT_SECRET": ""})
	oldToken := start(t, settings).signedIn(settings)
	node, k := oldToken.node, oldToken.keepSecrets()
	e2e.Holds(t, "the refusal beside a running node", fails(t, settings, "rotate-keys"), "stop")

	rotate := func(args ...string) site {
		t.Helper()
		oldToken.shutDown()
		k.sealed = everySealedText(t, settings)
		before := digests(t, settings["DATA_DIR"])
		succeeds(t, settings, append([]string{"rotate-keys"}, args...)...)
		for _, file := range []string{"secret-key", "jwt-secret"} {
			if digests(t, settings["DATA_DIR"])[file] == before[file] {
				t.Errorf("%s is as it was", file)
			}
		}
		node.Start()
		s := oldToken.signedIn(settings)
		k.work(s)
		k.areSealedAnew(t, settings)
		return s
	}
	statuses := func() string { return fmt.Sprint(oldToken.status("/v1/schedules"), oldToken.status(k.link)) }

	s := rotate()
	e2e.Equal(t, "an old token and link", statuses(), "200 200")
	oldToken, k.link = s, k.lastLink(t)
	s = rotate("--keep-previous", "1ms")
	e2e.Equal(t, "an old token and link, once their time is up", statuses(), "401 403")
	oldToken, k.link = s, k.lastLink(t)
	rotate("--keep-previous", "0")
	e2e.Equal(t, "an old token and link, after a leak", statuses(), "401 403")
	e2e.Equal(t, "files of previous keys", glob(t, settings["DATA_DIR"], "previous*"), nil)
}

func TestRotationThatWasCutShortLosesNothing(t *testing.T) {
	t.Parallel()
	settings := e2e.Embedded(t)
	s := start(t, settings)
	k := s.keepSecrets()
	s.shutDown()

	// The files have been written, and the database has not been told.
	keyFile := filepath.Join(settings["DATA_DIR"], "secret-key")
	previous := fmt.Sprintf(`{"secretKey": %q, "until": "2001-01-01T00:00:00Z"}`, strings.TrimSpace(string(read(t, keyFile))))
	must(t, os.WriteFile(filepath.Join(settings["DATA_DIR"], "previous-keys.json"), []byte(previous), 0o600))
	must(t, os.WriteFile(keyFile, []byte(newSecretKey), 0o600))
	s.node.Start()
	k.work(s)
	s.shutDown()

	succeeds(t, settings, "rotate-keys")
	s.node.Start()
	k.work(s)
	k.areSealedAnew(t, settings)
}

func TestLostKeyCanBeGivenUp(t *testing.T) {
	t.Parallel()
	settings := e2e.Embedded(t)
	s := start(t, settings)
	s.add("/v1/data-sources", object{"name": "warehouse", "engineType": "POSTGRES", "url": testenv.Postgres(t)})
	report := s.Create(object{"dataSource": "warehouse"})
	s.shutDown()
	succeeds(t, settings, "rotate-keys", "--keep-previous", "0")

	settings = settings.With(e2e.Settings{"SECRET_KEY": newSecretKey})
	e2e.Holds(t, "the refusal", fails(t, settings, "serve"), "--adopt-settings")
	s = start(t, settings.With(e2e.Settings{"ADOPT_SETTINGS": "true"}))
	e2e.Holds(t, "the error", s.Get(s.run(report, schedule.Failed)).Text("error.message"), "save it again")
	s.shutDown()
	e2e.Holds(t, "the output", succeeds(t, settings, "rotate-keys"), "lost earlier: 1")
}
