package scheduling

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/sqltext"
	"qsched/service/workflow"
)

// workflowKind holds, for each workflow, the versions that go with its newest one.
type workflowKind map[uuid.UUID]*fileVersions

func (k workflowKind) of(id uuid.UUID) *fileVersions {
	if k[id] == nil {
		k[id] = &fileVersions{needed: versionsByNumber{}, numbered: versionsByNumber{}}
	}
	return k[id]
}

// include has an export hold the version that a schedule runs, if the schedule names it by number or label.
func (k workflowKind) include(ctx context.Context, store schedule.Store, s *schedule.Schedule) error {
	ref, choice := s.Statement.Workflow, s.Statement.WorkflowChoice
	if choice == (schedule.WorkflowChoice{}) {
		return nil
	}
	versions := k.of(ref.ID)
	versions.pinned = versions.pinned || choice.Version != 0
	if versions.needed[ref.Version] != nil {
		return nil
	}
	version, err := store.WorkflowAt(ctx, s.Tenant, *ref)
	if err != nil {
		return err
	}
	if versions.needed[ref.Version] = version; version.Label == "" {
		return nil
	}
	// A label means the last version in a file that has it, so the one that it means here goes too.
	holder, err := store.Workflow(ctx, s.Tenant, ref.Name, schedule.WorkflowChoice{Label: version.Label})
	if err == nil {
		versions.needed[holder.Version] = holder
	}
	return err
}

func (workflowKind) Key(name string) string { return nameKey(name) }

func (workflowKind) Page(ctx context.Context, store schedule.Store, tenant schedule.TenantID, after string, size int) ([]*schedule.Workflow, error) {
	return store.Workflows(ctx, tenant, "", after, size)
}

func (workflowKind) Facts(w *schedule.Workflow) sharedFacts {
	return sharedFacts{name: w.Name, owner: w.Owner, identity: w.ID.String(), version: int64(w.Version)}
}

// workflowFile is a version as a file has it. It is numbered only if a schedule, or an older version, needs that.
type workflowFile struct {
	Name    string `json:"name,omitempty"`
	Version int    `json:"version,omitempty"`
	WorkflowDraft
	OlderVersions []workflowFile `json:"olderVersions,omitempty"`
}

func (k workflowKind) File(w *schedule.Workflow) ([]byte, error) {
	file, err := portableVersion(w)
	if err != nil {
		return nil, err
	}
	file.Name = w.Name
	versions := k.of(w.ID)
	for _, needed := range versions.inOrder() {
		if needed.Version >= w.Version {
			break
		}
		older, err := portableVersion(needed)
		if err != nil {
			return nil, err
		}
		older.Version = needed.Version
		file.OlderVersions = append(file.OlderVersions, older)
	}
	if len(file.OlderVersions) > 0 || versions.pinned {
		file.Version = w.Version
	}
	return schedule.JSON(file), nil
}

// portableVersion is what a version says, which is the same on every instance.
func portableVersion(w *schedule.Workflow) (workflowFile, error) {
	definition, err := definitionOf(w)
	if err != nil {
		return workflowFile{}, err
	}
	draft := workflowDraftOf(w, definition)
	for step := range definition.All() {
		makePortable(step)
	}
	draft.Steps = schedule.JSON(definition.Steps)
	return workflowFile{WorkflowDraft: draft}, nil
}

// makePortable hides a step's secrets, and leaves out what follows from its SQL and data source.
func makePortable(step *workflow.Step) {
	for name := range step.SecretHeaders {
		step.SecretHeaders[name] = workflow.Redacted
	}
	if step.SQL == "" {
		return
	}
	parsed, err := sqltext.Parse(sqltext.Dialect(step.EngineType), step.SQL)
	if err == nil && parsed.UnknownVerb() == "" && parsed.Writes() == (step.Access == string(schedule.Write)) {
		step.Access = ""
	}
	if step.DataSource != "" {
		step.EngineType = ""
	}
}

func (k workflowKind) Revise(p *planner, stored *schedule.Workflow, item manifest.Item) (*schedule.Workflow, error) {
	v := &versionPlanner{planner: p, stored: input.Or(stored, p.blankWorkflow())}
	v.fileVersions = k.of(v.stored.ID)
	newest, err := v.planVersions(item.JSON)
	if err == nil && stored != nil && newest.Version == stored.Version {
		return stored, nil
	}
	return newest, err
}

// Followed has each schedule take the newest of the added versions that it follows.
func (k workflowKind) Followed(_, revised *schedule.Workflow) *sharedEdit {
	edits := []sharedEdit{workflowEdit(revised)}
	for _, older := range slices.Backward(k.of(revised.ID).inOrder()) {
		edits = append(edits, workflowEdit(older))
	}
	taken := func(s schedule.Statement) int {
		return slices.IndexFunc(edits, func(edit sharedEdit) bool { return edit.follows(s) })
	}
	all := edits[0]
	all.follows = func(s schedule.Statement) bool { return taken(s) >= 0 }
	all.supply = func(b *builder) { edits[taken(b.old.Statement)].supply(b) }
	return &all
}

// Users leaves out the schedules of its starts, which are deleted with it.
func (workflowKind) Users(c *change, w *schedule.Workflow) schedules {
	return func(yield func(*schedule.Schedule, error) bool) {
		for user, err := range everySchedule(c.ctx, c.tx, w.Tenant, schedule.Filter{Workflow: w.ID}) {
			if (err != nil || !isOnDemand(user)) && !yield(user, err) {
				return
			}
		}
	}
}

func (workflowKind) Lock(c *change, w *schedule.Workflow, toChange bool) (*schedule.Workflow, error) {
	if toChange {
		return c.tx.LockWorkflow(c.ctx, w.Tenant, w.Name)
	}
	return c.tx.Workflow(c.ctx, w.Tenant, w.Name, schedule.WorkflowChoice{})
}

func (k workflowKind) Write(c *change, _, w *schedule.Workflow) error {
	for _, version := range append(k.of(w.ID).inOrder(), w) {
		if err := c.tx.SaveWorkflow(c.ctx, version); err != nil {
			return err
		}
	}
	return nil
}

func (workflowKind) Delete(a *applier, w *schedule.Workflow) error {
	return a.outer.deleteWorkflow(a.ledger, w)
}
