package scheduling

import (
	"cmp"
	"math"
	"time"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/workflow"
)

// chosenWorkflow is a version whose document is read at most once, however many schedules run it.
type chosenWorkflow struct {
	*schedule.Workflow
	definition *workflow.Definition
}

func (w *chosenWorkflow) load() (_ *workflow.Definition, err error) {
	if w.definition == nil {
		w.definition, err = definitionOf(w.Workflow)
	}
	return w.definition, err
}

// workflowStatement returns the statement of a schedule that runs a workflow.
func (b *builder) workflowStatement(draft *Draft, zone *time.Location) schedule.Statement {
	b.refuseStepFields(draft)
	s := schedule.Statement{Engine: schedule.Workflows, Access: schedule.Read, WorkflowChoice: b.workflowChoice(&draft.WorkflowChoiceDraft)}
	definition := b.workflow(input.Line(&b.bad, "workflowName", draft.WorkflowName, maxName), s.WorkflowChoice)
	if definition == nil {
		return s
	}
	s.Workflow, s.Names, s.Access = new(b.chosen.WorkflowRef), definition.BuiltIns, definition.Access
	s.Parameters = draft.Parameters.spelledAsIn(definition, &b.bad).input(&b.bad, nil, zone)
	definition.CheckParameters(s.Parameters, &b.bad)
	for _, field := range givenFields(given{"alert", draft.Alert != nil}, given{"attachResult", draft.AttachResult != ""}) {
		if !definition.HasResult() {
			b.bad.Addf(field, "it needs rows, and the workflow has no result; set result to true on one of its sql steps, or remove this")
		}
	}
	return s
}

// checkWaits refuses a schedule whose every run would time out. A wait keeps its end across retries, so those count too.
func (b *builder) checkWaits(policy schedule.Policy) {
	if wait := b.chosen.definition.LeastWait(); wait >= policy.LongestRun() && !b.bad.Has("timeoutSeconds", "maxRetries", "retryDelaySeconds", "retryBackoff") {
		b.bad.Addf("timeoutSeconds", "the workflow waits for %s, and a run is stopped after %s, retries included; raise this above the wait, or shorten that",
			input.FormatDuration(wait), input.FormatDuration(policy.LongestRun()))
	}
}

// given says whether a draft has a field.
type given struct {
	field string
	is    bool
}

func givenFields(all ...given) (fields []string) {
	for _, g := range all {
		if g.is {
			fields = append(fields, g.field)
		}
	}
	return fields
}

// stepFields lists those that a draft has of the fields which each step of a workflow sets for itself.
func (d *Draft) stepFields() []string {
	return givenFields(
		given{"engineType", d.EngineType != ""}, given{"dataSource", d.DataSource != ""},
		given{"catalog", d.Catalog != ""}, given{"schema", d.Schema != ""}, given{"sessionProperties", len(d.SessionProperties) > 0},
		given{"access", d.Access != ""}, given{"idempotent", d.Idempotent != nil},
	)
}

func (b *builder) refuseStepFields(draft *Draft) {
	if draft.QueryText != "" || draft.SavedQueryID != "" {
		b.bad.Addf("workflowName", "give it or %s, not both", draft.sqlField())
	}
	for _, field := range draft.stepFields() {
		b.bad.Addf(field, "each step of a workflow has its own; set it there, and remove it here")
	}
}

func (b *builder) workflowChoice(draft *WorkflowChoiceDraft) schedule.WorkflowChoice {
	if draft.WorkflowVersion != nil && draft.WorkflowLabel != "" {
		b.bad.Addf("workflowLabel", "give it or workflowVersion, not both")
	}
	return schedule.WorkflowChoice{
		Version: input.Within(&b.bad, "workflowVersion", draft.WorkflowVersion, 0, 1, math.MaxInt32),
		Label:   input.Line(&b.bad, "workflowLabel", string(draft.WorkflowLabel), maxName),
	}
}

// workflow leaves the version in b.chosen. It returns nil if the draft is at fault.
func (b *builder) workflow(name string, choice schedule.WorkflowChoice) *workflow.Definition {
	if name == "" {
		b.bad.Addf("workflowName", "it is required with workflowVersion or workflowLabel, and cannot be blank")
	}
	if b.bad.Has("workflowName", "workflowVersion", "workflowLabel") {
		return nil
	}
	if b.chosen == nil {
		found, err := b.Store.Workflow(b.ctx, b.tenant.ID, name, choice)
		field := givenFields(given{"workflowVersion", choice.Version != 0}, given{"workflowLabel", choice.Label != ""}, given{"workflowName", true})[0]
		if !b.found(b.explainNoWorkflow(b.ctx, b.tenant.ID, name, err), field, "") {
			return nil
		}
		b.chosen = &chosenWorkflow{Workflow: found}
		for _, source := range found.DataSources { // an old version does not keep them from being deleted
			_, err := b.Store.Source(b.ctx, b.tenant.ID, source)
			b.found(err, field, ", and that version of the workflow uses it; choose a newer one")
		}
	}
	definition, err := b.chosen.load()
	b.fatal = cmp.Or(b.fatal, err)
	return definition
}

// stepSource checks and fixes where a step runs, by the rules for a schedule's own statement.
func (b *builder) stepSource(engineType, dataSource string, session schedule.Session) (*schedule.Source, schedule.FieldErrors) {
	step := b.newBuilder(b.ctx, b.tenant, b.now)
	source := step.source(&StatementDraft{EngineType: engineType, DataSource: dataSource}, new(schedule.Statement), "")
	step.checkSession(source, session)
	b.fatal = cmp.Or(b.fatal, step.fatal)
	return source, step.bad
}
