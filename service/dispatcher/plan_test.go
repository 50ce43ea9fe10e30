package dispatcher

import (
	"testing"

	"qsched/service/schedule"
)

// A workflow's step may want a source at any moment of a claim.
func TestSourceFirstWantedAfterTheSurveyKeepsToItsLimit(t *testing.T) {
	source := &schedule.Source{SourceKey: schedule.SourceKey{Tenant: "acme", Name: "warehouse"}, MaxConcurrency: 3}
	s := newShares(10)
	s.survey(nil, map[schedule.SourceKey]int{source.SourceKey: 2})
	s.source(source).borrowers = 3
	if got := s.neededPermits(nil)[source.SourceKey]; got != 1 {
		t.Errorf("the node takes %d permits, where other nodes have left 1", got)
	}
}
