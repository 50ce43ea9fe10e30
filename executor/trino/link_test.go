package trino

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/netguard"
	"qsched/service/schedule"
)

const password = "correct-horse"

// serve returns an engine for a tenant's source that is not Trino, or not an honest one.
func serve(t *testing.T, handler http.HandlerFunc) *Engine {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	address := fmt.Sprintf("https://me:%s@%s?SSLCert=%s", password, server.Listener.Addr(), url.QueryEscape(string(authority)))
	engine, err := Open(Config{URL: address, Dial: dial})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

func reply(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

// afterAccepting accepts any statement, names next as its page, and leaves that page to the handler.
func afterAccepting(next string, page http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/info":
			http.NotFound(w, r)
		case "/v1/statement":
			fmt.Fprintf(w, `{"id":"q","nextUri":%q}`, next)
		default:
			page(w, r)
		}
	}
}

func TestNoRequestGoesToAnotherHost(t *testing.T) {
	var visits atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer elsewhere.Close()

	pointing := serve(t, afterAccepting(elsewhere.URL+"/page", reply(`{"id":"q","columns":[{"name":"n","type":"bigint"}],"data":[[1]]}`)))
	enginetest.WantRows(t, pointing, write("SELECT 1"), `[1]`)

	redirect := http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP
	_ = wantFailure(t, attempt(t, serve(t, redirect), write("SELECT 1")), schedule.Permanent, codeHTTP, false)
	_ = wantFailure(t, attempt(t, serve(t, afterAccepting("https://source/page", redirect)), write("SELECT 1")), schedule.Permanent, codeHTTP, true)
	if visits.Load() != 0 {
		t.Errorf("the other host had %d requests", visits.Load())
	}
}

func TestSourceThatIsDown(t *testing.T) {
	var dials atomic.Int32
	refusing, err := Open(Config{
		URL: fmt.Sprintf("http://qsched@127.0.0.1:%d", testenv.FreePort(t)),
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			dials.Add(1)
			return dial(ctx, network, address)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, engine := range []*Engine{
		refusing,
		serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }),
		serve(t, func(http.ResponseWriter, *http.Request) { hangUp() }),
		serve(t, reply(`{"starting":true,"id":"q","error":{"errorName":"SERVER_STARTING_UP","errorType":"INTERNAL_ERROR"}}`)),
	} {
		recorder := &enginetest.Recorder{}
		_, readErr := engine.Run(t.Context(), read("SELECT 1"), recorder)
		_, writeErr := engine.Run(t.Context(), write("INSERT INTO t VALUES 1"), recorder)
		for _, err := range []error{readErr, writeErr, engine.Ping(t.Context())} {
			if failure := enginetest.AsFailure(t, err); failure.Kind != schedule.Unreachable || failure.Uncertain || recorder.Sends != 0 {
				t.Errorf("got %#v after %d sends, want unreachable after none", failure, recorder.Sends)
			}
		}
	}
	if dials.Load() != 3 {
		t.Errorf("three calls dialled %d times", dials.Load())
	}
}

func TestGuardedAddressIsRefused(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the guard let a request through") }))
	defer server.Close()
	engine, err := Open(Config{URL: "http://me@" + server.Listener.Addr().String(), Dial: netguard.New(nil).DialContext})
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{
		attempt(t, engine, read("SELECT 1")), attempt(t, engine, write("SELECT 1")),
		engine.Ping(t.Context()), engine.Cancel(t.Context(), read(""), "q"),
	} {
		_ = wantFailure(t, err, schedule.Permanent, schedule.CodeAddressRefused, false)
	}
}

func TestEchoedCredentialsAreRedacted(t *testing.T) {
	engine := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, secret, _ := r.BasicAuth()
		http.Error(w, r.Header.Get("Authorization")+" is "+secret, http.StatusUnauthorized)
	})
	if failure := enginetest.AsFailure(t, engine.Ping(t.Context())); !strings.Contains(failure.Message, "Basic [redacted] is [redacted]") {
		t.Errorf("got %q", failure.Message)
	}
}

func TestCancelKeepsTheIDInsideItsPath(t *testing.T) {
	engine := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if want := "/v1/query/..%2Fnode%3Fx%20y"; r.RequestURI != want {
			t.Errorf("got a request for %s, want %s", r.RequestURI, want)
		}
	})
	if err := engine.Cancel(t.Context(), read(""), "../node?x y"); err != nil {
		t.Error(err)
	}
}

