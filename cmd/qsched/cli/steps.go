package cli

import (
	"encoding/json"
	"time"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// report is an execution with, if it ran a workflow, what that did.
type report struct {
	scheduling.ExecutionView
	Steps           []scheduling.StepView `json:"steps,omitempty"`
	Outputs         json.RawMessage       `json:"outputs,omitempty"`
	OutputsWithheld string                `json:"outputsWithheld,omitempty"`
}

func (s *session) reportOn(e scheduling.ExecutionView) (report, error) {
	r, steps := report{ExecutionView: e}, request{path: executionPath(e.ID) + "/steps", query: map[string]string{"limit": "1000"}}
	for {
		page, err := fetch[scheduling.StepsView](s, steps)
		r.Steps, r.Outputs, r.OutputsWithheld = append(r.Steps, page.Items...), page.Outputs, page.OutputsWithheld
		if string(r.Outputs) == "{}" {
			r.Outputs = nil
		}
		if page.NextCursor == nil {
			return r, err
		}
		steps.query["cursor"] = *page.NextCursor
	}
}

var stepListing = listing[scheduling.StepView]{
	headings: []string{"STEP", "KIND", "STATUS", "STARTED", "TOOK", "NOTE"},
	row: func(step scheduling.StepView) []cell {
		return []cell{
			text(step.Key), text(step.Kind), status(step.Status), moment(step.StartedAt), took(step.StartedAt, step.FinishedAt), text(stepRemark(step)),
		}
	},
}

func stepRemark(step scheduling.StepView) string {
	switch {
	case step.Error != nil: // what a script threw, or a server answered, is in the output
		return firstLine(failureInWords(step.Error)) + " " + input.Excerpt(string(step.Output))
	case step.Status == schedule.StepWaiting && !time.Time(step.Until).IsZero():
		return "until " + moment(step.Until).text
	default:
		return ""
	}
}

// noteSteps shows how a run ended without filling the screen with a long loop's passes.
func (p *printer) noteSteps(r report) {
	const most = 30
	if len(r.Steps) == 0 {
		return
	}
	if len(r.Steps) > most {
		p.note("These are the last %d of %s; `qsched show %s` lists them all.", most, count(len(r.Steps), "step"), r.ID)
	}
	stepListing.table(printerTo(p.notes, p.notes), r.Steps[max(0, len(r.Steps)-most):])
}
