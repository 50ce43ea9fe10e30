package workflows

import (
	"net/http"
	"strings"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func TestRetryWithoutStoredOutputsRepeatsNoWrite(t *testing.T) {
	t.Parallel()
	s := start(t, e2e.Embedded(t))
	s.api.on("broken", answers(404, 404, 200))
	unstored := e2e.Object{"storeResults": false}

	wrote, _ := s.run("\nsteps: [{name: charge, http: POST API/charge}, {http: API/broken}]", unstored, schedule.Failed)
	refusal := s.Post("/v1/executions/"+wrote.Text("id")+"/retry", nil).Want(http.StatusConflict)
	e2e.Equal(t, "the step is named", strings.Contains(refusal.Text("detail"), "the step charge"), true)

	harmless, _ := s.run("\nsteps: [{http: API/look}, {http: POST API/mark, idempotent: true}, {http: POST API/broken}]", unstored, schedule.Failed)
	s.Await(s.retry("/v1/executions/"+harmless.Text("id")), schedule.Success)
	e2e.Equal(t, "charges", s.api.counts()["charge"], 1)
}
