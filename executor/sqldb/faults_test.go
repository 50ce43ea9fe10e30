package sqldb

import (
	"context"
	"net/url"
	"strings"
	"testing"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/netguard"
	"qsched/service/schedule"
)

// server is an engine's test server, with what differs between them.
type server struct {
	open        opener
	newDatabase func(testing.TB) string
	// slowInsert adds one row to t after {{seconds}}, during which sleepers gives [1].
	slowInsert, sleepers     string
	badPassword, badDatabase string
}

var servers = map[string]server{
	"postgres": {
		open: postgres, newDatabase: testenv.Postgres,
		slowInsert: "INSERT INTO t SELECT 1 FROM pg_sleep({{seconds}})", sleepers: pgSleepers,
		badPassword: "28P01", badDatabase: "3D000",
	},
	"mariadb": {
		open: mariaDB, newDatabase: testenv.MariaDB,
		slowInsert: "INSERT INTO t SELECT SLEEP({{seconds}})", sleepers: mysqlSleepers,
		badPassword: "1045", badDatabase: "1049",
	},
}

func forEachServer(t *testing.T, test func(t *testing.T, s server, address string)) {
	t.Helper()
	t.Parallel()
	for name, s := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s, s.newDatabase(t))
		})
	}
}

// startInsert returns once the server is at work on slowInsert.
func (s server) startInsert(ctx context.Context, t *testing.T, engine, admin schedule.Engine, seconds string) (wait func() error) {
	t.Helper()
	execute(t, admin, "CREATE TABLE t (n int)")
	query := withValues(write(s.slowInsert), map[string]schedule.Value{"seconds": {Type: schedule.IntegerValue, Text: seconds}})
	wait = enginetest.Start(ctx, t, engine, query, &enginetest.Recorder{})
	awaitRows(t, admin, s.sleepers, "[1]")
	return wait
}

func TestLostReplyLeavesAWriteUncertain(t *testing.T) {
	forEachServer(t, func(t *testing.T, s server, address string) {
		engine, relay := s.open.behindRelay(t, address)
		admin := s.open.at(t, address)
		wait := s.startInsert(t.Context(), t, engine, admin, "3")
		relay.DropReplies(true)
		awaitRows(t, admin, "SELECT count(*) FROM t", "[1]")
		relay.Cut()
		relay.DropReplies(false)
		wantVerdict(t, wait(), verdict{schedule.Transient, schedule.CodeConnectionLost, true})
		enginetest.WantRows(t, engine, read("SELECT count(*) FROM t"), "[1]")
	})
}

func TestConfirmedCancelLeavesAWriteCertain(t *testing.T) {
	forEachServer(t, func(t *testing.T, s server, address string) {
		ctx, cancel := context.WithCancel(t.Context())
		admin := s.open.at(t, address)
		wait := s.startInsert(ctx, t, s.open.at(t, address), admin, "60")
		cancel()
		wantVerdict(t, wait(), verdict{schedule.Transient, schedule.CodeStopped, false})
		enginetest.WantRows(t, admin, read(s.sleepers), "[0]")
		enginetest.WantRows(t, admin, read("SELECT count(*) FROM t"), "[0]")
	})
}

func TestUnconfirmedCancelLeavesAWriteUncertain(t *testing.T) {
	forEachServer(t, func(t *testing.T, s server, address string) {
		ctx, cancel := context.WithCancel(t.Context())
		engine, relay := s.open.behindRelay(t, address)
		wait := s.startInsert(ctx, t, engine, s.open.at(t, address), "8")
		relay.Refuse(true)
		relay.DropReplies(true)
		cancel()
		wantVerdict(t, wait(), verdict{schedule.Transient, schedule.CodeStopped, true})
	})
}

func TestFailuresToConnect(t *testing.T) {
	forEachServer(t, func(t *testing.T, s server, address string) {
		const password = "not-the-password"
		unheard, relay := s.open.behindRelay(t, address)
		relay.Refuse(true)
		for _, c := range []struct {
			engine schedule.Engine
			want   verdict
		}{
			{unheard, verdict{schedule.Unreachable, schedule.CodeUnreachable, false}},
			{
				s.open.with(t, Config{URL: address, MaxConnections: 1, Dial: netguard.New(nil).DialContext}),
				verdict{schedule.Permanent, schedule.CodeAddressRefused, false},
			},
			{
				s.open.at(t, edited(t, address, func(u *url.URL) { u.User = url.UserPassword(u.User.Username(), password) })),
				verdict{schedule.Permanent, s.badPassword, false},
			},
			{
				s.open.at(t, edited(t, address, func(u *url.URL) { u.Path = "no_such_database" })),
				verdict{schedule.Permanent, s.badDatabase, false},
			},
		} {
			recorder := &enginetest.Recorder{}
			_, err := c.engine.Run(t.Context(), write("DROP TABLE t"), recorder)
			wantVerdict(t, err, c.want)
			wantVerdict(t, c.engine.Ping(t.Context()), c.want)
			realPassword, _ := mustParseURL(t, address).User.Password()
			if recorder.Sends != 0 || strings.Contains(err.Error(), password) || strings.Contains(err.Error(), realPassword) {
				t.Errorf("Sending was called %d times, and the error is %v", recorder.Sends, err)
			}
		}
	})
}
