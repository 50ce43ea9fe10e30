package faults

import (
	"maps"
	"strings"
	"time"

	"qsched/cmd/qsched/e2e"
)

// series is a schedule whose slots are known exactly, and must each run once and in order.
type series struct {
	tenant, statement string
	interval          time.Duration
	slots             int
	// offset delays the first slot, so that schedules do not all fall due together.
	offset time.Duration
	fields e2e.Object

	// These are set when it is saved.
	path  string
	first time.Time
}

func (s *series) slot(i int) time.Time { return s.first.Add(time.Duration(i) * s.interval) }
func (s *series) last() time.Time      { return s.slot(s.slots - 1) }
func (s *series) writes() bool         { return strings.HasPrefix(s.statement, load) }

// lead is the time that a schedule has to be saved in before its first slot.
const lead = 2 * time.Second

func (c *cluster) save(all ...*series) []*series {
	c.t.Helper()
	for _, s := range all {
		s.first = time.Now().Add(lead + s.offset).Truncate(time.Millisecond)
		fields := e2e.Object{
			"scheduleType": "INTERVAL", "intervalMs": s.interval.Milliseconds(), "startTime": s.first, "endTime": s.last(),
			"catchUp": "ALL", "overlap": "QUEUE",
		}
		maps.Copy(fields, s.fields)
		s.path = c.nodes[0].as(s.tenant).schedule(s.statement, fields)
	}
	return all
}

// steady returns a series of the tenant acme with five slots a second.
func steady(statement string, length time.Duration) *series {
	const interval = 200 * time.Millisecond
	return &series{tenant: "acme", statement: statement, interval: interval, slots: int(length / interval)}
}

// awaitEnd returns when every slot has ended, or when none has for so long that the rest are stuck.
func (n *node) awaitEnd(all []*series) {
	n.t.Helper()
	for _, s := range all {
		time.Sleep(time.Until(s.last()))
		u := n.as(s.tenant)
		for ended, progressed := 0, time.Now(); ended < s.slots; time.Sleep(20 * time.Millisecond) {
			if count := int(u.Get(s.path + "/executions?limit=1").Get("executionCount").Int()); count > ended {
				ended, progressed = count, time.Now()
			} else if time.Since(progressed) > patience {
				return
			}
		}
	}
}