func TestPagesThatAreNotTrinos(t *testing.T) {
	const columns = `{"id":"q","columns":[{"name":"a","type":"varchar"}],`
	for name, page := range map[string]string{
		"a web page":         `<html></html>`,
		"no query":           `{}`,
		"a row not in JSON":  columns + `"data":[[oops]]}`,
		"a row not in UTF-8": columns + "\"data\":[[\"\xff\"]]}",
		"a row not a list":   columns + `"data":[1]}`,
		"a row too wide":     columns + `"data":[[1,2]]}`,
		"a row too narrow":   columns + `"data":[[ ]]}`,
		"a row too deep":     columns + `"data":[` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + `]}`,
		"deep after the end": columns + `"data":[[1]]}` + strings.Repeat("[", 5000),
		"endless status":     `{"id":"q","stats":{"rootStage":{"subStages":[{}` + strings.Repeat(",{}", 2<<20) + `]}}}`,
		"no columns":         `{"id":"q","data":[[1]]}`,
	} {
		t.Run(name, func(t *testing.T) {
			recorder := &enginetest.Recorder{}
			_, err := serve(t, afterAccepting("https://source/page", reply(page))).Run(t.Context(), write("SELECT 1"), recorder)
			if _ = wantFailure(t, err, schedule.Transient, codeBadReply, true); len(recorder.Rows) > 0 {
				t.Errorf("passed on %q", recorder.Rows)
			}
		})
	}
}

func TestEndlessPageIsRefused(t *testing.T) {
	engine := serve(t, afterAccepting("https://source/page", func(w http.ResponseWriter, r *http.Request) {
		blanks := []byte(strings.Repeat(" ", 1<<20))
		for err := error(nil); err == nil && r.Method == http.MethodGet; {
			_, err = w.Write(blanks)
		}
	}))
	_ = wantFailure(t, attempt(t, engine, write("SELECT 1")), schedule.Permanent, schedule.CodeResultTooLarge, true)
}

func TestQueryThatTrinoForgot(t *testing.T) {
	engine := serve(t, afterAccepting("https://source/page", http.NotFound))
	_ = wantFailure(t, attempt(t, engine, write("SELECT 1")), schedule.Transient, schedule.CodeConnectionLost, true)
}

// These errors need a connector or a cluster that fails, which the test Trino does not have.
func TestFailedWrites(t *testing.T) {
	const (
		insert     = "/* load */ -- daily\n INSERT INTO t SELECT * FROM u"
		writing    = `{"subStages":[{"state":"FINISHED","processedRows":9,"subStages":[{"totalSplits":2,"completedSplits":1}]}]}`
		reported   = `{"processedRows":2,"subStages":[{"state":"ABORTED"}]}`
		committing = `{"subStages":[{"state":"FINISHED","processedRows":9}]}`
	)
	for _, c := range []struct {
		sql, name, errorType, rootStage string
		kind                            schedule.FailureKind
		uncertain                       bool
	}{
		{insert, "HIVE_FILESYSTEM_ERROR", "EXTERNAL", writing, schedule.Transient, false},
		{insert, "ICEBERG_COMMIT_ERROR", "EXTERNAL", committing, schedule.Transient, true},
		{insert, "EXCEEDED_TIME_LIMIT", "INSUFFICIENT_RESOURCES", committing, schedule.Transient, true},
		{insert, "ADMINISTRATIVELY_KILLED", "USER_ERROR", reported, schedule.Permanent, true},
		{insert, "TRANSACTION_CONFLICT", "USER_ERROR", committing, schedule.Transient, false},
		{insert, "EXCEEDED_GLOBAL_MEMORY_LIMIT", "INSUFFICIENT_RESOURCES", writing, schedule.Permanent, false},
		{insert, "HIVE_METASTORE_ERROR", "EXTERNAL", "null", schedule.Transient, false},
		{"create table t (n) as (select 1)", "USER_CANCELED", "USER_ERROR", "null", schedule.Transient, false},
		{"/* select */ DROP TABLE t", "HIVE_METASTORE_ERROR", "EXTERNAL", "null", schedule.Transient, true},
		{"CALL p()", "USER_CANCELED", "USER_ERROR", "null", schedule.Transient, true},
		{"CALL p()", "QUERY_QUEUE_FULL", "INSUFFICIENT_RESOURCES", "null", schedule.Transient, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			page := fmt.Sprintf(`{"id":"q","stats":{"rootStage":%s},"error":{"errorName":%q,"errorType":%q}}`, c.rootStage, c.name, c.errorType)
			engine := serve(t, afterAccepting("https://source/page", reply(page)))
			_ = wantFailure(t, attempt(t, engine, write(c.sql)), c.kind, c.name, c.uncertain)
		})
	}
}
