package dispatcher_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// engine is every data source. It does as it is told, and logs each statement that it is sent.
type engine struct {
	// concurrency is that of the default source.
	concurrency int
	// connecting is how long a connection takes to open.
	connecting time.Duration

	mu      sync.Mutex
	scripts map[string]script
	down    map[schedule.SourceName]bool
	log     []*statement
	tries   map[uuid.UUID]int
}

func newEngine() *engine {
	return &engine{concurrency: 1000, scripts: map[string]script{}, down: map[schedule.SourceName]bool{}, tries: map[uuid.UUID]int{}}
}

// script says how one schedule's statements go.
type script func(statement) reply

// reply is how a statement goes if nothing stops it.
type reply struct {
	takes   time.Duration
	rows    []string
	failure *schedule.Failure
	// lost is set if the statement takes effect and then the connection drops.
	lost bool
	// deaf is set if the engine does not confirm a cancel.
	deaf bool
}

func always(r reply) script             { return func(statement) reply { return r } }
func takes(length time.Duration) script { return always(reply{takes: length}) }

var (
	transient = schedule.Failuref(schedule.Transient, "BUSY", "try again")
	permanent = schedule.Failuref(schedule.Permanent, "TYPE_MISMATCH", "that is not a number")
)

// statement is one that the engine was sent.
type statement struct {
	schedule.Query
	node   *node
	source schedule.SourceKey
	// name and version are those of the definition. try counts the execution's statements, from 1.
	name         string
	version, try int
	tick         int
	slot         time.Time
	sent, ended  time.Time
	// stranded is when its node lost touch with the cluster, which from then on cannot answer for it.
	stranded time.Time
	// tookEffect is set if it ran to its end, and refused if its node was told that it had no effect.
	tookEffect, refused bool
	cancel              context.CancelFunc
}

func (e *engine) with(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
}

func (e *engine) play(name string, s script) { e.with(func() { e.scripts[name] = s }) }

func (e *engine) setDown(source schedule.SourceName, down bool) {
	e.with(func() { e.down[source] = down })
}

func (e *engine) strand(n *node) {
	e.with(func() {
		for _, s := range e.log {
			if s.node == n && s.ended.IsZero() && s.stranded.IsZero() {
				s.stranded = time.Now()
			}
		}
	})
}

// statements returns those that match, in the order that they were sent.
func (e *engine) statements(match func(statement) bool) (found []statement) {
	e.with(func() {
		for _, s := range e.log {
			if match(*s) {
				found = append(found, *s)
			}
		}
	})
	return found
}

func (e *engine) sent(name string) []statement {
	return e.statements(func(s statement) bool { return s.name == name })
}

// mostAtOnce counts each statement until it ends or is stranded.
func mostAtOnce(statements []statement) (most int, at time.Time) {
	var open []statement
	for _, s := range statements {
		open = slices.DeleteFunc(append(open, s), func(o statement) bool {
			return !o.stranded.IsZero() && !o.stranded.After(s.sent) || !o.ended.IsZero() && !o.ended.After(s.sent)
		})
		if len(open) > most {
			most, at = len(open), s.sent
		}
	}
	return most, at
}

// nodeEngine is the engine as one node reaches it.
type nodeEngine struct {
	*engine
	node *node
}

var defaultSource = schedule.DefaultSource(schedule.DuckDB)

func (e nodeEngine) Default(_ schedule.TenantID, name schedule.SourceName) (*schedule.Source, bool) {
	if name != defaultSource {
		return nil, false
	}
	return &schedule.Source{SourceKey: schedule.SourceKey{Name: name}, Engine: schedule.DuckDB, MaxConcurrency: e.concurrency}, true
}

func (nodeEngine) Check(*schedule.Source, schedule.Session) schedule.FieldErrors { return nil }

func (e nodeEngine) Ping(_ context.Context, source *schedule.Source) *schedule.Failure {
	down := e.node.look().state == crashed
	e.with(func() { down = down || e.down[source.Name] })
	if down {
		return schedule.Failuref(schedule.Unreachable, schedule.CodeUnreachable, "connection refused")
	}
	return nil
}

func (e nodeEngine) Cancel(_ context.Context, _ *schedule.Source, _ schedule.Query, engineQueryID string) error {
	if e.node.look().state != crashed {
		e.with(func() { e.log[must(strconv.Atoi(engineQueryID))].cancel() })
	}
	return nil
}

func (e nodeEngine) Run(ctx context.Context, source *schedule.Source, query schedule.Query, observer schedule.Observer) (int64, *schedule.Failure) {
	began := e.node.look()
	if failure := e.Ping(ctx, source); failure != nil {
		return 0, failure
	}
	if time.Sleep(e.connecting); ctx.Err() != nil {
		return 0, schedule.Failuref(schedule.Transient, schedule.CodeStopped, "stopped")
	}
	if failure := observer.Sending(); failure != nil {
		return 0, failure
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &statement{Query: query, node: e.node, source: source.SourceKey, cancel: cancel}
	if began.state != healthy || e.node.look().state != healthy {
		s.stranded = time.Now()
	}
	id, r := e.receive(s)
	observer.Identified(id)
	failure := e.await(ctx, s, r)
	e.node.look()
	if failure != nil {
		return 0, failure
	}
	return int64(len(r.rows)), stream(r.rows, observer)
}

func (e *engine) receive(s *statement) (id string, r reply) {
	s.name, s.slot = s.Values["name"].Text, date(s.Values["scheduled_time"].Text)
	s.version, s.tick = must(strconv.Atoi(s.Values["version"].Text)), must(strconv.Atoi(s.Values["tick"].Text))
	var play script
	var received statement
	e.with(func() {
		e.tries[s.Execution]++
		s.sent, s.try = time.Now(), e.tries[s.Execution]
		id, e.log = strconv.Itoa(len(e.log)), append(e.log, s)
		play, received = e.scripts[s.name], *s
	})
	if play != nil {
		r = play(received)
	}
	return id, r
}

func (e *engine) await(ctx context.Context, s *statement, r reply) *schedule.Failure {
	failure, isWrite := r.failure, s.Access == schedule.Write
	tookEffect := failure == nil
	select {
	case <-time.After(r.takes):
		if r.lost {
			failure = &schedule.Failure{Code: schedule.CodeConnectionLost, Message: "the connection dropped", Uncertain: isWrite}
		}
	case <-ctx.Done():
		failure = &schedule.Failure{Code: schedule.CodeStopped, Message: "stopped", Uncertain: isWrite && r.deaf}
		tookEffect = tookEffect && r.deaf
	}
	e.with(func() {
		s.ended, s.tookEffect, s.refused = time.Now(), tookEffect, failure != nil && !failure.Uncertain
	})
	return failure
}

func stream(rows []string, sink schedule.RowSink) *schedule.Failure {
	failure := sink.Columns([]schedule.Column{{Name: "n", Type: "bigint"}})
	for _, row := range rows {
		if failure == nil {
			failure = sink.Row([]byte("[" + row + "]"))
		}
	}
	return failure
}
