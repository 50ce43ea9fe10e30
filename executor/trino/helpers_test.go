package trino

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/uuid"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

var (
	read  = enginetest.Read
	write = enginetest.Write
	dial  = new(net.Dialer).DialContext
)

// slow gives its one row after many minutes. The marker tells it from other tests' queries.
func slow(marker string) string {
	return "SELECT count(*) FROM tpch.sf10000.lineitem WHERE comment = '" + marker + "'"
}

func open(t testing.TB, address string) *Engine {
	t.Helper()
	engine, err := Open(Config{URL: address, UserTemplate: DefaultUserTemplate, Dial: dial, Trusted: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

func openShared(t testing.TB) *Engine { return open(t, testenv.Trino(t)) }

func mustParse(t testing.TB, address string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// newTable returns the name of a table that is dropped, if it exists, when the test ends.
func newTable(t *testing.T, engine *Engine) string {
	name := "memory.default.t_" + strings.ReplaceAll(uuid.NewString(), "-", "")
	t.Cleanup(func() {
		if _, err := engine.Run(context.Background(), write("DROP TABLE IF EXISTS "+name), &enginetest.Recorder{}); err != nil {
			t.Error(err)
		}
	})
	return name
}

// stateOf returns a query's state and error code, as Trino lists them for its owner.
func stateOf(t *testing.T, engine *Engine, owner schedule.Query, id string) string {
	t.Helper()
	query := write("SELECT state, error_code FROM system.runtime.queries WHERE query_id = '" + id + "'")
	return strings.Join(enginetest.MustRun(t, engine, as(owner.RunAs.ID, owner.Tenant, query)).Rows, " ")
}

const cancelled = `["FAILED","USER_CANCELED"]`

func wantFailure(t *testing.T, err error, kind schedule.FailureKind, code string, uncertain bool) *schedule.Failure {
	t.Helper()
	failure := enginetest.AsFailure(t, err)
	if failure.Kind != kind || failure.Code != code || failure.Uncertain != uncertain {
		t.Errorf("got %#v, want kind %d, code %s, uncertain %t", failure, kind, code, uncertain)
	}
	return failure
}

func attempt(t *testing.T, engine *Engine, query schedule.Query) error {
	_, err := engine.Run(t.Context(), query, &enginetest.Recorder{})
	return err
}

// bareQuery runs SQL with nothing but net/http. It hands each page to next, which returns the page's nextUri.
func bareQuery(t testing.TB, sql string, next func(page []byte) string) {
	t.Helper()
	method, address, body := http.MethodPost, "http://"+mustParse(t, testenv.Trino(t)).Host+"/v1/statement", sql
	var page bytes.Buffer
	for ; address != ""; method, address, body = http.MethodGet, next(page.Bytes()), "" {
		request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{
			"X-Trino-User": {"bare"}, "X-Trino-Time-Zone": {"UTC"},
			"X-Trino-Client-Capabilities": {"PARAMETRIC_DATETIME"}, "Accept-Encoding": {"identity"},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		page.Reset()
		_, err = page.ReadFrom(response.Body)
		if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
			t.Fatal(response.Status, err)
		}
	}
}
