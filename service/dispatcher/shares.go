package dispatcher

import (
	"cmp"
	"slices"
	"time"

	"qsched/service/schedule"
)

// shares decides whose run gets the next free worker. It holds no lock and does no I/O.
type shares struct {
	workers int
	load
	// apart counts the running runs that are suspected of killing nodes.
	apart int
	// turns counts starts, so that tenants with equal claims take turns.
	turns uint64

	tenants map[schedule.TenantID]*tenantShare
	sources map[schedule.SourceKey]*sourceShare
	lines   map[schedule.Line]*lineShare
	// elsewhere is the permits that other nodes held at the last survey.
	elsewhere map[schedule.SourceKey]int
	// waiting holds the lines that have runs in their buffers, in the order of their last turns.
	waiting   []*lineShare
	borrowers []*borrower
}

// load is what a node, tenant, source or line has on this node.
type load struct {
	running, buffered int
	// quick counts the quick runs that ended lately.
	quick recentCount
}

type tenantShare struct {
	load
	weight   int
	lastTurn uint64
	lines    int
}

type sourceShare struct {
	load
	key schedule.SourceKey
	// limit is the source's concurrency. Of that, this node holds permits and other nodes hold elsewhere.
	limit, permits, elsewhere int
	// borrowers counts the steps that wait for a permit.
	borrowers int
}

type lineShare struct {
	load
	schedule.Line
	tenant *tenantShare
	source *sourceShare
	// buffer is in order of priority, then scheduled time.
	buffer []*job
	// priority is that of the line's first run, in the buffer or else in the store.
	priority int
	// lowWater is the level of the buffer at which to claim more.
	lowWater int
	// slow is set if the line's last run was not quick.
	slow bool
}

func newShares(workers int) shares {
	return shares{
		workers: workers, tenants: map[schedule.TenantID]*tenantShare{},
		sources: map[schedule.SourceKey]*sourceShare{}, lines: map[schedule.Line]*lineShare{},
	}
}

// offer is a line that has ready runs, with what is needed to run them.
type offer struct {
	schedule.Backlog
	tenant *schedule.Tenant
	source *schedule.Source
	// reserved is set if the runs are in the node's reserve, and not in the store.
	reserved bool
}

// line returns the share of an offer's line, brought up to date.
func (s *shares) line(o offer) *lineShare {
	line := s.lines[o.Line]
	if line == nil {
		if s.tenants[o.Tenant] == nil {
			s.tenants[o.Tenant] = &tenantShare{}
		}
		line = &lineShare{Line: o.Line, tenant: s.tenants[o.Tenant]}
		s.lines[o.Line] = line
		line.tenant.lines++
	}
	line.tenant.weight, line.source = o.tenant.Weight(), s.source(o.source)
	if len(line.buffer) == 0 {
		line.priority = o.Priority
	}
	return line
}

// source returns a source's share. One that is there already keeps its limit, which may have been read since.
func (s *shares) source(source *schedule.Source) *sourceShare {
	share := s.sources[source.SourceKey]
	if share == nil {
		share = &sourceShare{key: source.SourceKey, limit: source.MaxConcurrency, elsewhere: s.elsewhere[source.SourceKey]}
		s.sources[share.key] = share
	}
	return share
}

func (s *shares) loadsOf(line *lineShare) [4]*load {
	return [4]*load{&s.load, &line.load, &line.tenant.load, &line.source.load}
}

func (s *shares) addRunning(line *lineShare, n int) {
	for _, l := range s.loadsOf(line) {
		l.running += n
	}
	if line.Apart {
		s.apart += n
	}
}

func (s *shares) addBuffered(line *lineShare, n int) {
	for _, l := range s.loadsOf(line) {
		l.buffered += n
	}
}

// admits reports whether the line may start a run, if the node has this many permits for its source.
// The last tenth of the workers is kept for tenants with nothing running, and the tenth before it for
// a tenant's other sources. So is the last tenth of a shared source.
func (s *shares) admits(line *lineShare, permits int) bool {
	source, reserve := line.source, s.workers/10
	switch {
	case s.running >= s.workers, source.running >= permits, line.Apart && s.apart > 0:
		return false
	case line.running == 0 && line.tenant.running == 0:
		return true
	case line.running == 0:
		return s.running < s.workers-reserve
	case source.key.Shared() && source.running+source.elsewhere >= source.limit-source.limit/10:
		return false
	default:
		return s.running < s.workers-reserve && line.running < s.workers-2*reserve
	}
}

