package soak

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

type execution struct {
	ID          string
	Status      schedule.ExecutionStatus
	ScheduledAt time.Time
	Attempts    []struct{ Node string }
	Error       struct{ Message string }
}

// audit holds each series' history against its timetable and against what was seen outside. It returns a summary.
func audit(t *testing.T, c *cluster, o *outside, all []series) string {
	awaitQuiet(t, c, all)
	owed, runsOn, slots := map[mark]int{}, map[string]int{}, 0
	for _, s := range all {
		runs := history(t, c.nodes[0].owner(t, s.tenant), s.path)
		checkSlots(t, s, runs)
		slots += s.slots
		for _, run := range runs {
			for _, attempt := range run.Attempts {
				runsOn[attempt.Node]++
			}
			for _, e := range s.effects {
				owed[mark{e, run.ID}]++
			}
		}
	}
	seen := map[effect]int{}
	for _, m := range o.marks(t) {
		owed[m]--
		seen[m.effect]++
	}
	for m, count := range owed {
		if count != 0 {
			t.Errorf("the %s of execution %s are off by %+d", m.effect, m.execution, -count)
		}
	}
	var shares []string
	for _, n := range c.nodes {
		if runsOn[n.name] == 0 {
			t.Errorf("%s ran nothing", n.name)
		}
		shares = append(shares, fmt.Sprintf("%s made %d attempts and used %.0f s of processor time", n.name, runsOn[n.name], n.metrics(t)["process_cpu_seconds_total"]))
		for line := range strings.Lines(n.Log()) {
			if strings.Contains(line, `"level":"ERROR"`) {
				t.Errorf("%s logged %s", n.name, line)
			}
		}
	}
	return fmt.Sprintf("audited %d slots, and %v; %s", slots, seen, strings.Join(shares, ", "))
}

// awaitQuiet returns when every series has ended, and all that it had to tell has been told.
func awaitQuiet(t *testing.T, c *cluster, all []series) {
	n := c.nodes[0]
	for _, s := range all {
		owner := n.owner(t, s.tenant)
		awaitOrComplain(t, s.name+" to end", func() bool {
			return owner.Get(s.path+"/executions?limit=1").Get("executionCount").Int() >= int64(s.slots)
		})
	}
	awaitOrComplain(t, "the cluster to have nothing left to do", func() bool {
		metrics := n.metrics(t)
		return metrics["qsched_store_up"] == 1 && metrics["qsched_unfinished_executions"]+metrics["qsched_pending_deliveries"] == 0
	})
}

// awaitOrComplain lets the test go on, so that the audit can say what is missing.
func awaitOrComplain(t *testing.T, what string, done func() bool) {
	for deadline := time.Now().Add(patience); !done() && !t.Failed(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("waited %v for %s", patience, what)
		}
	}
}

func history(t *testing.T, owner *e2e.Client, path string) (all []execution) {
	for query := "?limit=1000"; ; {
		var page struct {
			Items      []execution
			NextCursor string
		}
		must(t, json.Unmarshal(owner.Get(path+"/executions"+query).Body, &page))
		if all = append(all, page.Items...); page.NextCursor == "" {
			return all
		}
		query = "?limit=1000&cursor=" + url.QueryEscape(page.NextCursor)
	}
}

func checkSlots(t *testing.T, s series, runs []execution) {
	bySlot := map[int64][]execution{}
	for _, run := range runs {
		bySlot[run.ScheduledAt.UnixMicro()] = append(bySlot[run.ScheduledAt.UnixMicro()], run)
	}
	for i := range s.slots {
		if runs := bySlot[s.slot(i).UnixMicro()]; len(runs) != 1 || runs[0].Status != s.status {
			t.Errorf("%s's %s at %v should have one run that is %s, and has %+v", s.tenant, s.name, s.slot(i), s.status, runs)
		}
	}
	if len(runs) != s.slots {
		t.Errorf("%s's %s has %d runs for %d slots", s.tenant, s.name, len(runs), s.slots)
	}
}
