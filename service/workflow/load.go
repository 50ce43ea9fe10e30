package workflow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"qsched/service/schedule"
)

func (in *Interpreter) load(ctx context.Context, run *schedule.Run, host schedule.StepHost) (*execution, error) {
	definition, err := in.definitionOf(ctx, run)
	if err != nil {
		return nil, err
	}
	journal, err := in.readJournal(ctx, run.ID, definition, host)
	if err != nil {
		return nil, err
	}
	e := &execution{
		Interpreter: in, run: run, started: cmp.Or(run.StartedAt, schedule.Now()), definition: definition,
		journal: journal, crew: newCrew(), places: make(chan struct{}, maxAtOnce), quota: int64(journal.held().Bytes) + host.Room(),
	}
	if e.query, err = run.Query(e.started); err != nil {
		return nil, err
	}
	records := slices.Collect(maps.Values(journal.records))
	parameters, err := run.Definition.Statement.Input(records)
	if err != nil {
		return nil, err
	}
	e.nameValues(parameters)
	if !hasBegun(records) {
		return e, e.inherit(ctx)
	}
	return e, nil
}

func (in *Interpreter) definitionOf(ctx context.Context, run *schedule.Run) (*Definition, error) {
	ref := *run.Definition.Statement.Workflow
	if definition, ok := in.definitions.Get(ref); ok {
		return definition, nil
	}
	stored, err := in.Store.WorkflowAt(ctx, run.Tenant, ref)
	if err != nil {
		return nil, err
	}
	definition, err := Load(stored.Document)
	if err != nil {
		return nil, fmt.Errorf("read workflow %s: %w", ref.ID, err)
	}
	in.definitions.Add(ref, definition)
	return definition, nil
}

// nameValues sets up what expressions can name.
func (e *execution) nameValues(parameters map[string]schedule.Value) {
	names := map[string]value{}
	e.scope = scope{zone: e.query.Zone, names: names, output: e.output}
	for name, slotValue := range e.query.Values {
		names[name] = valueOf(slotValue)
	}
	names[nameSchedule] = value{json: string(schedule.JSON(struct {
		Name string `json:"name"`
		Cron string `json:"cronExpression,omitempty"`
		Zone string `json:"timezone"`
	}{e.run.Definition.Name, e.run.Definition.Timing.Cron, e.query.Zone.String()}))}

	inputs := map[string]value{}
	for name, fallback := range e.definition.Inputs {
		inputs[name], _ = e.scope.document(fallback) // if it fails, the input is missing
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		declared, _ := e.definition.Input(name)
		inputs[declared] = valueOf(parameters[name])
	}
	var all object
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if all.add(name, inputs[name].json); e.definition.Inputs[name] != nil {
			names[strings.ToLower(name)] = inputs[name]
		}
	}
	names[nameInput], e.scope.inputs = value{json: all.String()}, inputs
}
