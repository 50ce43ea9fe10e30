package dispatcher_test

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

var (
	seeds     = flag.Uint64("seeds", 12, "how many seeds the simulation tries")
	firstSeed = flag.Uint64("seed", 1, "the simulation's first seed")
)

const (
	// Faults and requests go on for stormLength. Every schedule ends soon afterwards, so that the cluster can drain.
	stormLength = 90 * second
	lastSlotBy  = stormLength + 10*second
	drainLimit  = 20 * minute

	maxSchedules          = 8
	sharedLimit, ownLimit = 5, 2
)

// TestSimulation makes random requests of a cluster under random faults, then holds it to its promises.
// A seed fixes the requests, the faults and the engine's replies. It does not fix the order in which
// goroutines run within one instant, so a failure may take a few tries to come again.
func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			scenario(t, func(c *cluster) {
				s := &simulation{cluster: c, seed: seed, random: rand.New(rand.NewPCG(seed, 0))}
				defer s.explainFailure()
				s.setUp()
				s.storm()
				s.drain()
				s.checkPromises()
			})
		})
	}
}

type simulation struct {
	*cluster
	seed   uint64
	random *rand.Rand
	models []*model
	// mends end faults, in order of time.
	mends []mend
	diary []string
}

type mend struct {
	at    time.Duration
	apply func()
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s *simulation) note(format string, args ...any) {
	s.diary = append(s.diary, fmt.Sprintf("%12s  ", s.now())+fmt.Sprintf(format, args...))
}

func (s *simulation) explainFailure() {
	if s.t.Failed() {
		s.t.Logf("to repeat: go test ./service/dispatcher -run TestSimulation -seed %d -seeds 1 -count 10\n%s", s.seed, strings.Join(s.diary, "\n"))
	}
}

func (s *simulation) setUp() {
	s.config.Workers, s.config.Lease, s.config.Grace = pick(s.random, 2, 4, 10), pick(s.random, 3*second, 5*second), 2*second
	s.engine.concurrency = sharedLimit
	slowest := pick(s.random, 0, 2*ms, 20*ms)
	if slowest > 0 {
		var mu sync.Mutex
		random := rand.New(rand.NewPCG(s.seed, 1))
		s.latency = func() time.Duration {
			mu.Lock()
			defer mu.Unlock()
			return time.Duration(random.Int64N(int64(slowest)))
		}
	}
	s.addSource(acme, ownLimit)
	s.addSource(globex, ownLimit)
	for range pick(s.random, 2, 3) {
		s.start()
	}
	s.note("%d nodes of %d workers, lease %s, latency up to %s", len(s.nodes), s.config.Workers, s.config.Lease, slowest)
	for range maxSchedules - 2 {
		s.createSchedule()
	}
}

func (s *simulation) storm() {
	for s.now() < stormLength {
		living := slices.DeleteFunc(slices.Clone(s.models), func(m *model) bool { return m.deleted })
		m := pick(s.random, living...)
		s.advance(s.nextMoment(m))
		switch roll := s.random.IntN(100); {
		case s.now() >= stormLength:
		case roll < 20:
			s.injectFault()
		case roll < 30 && len(living) < maxSchedules:
			s.createSchedule()
		case roll >= 97 && len(living) > 1:
			s.note("delete %s", m.name)
			m.delete()
			m.deleted = true
			m.closePeriod()
		default:
			s.request(m)
		}
	}
}

// nextMoment is often on, or a hair to either side of, the schedule's next slot.
func (s *simulation) nextMoment(m *model) time.Duration {
	if slot := m.grid.after(time.Now()).Sub(s.epoch); s.random.IntN(2) == 0 && slot-s.now() < 2*second {
		return max(s.now(), slot+pick(s.random, -200*ms, -30*ms, -ms, -time.Microsecond, 0, 0, time.Microsecond, ms, 30*ms))
	}
	return s.now() + time.Duration(s.random.IntN(1000))*ms
}

// advance does not wait for the nodes to settle, so what follows races with whatever else is due.
func (s *simulation) advance(to time.Duration) {
	for len(s.mends) > 0 && s.mends[0].at <= to {
		time.Sleep(s.mends[0].at - s.now())
		s.mends[0].apply()
		s.mends = s.mends[1:]
	}
	time.Sleep(to - s.now())
}

func (s *simulation) createSchedule() {
	r := s.random
	m := &model{
		version: 1, write: r.IntN(2) == 0, idempotent: r.IntN(4) == 0,
		catchUp: pick(r, schedule.CatchUpAll, schedule.CatchUpLatest, schedule.CatchUpNone),
		overlap: pick(r, schedule.OverlapSkip, schedule.OverlapQueue, schedule.OverlapAllow, schedule.OverlapReplace),
		maxRuns: pick(r, 0, 0, 0, 0, 3, 12), jitter: pick(r, 0, 0, 0, 0, 2), end: s.epoch.Add(lastSlotBy),
	}
	if r.IntN(4) == 0 {
		m.catchUp, m.overlap = schedule.CatchUpAll, schedule.OverlapQueue
	}
	settings := fields{
		"catchUp": m.catchUp, "overlap": m.overlap, "jitterSeconds": m.jitter, "endTime": s.timeAt(lastSlotBy),
		"maxRetries": r.IntN(3), "retryDelaySeconds": r.IntN(3), "timeoutSeconds": pick(r, 2, 60, 60), "disableAfterFailures": 0,
		"priority": 1 + r.IntN(10), "dataSource": pick(r, "", "", ownSource),
	}
	if m.write {
		settings["queryText"], settings["idempotent"] = writeSQL, m.idempotent
	}
	if m.maxRuns > 0 {
		settings["maxRuns"] = m.maxRuns
	}
	name, timing := fmt.Sprint("s", len(s.models)+1), s.retime(m)
	m.job = s.createFor(pick(r, acme, globex), name, s.randomReplies(pick(r, 10*ms, 400*ms, 3*second)), settings, timing)
	m.openPeriod()
	s.models = append(s.models, m)
	delete(settings, "queryText")
	s.note("create %s write=%t %v %v", name, m.write, timing, settings)
}

