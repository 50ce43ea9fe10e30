package dispatcher

import (
	"maps"
	"slices"
	"time"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// maxBuffered bounds the runs that a node claims ahead of its workers.
const maxBuffered = 4 * batchSize

// obtainable is the most permits that this node could hold.
func obtainable(source *sourceShare) int { return max(0, source.limit-source.elsewhere) }

// survey takes in what a claim has read: the offers' settings, and the permits that other nodes hold.
func (s *shares) survey(offers []offer, elsewhere map[schedule.SourceKey]int) {
	s.elsewhere = elsewhere
	for _, o := range offers {
		s.source(o.source).limit = o.source.MaxConcurrency
	}
	for key, source := range s.sources {
		source.elsewhere = elsewhere[key]
	}
}

// plan says how many runs to claim from each offer: those that free workers would start now,
// in the order that they would, and more of the lines whose runs are proving quick.
func (s *shares) plan(offers []offer, now time.Time) []int {
	lines := make([]*lineShare, len(offers))
	for i, o := range offers {
		lines[i] = s.line(o)
	}
	wanted := slice.Map(lines, func(line *lineShare) int { return -line.running })
	inTurn := slices.Clone(lines)
	slices.SortStableFunc(inTurn, byLastTurn)
	for i := s.first(inTurn, obtainable); i >= 0; i = s.first(inTurn, obtainable) {
		s.addRunning(inTurn[i], 1)
	}
	for i, line := range lines {
		wanted[i] += line.running
		s.addRunning(line, -wanted[i])
		depth := max(1, maxBuffered/len(lines))
		if !offers[i].reserved {
			depth = min(depth, s.depth(line, now))
		}
		wanted[i] += max(0, depth-line.buffered)
	}
	return wanted
}

// depth is how many of a line's runs are worth holding in its buffer.
func (s *shares) depth(line *lineShare, now time.Time) int {
	source := line.source
	switch {
	case line.Apart || obtainable(source) == 0:
		return 0
	case line.quick.at(now) > 0:
		// Going by its own count alone, a line that got few turns would never be given enough to take more.
		return max(2*line.quick.at(now), min(2*s.workers, s.quick.at(now)))
	case s.quick.at(now) > 0 && (source.running < obtainable(source) || source.quick.at(now) > 0):
		// Workers pass straight from one buffered run to the next, so only a line in the buffer gets a turn.
		return 1
	default:
		return 0
	}
}

// neededPermits returns the permits that the node's runs, with those that are coming, can use.
// Those that it no longer needs are given up at once, before any other node may take them.
func (s *shares) neededPermits(coming map[schedule.SourceKey]int) map[schedule.SourceKey]int {
	needed := map[schedule.SourceKey]int{}
	for key, source := range s.sources {
		usable := min(obtainable(source), source.running+source.borrowers+source.buffered+coming[key])
		source.permits = min(source.permits, usable)
		// More may be running than the limit allows, if it has just been lowered.
		if held := max(usable, source.running); held > 0 {
			needed[key] = held
		}
	}
	return needed
}

// grant takes up permits that have been committed.
func (s *shares) grant(permits map[schedule.SourceKey]int) {
	for key, source := range s.sources {
		source.permits = min(permits[key], obtainable(source))
	}
}

// shortOfPermits reports whether something waits for a permit that the node could get.
func (s *shares) shortOfPermits() bool {
	short := func(source *sourceShare) bool {
		return source.running >= source.permits && source.permits < obtainable(source)
	}
	return slices.ContainsFunc(s.borrowers, func(b *borrower) bool { return short(b.source) }) ||
		slices.ContainsFunc(s.waiting, func(line *lineShare) bool { return short(line.source) })
}

// forgetIdle drops the shares that hold nothing, once there are enough to matter.
func (s *shares) forgetIdle() {
	const enough = 10_000
	if len(s.lines) > enough {
		maps.DeleteFunc(s.lines, func(_ schedule.Line, l *lineShare) bool {
			if l.idle() {
				l.tenant.lines--
			}
			return l.idle()
		})
		maps.DeleteFunc(s.tenants, func(_ schedule.TenantID, t *tenantShare) bool { return t.idle() })
		maps.DeleteFunc(s.sources, func(_ schedule.SourceKey, s *sourceShare) bool { return s.idle() && s.borrowers+s.permits == 0 })
	}
}

func (l *load) idle() bool { return l.running+l.buffered == 0 }
