package trino

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// fault answers a request in place of a gateway. Calling forward has the real Trino serve it, and gives Trino's reply.
type fault func(w http.ResponseWriter, r *http.Request, forward func() *httptest.ResponseRecorder)

// behindGateway returns an engine that reaches the real Trino through a gateway with a fault.
// Trino's pages name Trino's own address, so each test also shows that this address is not followed.
func behindGateway(t *testing.T, fault fault) *Engine {
	address := mustParse(t, testenv.Trino(t))
	trino := &url.URL{Scheme: address.Scheme, Host: address.Host}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(trino) }}
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fault(w, r, func() *httptest.ResponseRecorder {
			reply := httptest.NewRecorder()
			proxy.ServeHTTP(reply, r.WithContext(context.WithoutCancel(r.Context())))
			return reply
		})
	}))
	t.Cleanup(gateway.Close)
	address.Host = gateway.Listener.Addr().String()
	return open(t, address.String())
}

func relay(w http.ResponseWriter, reply *httptest.ResponseRecorder, body []byte) {
	for name, values := range reply.Header() {
		w.Header()[name] = values
	}
	w.Header().Del("Content-Length")
	w.WriteHeader(reply.Code)
	_, _ = w.Write(body)
}

func pass(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	relay(w, reply, reply.Body.Bytes())
}

func hangUp() { panic(http.ErrAbortHandler) }

func hasRows(reply *httptest.ResponseRecorder) bool {
	return bytes.Contains(reply.Body.Bytes(), []byte(`"data":[`))
}

func TestRowsSurviveAFaultyGateway(t *testing.T) {
	var pagesWithRows atomic.Int32
	engine := behindGateway(t, func(w http.ResponseWriter, _ *http.Request, forward func() *httptest.ResponseRecorder) {
		reply := forward()
		if !hasRows(reply) {
			pass(w, reply)
			return
		}
		half := reply.Body.Bytes()[:reply.Body.Len()/2]
		switch pagesWithRows.Add(1) {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 3:
			relay(w, reply, half)
			hangUp()
		case 5:
			relay(w, reply, half) // ended as if it were whole
		case 7:
			w.WriteHeader(http.StatusTooManyRequests)
		case 8:
			var pretty bytes.Buffer
			_ = json.Indent(&pretty, reply.Body.Bytes(), "", " ")
			relay(w, reply, pretty.Bytes())
		default:
			pass(w, reply)
		}
	})

	const sql = "SELECT * FROM tpch.tiny.lineitem ORDER BY orderkey, linenumber"
	got, want := enginetest.MustRun(t, engine, read(sql)).Rows, enginetest.MustRun(t, openShared(t), read(sql)).Rows
	if pagesWithRows.Load() < 8 {
		t.Fatalf("only %d pages had rows, too few to meet every fault", pagesWithRows.Load())
	}
	if len(got) != 60175 || strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got %d rows, which differ from the %d of a direct read", len(got), len(want))
	}
}

// Trino has served each page by the time that its reply is lost: those of the queue and the transaction too.
func TestEveryPageMayBeLostOnce(t *testing.T) {
	var (
		seen sync.Map
		lost atomic.Int32
	)
	statuses := []int{http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, http.StatusTooManyRequests, 0}
	engine := behindGateway(t, func(w http.ResponseWriter, r *http.Request, forward func() *httptest.ResponseRecorder) {
		reply := forward()
		if _, again := seen.LoadOrStore(r.URL.Path, true); again || !strings.HasPrefix(r.URL.Path, "/v1/statement/") {
			pass(w, reply)
		} else if status := statuses[int(lost.Add(1))%len(statuses)]; status != 0 {
			w.WriteHeader(status)
		} else {
			hangUp()
		}
	})

	direct := openShared(t)
	table := newTable(t, direct)
	if rows, err := engine.Run(t.Context(), write("CREATE TABLE "+table+" AS SELECT * FROM tpch.tiny.orders"), &enginetest.Recorder{}); rows != 15000 || err != nil {
		t.Fatalf("got %d rows, %v", rows, err)
	}
	got := enginetest.MustRun(t, engine, read("SELECT * FROM "+table+" ORDER BY orderkey")).Rows
	want := enginetest.MustRun(t, direct, read("SELECT * FROM tpch.tiny.orders ORDER BY orderkey")).Rows
	if int(lost.Load()) < len(statuses) || strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("after %d lost pages, got %d rows that differ from the %d of a direct read", lost.Load(), len(got), len(want))
	}
}