// retime gives the model a new grid. Many start on a whole second, so that schedules share their slots.
func (s *simulation) retime(m *model) fields {
	start := s.now().Truncate(second) + pick(s.random, 0, second, 1300*ms)
	m.grid = grid{s.epoch.Add(start), pick(s.random, 500*ms, second, second, 2*second, 5*second)}
	return fields{"startTime": s.timeAt(start), "intervalMs": m.grid.interval.Milliseconds()}
}

// randomReplies depend on the statement alone, not on the order in which statements arrive.
func (s *simulation) randomReplies(longest time.Duration) script {
	return func(sent statement) reply {
		hash := fnv.New64a()
		fmt.Fprint(hash, sent.name, sent.slot.UnixMicro(), sent.try)
		r := rand.New(rand.NewPCG(s.seed, hash.Sum64()))
		answer := reply{takes: time.Duration(r.Int64N(int64(longest))), rows: []string{"1"}, deaf: r.IntN(3) == 0}
		switch r.IntN(25) {
		case 0, 1:
			answer.failure = transient
		case 2:
			answer.failure = permanent
		case 3:
			answer.lost = true
		case 4:
			answer.takes = 8 * second
		}
		return answer
	}
}

func (s *simulation) request(m *model) {
	switch roll := s.random.IntN(100); {
	case !m.active() && roll < 60:
		if s.allowed(m, "resume", m.try(scheduling.Resume)) {
			m.openPeriod()
		}
	case roll < 15:
		action := pick(s.random, scheduling.Pause, scheduling.Disable)
		if s.allowed(m, string(action), m.try(action)) {
			m.closePeriod()
			m.halts = append(m.halts, schedule.Now())
		}
	case roll < 62:
		s.edit(m)
	case roll < 75:
		s.note("trigger %s", m.name)
		m.trigger()
	case roll < 82:
		s.note("backfill %s", m.name)
		from := s.now() - time.Duration(s.random.IntN(30))*second
		m.backfills = append(m.backfills, *m.backfill(from, from+4*second).ID)
	default:
		s.cancelOne(m)
	}
	s.checkPresent(m)
}

// allowed accepts a conflict, which is the answer for a schedule or an execution that has ended.
func (s *simulation) allowed(m *model, request string, err error) bool {
	s.note("%s %s: %v", request, m.name, err)
	if schedule.CodeOf(err) != schedule.Conflict {
		s.check(err)
	}
	return err == nil
}

func (s *simulation) edit(m *model) {
	body := fields{}
	if s.random.IntN(2) == 0 {
		body = s.retime(m)
	}
	m.version++
	s.note("edit %s to version %d %v", m.name, m.version, body)
	body["parameters"] = fields{"version": m.version}
	m.patch(body)
	if m.active() {
		m.closePeriod()
		m.openPeriod()
	}
}

func (s *simulation) cancelOne(m *model) {
	choice := s.random.Int()
	unfinished := slices.DeleteFunc(m.history(), func(e execution) bool { return e.Status.Ended() })
	if len(unfinished) > 0 {
		e := unfinished[choice%len(unfinished)]
		s.allowed(m, "cancel "+s.spell(e)+" of", m.cancel(e.ID))
	}
}

func (s *simulation) injectFault() {
	choice, length := s.random.Int(), pick(s.random, 300*ms, s.config.Lease*2/3, s.config.Lease*2)
	lasting := func(what string, set func(bool)) {
		s.note("%s for %s", what, length)
		set(true)
		s.mends = append(s.mends, mend{s.now() + length, func() { set(false) }})
		slices.SortStableFunc(s.mends, func(a, b mend) int { return int(a.at - b.at) })
	}
	kind, serving := s.random.IntN(12), s.serving()
	if len(serving) == 0 {
		return
	}
	switch n := serving[choice%len(serving)]; kind {
	case 0:
		lasting("store away", s.setStoreAway)
	case 1:
		lasting("timer queue away", s.setTimersAway)
	case 2:
		source := []schedule.SourceName{defaultSource, ownSource}[choice%2]
		lasting(string(source)+" down", func(down bool) { s.engine.setDown(source, down) })
	case 3:
		s.note("timer queue emptied")
		s.emptyTimers()
	case 4, 5:
		s.note("%s loses replies", n.Node)
		n.loseReplies(1 + choice%5)
	case 6, 7, 8:
		state := []nodeState{frozen, frozen, cutOff}[kind-6]
		lasting(n.Node+" "+string(state), func(on bool) { n.become(map[bool]nodeState{true: state, false: healthy}[on]) })
	case 9, 10:
		s.note("%s crashes", n.Node)
		n.become(crashed)
		s.start()
	default:
		s.note("%s stops", n.Node)
		n.beginStop()
		s.start()
	}
}

func (s *simulation) drain() {
	s.note("heal")
	s.heal()
	s.engine.setDown(defaultSource, false)
	s.engine.setDown(ownSource, false)
	s.runTo(lastSlotBy + 5*second)
	for s.now() < drainLimit && s.usage(acme).UnfinishedRuns+s.usage(globex).UnfinishedRuns != 0 {
		s.runTo(s.now() + 2*second)
	}
	s.jumpTo(s.now()) // a new node clears away at once what deleted schedules have left
	s.runTo(s.now() + second)
	s.note("drained")
}
