package workflows

import (
	"strings"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func TestOutputsCountAsStoredResults(t *testing.T) {
	t.Parallel()
	s := start(t, e2e.Embedded(t))
	setQuota := func(bytes int) (used int64) {
		return s.setTenant(e2e.Object{"maxResultBytes": bytes}).Get("usage.resultBytes").Int()
	}
	const thousandBytes = "\nsteps: [{script: \"'x'.repeat(996)\"}]" // with its quotes, and the {} of the run's outputs
	overQuota := func(execution, _ e2e.Reply) { holds(t, execution.Text("error.message"), "maxResultBytes", true) }

	setQuota(1500)
	s.run(thousandBytes, nil, schedule.Success)
	e2e.Equal(t, "bytes used", setQuota(1500), 1000)
	overQuota(s.run(thousandBytes, nil, schedule.Failed))
	overQuota(s.run("\nsteps: [{wait: 1ms}]\noutputs: {all: \"{{input}}\"}\nanyInput: true",
		e2e.Object{"parameters": e2e.Object{"text": strings.Repeat("x", 1000)}}, schedule.Failed))

	setQuota(1000)
	overQuota(s.run("\nsteps: [{http: POST API/charge}]", nil, schedule.Failed))
	s.run("\nsteps: [{http: API/probe}]", e2e.Object{"storeResults": false}, schedule.Success)
	e2e.Equal(t, "calls", s.api.counts(), map[string]int{"probe": 1})
}