// before orders lines by their tenants' fair shares, and one tenant's lines by priority.
func before(a, b *lineShare) bool {
	if a.tenant == b.tenant {
		return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.running, b.running)) < 0
	}
	return cmp.Or(
		cmp.Compare(a.tenant.running*b.tenant.weight, b.tenant.running*a.tenant.weight),
		cmp.Compare(a.tenant.lastTurn, b.tenant.lastTurn),
	) < 0
}

// first returns the index of the line whose turn it is, or -1 if none may start a run.
// The lines are in the order of their last turns, so none can come before an idle tenant's only line.
func (s *shares) first(lines []*lineShare, permits func(*sourceShare) int) int {
	first := -1
	if s.running >= s.workers {
		return first
	}
	for i, line := range lines {
		if (first < 0 || before(line, lines[first])) && s.admits(line, permits(line.source)) {
			if first = i; line.tenant.running == 0 && line.tenant.lines == 1 {
				break
			}
		}
	}
	return first
}

func byLastTurn(a, b *lineShare) int { return cmp.Compare(a.tenant.lastTurn, b.tenant.lastTurn) }

// buffer adds claimed runs of one line.
func (s *shares) buffer(line *lineShare, jobs []*job) {
	if len(line.buffer) == 0 {
		i, _ := slices.BinarySearchFunc(s.waiting, line, byLastTurn)
		s.waiting = slices.Insert(s.waiting, i, line)
	}
	for _, j := range jobs {
		j.line, j.turn = line, turnOf(j.run)
	}
	line.buffer = append(line.buffer, jobs...)
	slices.SortStableFunc(line.buffer, func(a, b *job) int { return a.turn.compare(b.turn) })
	line.priority = line.buffer[0].turn.priority
	s.addBuffered(line, len(jobs))
}

// turn orders one line's runs.
type turn struct {
	priority int
	slot     int64
}

func turnOf(run *schedule.Run) turn { return turn{run.Priority(), run.ScheduledAt.UnixMicro()} }

func (t turn) compare(other turn) int {
	return cmp.Or(cmp.Compare(t.priority, other.priority), cmp.Compare(t.slot, other.slot))
}

func byTurn(a, b *schedule.Run) int { return turnOf(a).compare(turnOf(b)) }

// next takes the buffered run whose turn it is, if any may start, and counts it as running.
func (s *shares) next() *job {
	i := s.first(s.waiting, func(source *sourceShare) int { return source.permits })
	if i < 0 {
		return nil
	}
	line := s.waiting[i]
	s.waiting = append(slices.Delete(s.waiting, i, i+1), line)
	next := line.buffer[0]
	line.buffer[0] = nil
	s.setBuffer(line, line.buffer[1:])
	s.addRunning(line, 1)
	s.turns++
	line.tenant.lastTurn = s.turns
	return next
}

// unbuffer takes out the buffered runs that match.
func (s *shares) unbuffer(match func(*job) bool) (taken []*job) {
	for _, line := range slices.Clone(s.waiting) {
		s.setBuffer(line, slices.DeleteFunc(line.buffer, func(j *job) bool {
			if match(j) {
				taken = append(taken, j)
				return true
			}
			return false
		}))
	}
	return taken
}

func (s *shares) setBuffer(line *lineShare, rest []*job) {
	s.addBuffered(line, len(rest)-line.buffered)
	if line.buffer = rest; len(rest) > 0 {
		line.priority = rest[0].turn.priority
		return
	}
	line.buffer = nil
	s.waiting = slices.DeleteFunc(s.waiting, func(l *lineShare) bool { return l == line })
}

// ended counts a run as no longer running.
func (s *shares) ended(line *lineShare, took time.Duration, now time.Time) {
	s.addRunning(line, -1)
	if line.slow = took >= quickRun; !line.slow {
		for _, l := range s.loadsOf(line) {
			l.quick.add(now)
		}
	}
}

// quickRun is the longest run that is worth claiming ahead of a free worker.
const quickRun = 100 * time.Millisecond

// recentCount counts events over the last one or two spans of quickRun.
type recentCount struct {
	span              int64
	current, previous int
}

func (r *recentCount) add(now time.Time) {
	r.advance(now)
	r.current++
}

func (r *recentCount) at(now time.Time) int {
	r.advance(now)
	return max(r.current, r.previous)
}

func (r *recentCount) advance(now time.Time) {
	switch span := now.UnixNano() / int64(quickRun); span - r.span {
	case 0:
	case 1:
		*r = recentCount{span: span, previous: r.current}
	default:
		*r = recentCount{span: span}
	}
}