func TestBusyGatewayIsLeftAloneAsLongAsItAsks(t *testing.T) {
	var refusedAt atomic.Pointer[time.Time]
	engine := behindGateway(t, func(w http.ResponseWriter, r *http.Request, forward func() *httptest.ResponseRecorder) {
		if r.Method == http.MethodGet && refusedAt.CompareAndSwap(nil, new(time.Now())) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		if at := refusedAt.Load(); at != nil && time.Since(*at) < time.Second {
			t.Errorf("asked again after %v", time.Since(*at))
		}
		pass(w, forward())
	})
	enginetest.WantRows(t, engine, read("SELECT 1"), `[1]`)
}

// The test's Trino is too old to spool, so the gateway rewrites its rows in the documented form.
func TestSpooledRowsAreNeverTakenForNone(t *testing.T) {
	const segments = `"data":{"encoding":"json","segments":[{"type":"inline","data":"W1s3XV0=","metadata":{"rowOffset":0,"rowsCount":1,"segmentSize":5}}]}`
	engine := behindGateway(t, func(w http.ResponseWriter, _ *http.Request, forward func() *httptest.ResponseRecorder) {
		reply := forward()
		relay(w, reply, bytes.Replace(reply.Body.Bytes(), []byte(`"data":[[7]]`), []byte(segments), 1))
	})
	failure := wantFailure(t, attempt(t, engine, read("SELECT 7")), schedule.Permanent, codeBadReply, false)
	if !strings.Contains(failure.Message, "X-Trino-Query-Data-Encoding") {
		t.Errorf("got %q", failure.Message)
	}
}

func TestWriteIsPostedOnce(t *testing.T) {
	for _, c := range []struct {
		status    int // 0 hangs up
		kind      schedule.FailureKind
		code      string
		uncertain bool
	}{
		{0, schedule.Transient, schedule.CodeConnectionLost, true},
		{http.StatusInternalServerError, schedule.Transient, codeHTTP, true},
		{http.StatusBadGateway, schedule.Unreachable, schedule.CodeUnreachable, true},
		{http.StatusServiceUnavailable, schedule.Unreachable, schedule.CodeUnreachable, true},
		{http.StatusTooManyRequests, schedule.Transient, codeHTTP, false},
		{http.StatusRequestEntityTooLarge, schedule.Permanent, codeHTTP, false},
	} {
		t.Run(fmt.Sprint(c.status), func(t *testing.T) {
			var posts atomic.Int32
			engine := behindGateway(t, func(w http.ResponseWriter, r *http.Request, forward func() *httptest.ResponseRecorder) {
				if r.Method != http.MethodPost {
					pass(w, forward())
					return
				}
				if posts.Add(1); c.status == 0 {
					hangUp()
				}
				w.WriteHeader(c.status)
			})
			_ = wantFailure(t, attempt(t, engine, write("INSERT INTO t VALUES 1")), c.kind, c.code, c.uncertain)
			if posts.Load() != 1 {
				t.Errorf("the write was posted %d times", posts.Load())
			}
		})
	}
}

func TestWriteWhoseOutcomeIsLost(t *testing.T) {
	direct := openShared(t)
	table := newTable(t, direct)
	enginetest.MustRun(t, direct, write("CREATE TABLE "+table+" (n INTEGER)"))
	engine := behindGateway(t, func(w http.ResponseWriter, _ *http.Request, forward func() *httptest.ResponseRecorder) {
		reply := forward()
		if hasRows(reply) {
			hangUp()
		}
		pass(w, reply)
	})
	engine.patience.outage = 200 * time.Millisecond

	_ = wantFailure(t, attempt(t, engine, write("INSERT INTO "+table+" VALUES 1")), schedule.Transient, schedule.CodeConnectionLost, true)
	enginetest.WantRows(t, direct, read("SELECT * FROM "+table), `[1]`)
}

// Trino calls a query cancelled even if its rows are already in the table.
func TestWriteStoppedAsItCommits(t *testing.T) {
	direct := openShared(t)
	table := newTable(t, direct)
	enginetest.MustRun(t, direct, write("CREATE TABLE "+table+" (n INTEGER)"))
	ctx, stop := context.WithCancel(t.Context())
	engine := behindGateway(t, func(w http.ResponseWriter, _ *http.Request, forward func() *httptest.ResponseRecorder) {
		reply := forward()
		if hasRows(reply) {
			stop()
		}
		pass(w, reply)
	})

	if rows, err := engine.Run(ctx, write("INSERT INTO "+table+" VALUES 1"), &enginetest.Recorder{}); err != nil || rows != 1 {
		_ = wantFailure(t, err, schedule.Transient, schedule.CodeStopped, true)
	}
	enginetest.WantRows(t, direct, read("SELECT * FROM "+table), `[1]`)
}

