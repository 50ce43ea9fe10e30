package sqldb

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/netguard"
	"qsched/service/schedule"
)

var (
	read, write = enginetest.Read, enginetest.Write
	loopback    = netguard.New([]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}).DialContext
)

// opener is OpenPostgres or OpenMySQL.
type opener func(Config) (schedule.Engine, error)

func openerOf[E schedule.Engine](open func(Config) (E, error)) opener {
	return func(config Config) (schedule.Engine, error) { return open(config) }
}

func (open opener) with(t testing.TB, config Config) schedule.Engine {
	t.Helper()
	engine, err := open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

// at opens an engine with one connection, so that each statement meets what the last one left.
func (open opener) at(t testing.TB, address string) schedule.Engine {
	t.Helper()
	return open.with(t, Config{URL: address, MaxConnections: 1, Dial: loopback})
}

// behindRelay opens an engine whose connections the test can break.
func (open opener) behindRelay(t *testing.T, address string) (schedule.Engine, *testenv.Relay) {
	t.Helper()
	relay := testenv.Proxy(t, mustParseURL(t, address).Host)
	return open.at(t, edited(t, address, func(u *url.URL) { u.Host = relay.Addr })), relay
}

func mustParseURL(t *testing.T, address string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func edited(t *testing.T, address string, edit func(*url.URL)) string {
	t.Helper()
	parsed := mustParseURL(t, address)
	edit(parsed)
	return parsed.String()
}

// onWrite dials loopback, and shows each request to the hook before it is sent.
func onWrite(hook func(request []byte)) netguard.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := loopback(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return hookedConn{conn, hook}, nil
	}
}

type hookedConn struct {
	net.Conn
	hook func([]byte)
}

func (c hookedConn) Write(request []byte) (int, error) {
	c.hook(request)
	return c.Conn.Write(request)
}

func execute(t *testing.T, engine schedule.Engine, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		enginetest.MustRun(t, engine, write(sql))
	}
}

func rowsOf(t *testing.T, engine schedule.Engine, sql string) string {
	t.Helper()
	return strings.Join(enginetest.MustRun(t, engine, read(sql)).Rows, " ")
}

func awaitRows(t *testing.T, engine schedule.Engine, sql, want string) {
	t.Helper()
	enginetest.Eventually(t, sql+" gives "+want, func() bool { return rowsOf(t, engine, sql) == want })
}

func withValues(query schedule.Query, values map[string]schedule.Value) schedule.Query {
	query.Values = values
	return query
}

// verdict is the part of a failure that decides what happens next.
type verdict struct {
	kind      schedule.FailureKind
	code      string
	uncertain bool
}

func wantVerdict(t *testing.T, err error, want verdict) {
	t.Helper()
	failure := enginetest.AsFailure(t, err)
	if got := (verdict{failure.Kind, failure.Code, failure.Uncertain}); got != want {
		t.Errorf("got %+v (%s), want %+v", got, failure.Message, want)
	}
}
