package faults

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"qsched/scripts/testenv"
)

// part is what a fault is done to. A part suffers one fault at a time.
type part int

const (
	aNode part = iota
	thePostgres
	theRedis
	theEngine
)

// mishap is a kind of fault. Its functions take the node that was picked for it, whether or not they need one.
type mishap struct {
	name string
	part part
	// It lasts from its length to twice that.
	length     time.Duration
	do, undo   func(*node)
	restarts   bool
	losesWrite bool
}

const moment = 400 * time.Millisecond

var (
	kill = mishap{
		name: "kill -9", length: moment, restarts: true, losesWrite: true,
		do: (*node).kill, undo: func(n *node) { n.Start() },
	}
	freeze = mishap{
		name: "SIGSTOP past a lease", length: lease + moment, losesWrite: true,
		do: func(n *node) { n.Signal(syscall.SIGSTOP) }, undo: func(n *node) { n.Signal(syscall.SIGCONT) },
	}
	// A stopping node loses a write only if another fault keeps it from recording the outcome.
	deploy = mishap{
		name: "SIGTERM", length: 2 * moment, restarts: true,
		do: func(n *node) { n.Signal(syscall.SIGTERM) }, undo: func(n *node) { n.awaitCleanExit(); n.Start() },
	}
)

// mishaps lists every kind of fault. Nodes are killed twice as often as anything else happens.
func (c *cluster) mishaps() []mishap {
	return slices.Concat(
		[]mishap{
			kill, kill, freeze, deploy,
			{name: "Redis flushed", part: theRedis, do: func(*node) { c.flushRedis() }, undo: func(*node) {}},
			{name: "Redis restarted", part: theRedis, length: 2 * moment, do: func(*node) { c.redis.Stop() }, undo: func(*node) { c.redis.Start() }},
			{
				name: "PostgreSQL crashed", part: thePostgres, length: moment, losesWrite: true,
				do: func(*node) { c.postgres.Stop() }, undo: func(*node) { c.postgres.Start() },
			},
		},
		onLink(mishap{name: "PostgreSQL", length: 4 * moment, losesWrite: true}, func(n *node) *testenv.Relay { return n.toPostgres }),
		onLink(mishap{name: "Redis", length: 2 * moment}, func(n *node) *testenv.Relay { return n.toRedis }),
		onLink(mishap{name: "engine", part: theEngine, length: moment / 2, losesWrite: true}, func(*node) *testenv.Relay { return c.engine.relay }),
	)
}

// onLink returns the two ways in which a link fails. Dropped replies end in a cut, as TCP never goes on past a gap.
func onLink(like mishap, relay func(*node) *testenv.Relay) []mishap {
	cut, drop := like, like
	cut.name += " connections cut"
	cut.do = func(n *node) { relay(n).Refuse(true); relay(n).Cut() }
	cut.undo = func(n *node) { relay(n).Refuse(false) }
	drop.name += " replies dropped"
	drop.do = func(n *node) { relay(n).DropReplies(true) }
	drop.undo = func(n *node) { relay(n).Cut(); relay(n).DropReplies(false) }
	return []mishap{cut, drop}
}

// fault is one mishap, as planned and then as it happened.
type fault struct {
	mishap
	node *node
	// previous is the last fault of the same part, which is left in peace for a rest before this one.
	previous     *fault
	rest         time.Duration
	from, to     time.Duration
	began, ended time.Time
}

// couldLose reports whether the fault may have lost the outcome of a write: it hit the
// attempt's node, or a server that all nodes use, while the attempt was under way.
func (f *fault) couldLose(a attempt) bool {
	return f.losesWrite && (f.part != aNode || f.node.name == a.Node) && a.StartedAt.Before(f.ended) && a.FinishedAt.After(f.began)
}

// faultEvery is the mean time between faults. Many last longer, and so overlap.
const faultEvery = 1200 * time.Millisecond

// plan deals faults from the mishaps as from a pack of cards, so that even a short run meets every kind.
func plan(random *rand.Rand, count int, rest time.Duration, mishaps []mishap, nodes []*node) []*fault {
	pack, faults := slices.Clone(mishaps), make([]*fault, count)
	for i := range faults {
		if i%len(pack) == 0 {
			random.Shuffle(len(pack), func(a, b int) { pack[a], pack[b] = pack[b], pack[a] })
		}
		f := &fault{mishap: pack[i%len(pack)], node: nodes[random.IntN(len(nodes))], rest: rest}
		f.from = time.Duration(i)*faultEvery + upTo(random, faultEvery)
		for _, earlier := range faults[:i] {
			if earlier.part == f.part && (f.part != aNode || earlier.node == f.node) {
				f.previous, f.from = earlier, max(f.from, earlier.to+rest)
			}
		}
		f.to = f.from + f.length + upTo(random, f.length)
		faults[i] = f
	}
	return faults
}

func upTo(random *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(most) + 1))
}

// span is how long the faults are planned to take.
func span(faults []*fault) time.Duration {
	return slices.MaxFunc(faults, func(a, b *fault) int { return cmp.Compare(a.to, b.to) }).to
}

// inflict does and undoes the faults in their planned order. On a slow machine they come later, but are no shorter.
func (c *cluster) inflict(faults []*fault, start time.Time) {
	type step struct {
		at time.Duration
		*fault
	}
	var steps []step
	for _, f := range faults {
		steps = append(steps, step{f.from, f}, step{f.to, f})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	for _, s := range steps {
		time.Sleep(time.Until(start.Add(s.at)))
		if s.began.IsZero() {
			s.begin()
			continue
		}
		if s.restarts { // a node does not start without its database
			for _, other := range faults {
				if other.part == thePostgres {
					other.end()
				}
			}
		}
		s.end()
	}
}

func (f *fault) begin() {
	if f.previous != nil {
		time.Sleep(time.Until(f.previous.ended.Add(f.rest)))
	}
	f.began = time.Now()
	f.do(f.node)
}

// end undoes the fault, if it is under way.
func (f *fault) end() {
	if f.began.IsZero() || !f.ended.IsZero() {
		return
	}
	time.Sleep(time.Until(f.began.Add(f.to - f.from)))
	f.undo(f.node)
	f.ended = time.Now()
}

func (f *fault) String() string {
	const clock = "15:04:05.000"
	where := ""
	if f.part == aNode {
		where = " on " + f.node.name
	}
	return fmt.Sprintf("%s to %s %s%s", f.began.UTC().Format(clock), f.ended.UTC().Format(clock), f.name, where)
}

func tally(faults []*fault) string {
	counts := map[string]int{}
	for _, f := range faults {
		counts[f.name]++
	}
	var kinds []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		kinds = append(kinds, fmt.Sprint(counts[name], " ", name))
	}
	return strings.Join(kinds, ", ")
}
