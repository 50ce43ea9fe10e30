package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/workflow"
)

// stepRow is a step of a workflow and, in an execution, what became of it.
type stepRow struct {
	Name, Kind, Summary string
	// Guides has an item for each step that this one is inside.
	Guides []struct{}
	// Branch numbers the branch of a parallel step that this one starts.
	Branch int

	// Passes has a span for each time that it began, and Last is the latest of them.
	Passes []span
	Last   *scheduling.StepView
	Output string
}

// span is a stretch of an execution's time, in percent.
type span struct {
	X, Width float64
	Status   schedule.StepStatus
}

func outline(w scheduling.WorkflowView) ([]stepRow, error) {
	var steps []workflow.Step
	err := json.Unmarshal(w.Steps, &steps)
	return rowsOf(steps, 0), err
}

func rowsOf(steps []workflow.Step, depth int) (rows []stepRow) {
	for _, step := range steps {
		summary := cmp.Or(step.SQL, step.HTTP, string(step.Wait), step.Script, "while "+step.While)
		if step.Parallel != nil {
			summary = fmt.Sprintf("%d at once", len(step.Parallel))
		}
		rows = append(rows, stepRow{Name: step.Name, Kind: step.Kind(), Summary: shorten(summary, 300), Guides: make([]struct{}, depth)})
		rows = append(rows, rowsOf(step.Repeat, depth+1)...)
		for i, branch := range step.Parallel {
			if inner := rowsOf(branch, depth+1); len(inner) > 0 {
				inner[0].Branch = i + 1
				rows = append(rows, inner...)
			}
		}
	}
	return rows
}

// stepsView is an execution's steps on one timeline.
type stepsView struct {
	scheduling.StepsView
	Rows []stepRow
	// Results are the workflow's outputs.
	Results string
}

func (r *request) steps() (*stepsView, error) {
	found, err := r.Steps(r.ctx, r.caller, r.id, scheduling.Paging{Limit: allChoices.Limit, Cursor: r.param("steps")})
	if err != nil || found.Workflow == nil {
		return nil, err
	}
	rows, err := outline(*found.Workflow)
	placeOnTimeline(rows, found.Items, time.Now())
	return &stepsView{found, rows, readable(found.Outputs)}, err
}

func placeOnTimeline(rows []stepRow, records []scheduling.StepView, now time.Time) {
	bounds := func(record scheduling.StepView) (from, to time.Time) {
		to = cmp.Or(time.Time(record.FinishedAt), now)
		return cmp.Or(time.Time(record.StartedAt), to), to
	}
	first, last := now, time.Time{}
	byName := map[string][]scheduling.StepView{}
	for _, record := range records {
		from, to := bounds(record)
		if last = schedule.Later(last, to); from.Before(first) {
			first = from
		}
		byName[record.Name] = append(byName[record.Name], record)
	}
	const thinnest = 0.8
	percent := func(d time.Duration) float64 {
		return hundredths((100 - thinnest) * float64(d) / float64(max(1, last.Sub(first))))
	}
	for i := range rows {
		row := &rows[i]
		for _, record := range byName[row.Name] {
			from, to := bounds(record)
			row.Passes, row.Last = append(row.Passes, span{percent(from.Sub(first)), max(thinnest, percent(to.Sub(from))), record.Status}), &record
		}
		if row.Last != nil {
			row.Output = readable(row.Last.Output)
		}
	}
}

// readable spells the start of a JSON value as YAML, which keeps every digit.
func readable(value json.RawMessage) string {
	const most = 4000
	if slices.Contains([]string{"", "null", "{}"}, string(value)) {
		return ""
	}
	if len(value) <= most {
		if yaml, err := manifest.ToYAML(value); err == nil {
			return string(yaml)
		}
	}
	return shorten(string(value), most)
}