func TestStopThatTrinoDoesNotConfirm(t *testing.T) {
	direct := openShared(t)
	query := write("CREATE TABLE " + newTable(t, direct) + " (n) AS " + slow("unconfirmed"))
	ctx, stop := context.WithCancel(t.Context())
	var pages atomic.Int32
	engine := behindGateway(t, func(w http.ResponseWriter, r *http.Request, forward func() *httptest.ResponseRecorder) {
		if pages.Add(1) < 4 {
			pass(w, forward())
			return
		}
		stop()
		<-r.Context().Done()
	})
	engine.patience.stop = 200 * time.Millisecond

	recorder := &enginetest.Recorder{}
	_, err := engine.Run(ctx, query, recorder)
	_ = wantFailure(t, err, schedule.Transient, schedule.CodeStopped, true)
	if err := direct.Cancel(t.Context(), query, recorder.ID()); err != nil {
		t.Error(err)
	}
}

func TestRequestsCarryNoSQLInHeaders(t *testing.T) {
	query := read("SELECT {{n}} -- " + strings.Repeat("long ", 100_000))
	query.Values = map[string]schedule.Value{"n": {Type: schedule.IntegerValue, Text: "1"}}
	engine := behindGateway(t, func(w http.ResponseWriter, r *http.Request, forward func() *httptest.ResponseRecorder) {
		if size := len(fmt.Sprint(r.Header)); size > 1000 {
			t.Errorf("a request has %d bytes of headers", size)
		}
		if r.Method == http.MethodPost {
			got := []string{r.Header.Get("X-Trino-Source"), r.Header.Get("X-Trino-Trace-Token"), r.Header.Get("Accept-Encoding"), r.Header.Get("X-Trino-Query-Data-Encoding")}
			if want := []string{"qsched", query.Execution.String(), "identity", ""}; fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("got the headers %q, want %q", got, want)
			}
		}
		pass(w, forward())
	})
	enginetest.WantRows(t, engine, query, `[1]`)
}

func TestTransactionAlwaysEnds(t *testing.T) {
	var started, cleared atomic.Int32
	var onBegin atomic.Pointer[context.CancelFunc]
	engine := behindGateway(t, func(w http.ResponseWriter, _ *http.Request, forward func() *httptest.ResponseRecorder) {
		reply := forward()
		if reply.Header().Get("X-Trino-Started-Transaction-Id") != "" && !bytes.Contains(reply.Body.Bytes(), []byte("nextUri")) {
			started.Add(1)
			if stop := onBegin.Load(); stop != nil {
				(*stop)()
			}
		}
		if reply.Header().Get("X-Trino-Clear-Transaction-Id") != "" && !bytes.Contains(reply.Body.Bytes(), []byte("nextUri")) {
			cleared.Add(1)
		}
		pass(w, reply)
	})
	refuse := func() *schedule.Failure { return schedule.Failuref(schedule.Permanent, "REFUSED", "no") }
	run := func(ctx context.Context, sql string, recorder *enginetest.Recorder) {
		t.Helper()
		before := started.Load()
		_, err := engine.Run(ctx, read(sql), recorder)
		if started.Load() != before+1 || cleared.Load() != started.Load() {
			t.Errorf("after %s (%v), %d transactions were started and %d ended", sql, err, started.Load(), cleared.Load())
		}
	}

	run(t.Context(), "SELECT 1", &enginetest.Recorder{})
	run(t.Context(), "SELECT 1/0", &enginetest.Recorder{})
	run(t.Context(), "SELECT FROM", &enginetest.Recorder{})
	run(t.Context(), "COMMIT", &enginetest.Recorder{})
	run(t.Context(), "SELECT 2", &enginetest.Recorder{OnSending: refuse})
	run(t.Context(), "SELECT * FROM tpch.sf100.orders", &enginetest.Recorder{OnRow: refuse})

	ctx, stop := context.WithCancel(t.Context())
	onBegin.Store(&stop)
	run(ctx, "SELECT 3", &enginetest.Recorder{})
}
