package scheduling

import (
	"testing"

	"qsched/service/schedule"
)

func TestOneTenantCannotFillASharedSourceWithTrials(t *testing.T) {
	room, shared := trials{running: map[*runningTrial]bool{}}, &schedule.Source{MaxConcurrency: 4}
	for _, tenant := range []schedule.TenantID{"first", "second"} {
		begun := 0
		for range shared.MaxConcurrency {
			if _, err := room.begin(tenant, shared); err == nil {
				begun++
			}
		}
		if begun != 2 {
			t.Errorf("the %s tenant began %d trials, want 2", tenant, begun)
		}
	}
}
