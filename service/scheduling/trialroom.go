package scheduling

import (
	"sync"

	"qsched/service/schedule"
)

// Trials take no permit from their source, so they have bounds of their own on each node.
const (
	maxTrials          = 32
	maxTrialsPerTenant = 4
)

// trials holds those that are running on this node.
type trials struct {
	mu      sync.Mutex
	running map[*runningTrial]bool
}

type runningTrial struct {
	tenant schedule.TenantID
	source schedule.SourceKey
}

// begin refuses a trial for which there is no room.
func (t *trials) begin(tenant schedule.TenantID, source *schedule.Source) (end func(), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var ofTenant, onSource, ownOnSource int
	for other := range t.running {
		if other.tenant == tenant {
			ofTenant++
		}
		if other.source == source.SourceKey {
			if onSource++; other.tenant == tenant {
				ownOnSource++
			}
		}
	}
	switch {
	case ofTenant >= maxTrialsPerTenant:
		return nil, noRoomForTrial("the tenant", ofTenant)
	case onSource >= source.MaxConcurrency:
		return nil, noRoomForTrial("the data source, at its maxConcurrency,", onSource)
	case source.Tenant == "" && ownOnSource >= max(1, source.MaxConcurrency/2):
		return nil, noRoomForTrial("the tenant, on a data source that all share,", ownOnSource)
	case len(t.running) >= maxTrials:
		return nil, noRoomForTrial("the node", len(t.running))
	}
	trial := &runningTrial{tenant, source.SourceKey}
	t.running[trial] = true
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.running, trial)
	}, nil
}

func noRoomForTrial(holder string, running int) error {
	return schedule.Errorf(schedule.OverQuota, "%s already has %d tests running; try again when one ends", holder, running)
}
