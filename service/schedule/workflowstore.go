package schedule

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"
)

// Workflow is one version of a list of steps that schedules can run. It is stored as JSON, and never changes.
type Workflow struct {
	WorkflowRef
	Tenant      TenantID `json:"tenant"`
	Description string   `json:"description,omitempty"`
	Owner       UserID   `json:"owner"`
	// Label is the author's own name for the version. Several versions may have it, and it means the newest of them.
	Label string `json:"label,omitempty"`

	// Document holds the steps, with their sources fixed and their secrets sealed.
	Document json.RawMessage `json:"document"`
	// DataSources lists those of the tenant's own sources that steps use.
	DataSources []SourceName `json:"dataSources,omitempty"`

	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	UpdatedBy UserID    `json:"updatedBy"`
}

// WorkflowChoice says which version of a workflow is meant. Its zero means the newest.
type WorkflowChoice struct {
	Version int    `json:"version,omitempty"`
	Label   string `json:"label,omitempty"`
}

// Follows reports whether a new version takes the place of the one that was chosen.
func (c WorkflowChoice) Follows(next *Workflow) bool {
	return c.Version == 0 && (c.Label == "" || c.Label == next.Label)
}

// WorkflowStore holds workflows, and the steps of their runs. Names are matched in any letter case.
type WorkflowStore interface {
	// Workflow, in a transaction, keeps new versions and deletion out until the end.
	Workflow(ctx context.Context, tenant TenantID, name string, choice WorkflowChoice) (*Workflow, error)
	// LockWorkflow returns the newest version. It also waits for, and keeps out, those who read one in a transaction.
	LockWorkflow(ctx context.Context, tenant TenantID, name string) (*Workflow, error)
	// WorkflowAt finds any version that a schedule has ever named, even if the workflow has been deleted since.
	WorkflowAt(ctx context.Context, tenant TenantID, ref WorkflowRef) (*Workflow, error)
	// Workflows lists, by name, the newest versions of those whose names hold the text.
	Workflows(ctx context.Context, tenant TenantID, text, afterName string, limit int) ([]*Workflow, error)
	// WorkflowVersions lists those numbered below before, newest first.
	WorkflowVersions(ctx context.Context, tenant TenantID, id uuid.UUID, before, limit int) ([]*Workflow, error)
	// SaveWorkflow adds a version, and holds its data sources until the transaction ends.
	// It returns a Conflict error if the name is taken or a source is gone.
	SaveWorkflow(ctx context.Context, workflow *Workflow) error
	// DeleteWorkflow returns a Conflict error if a schedule runs it.
	DeleteWorkflow(ctx context.Context, tenant TenantID, id uuid.UUID) error
	// WorkflowsUsing names, in order, some of those that use a source in their newest version, or in one that a schedule runs.
	WorkflowsUsing(ctx context.Context, source SourceKey, limit int) ([]string, error)

	// Steps lists an execution's steps in the order that they were first recorded.
	Steps(ctx context.Context, execution uuid.UUID) ([]Step, error)
	// StepsAfter is Steps for a page that follows a key, or for the first if that is empty. It leaves out the bookmark.
	StepsAfter(ctx context.Context, execution uuid.UUID, key string, limit int) ([]Step, error)
	// StepsByKey leaves out those that have not been recorded.
	StepsByKey(ctx context.Context, execution uuid.UUID, keys ...string) ([]Step, error)
	// SaveSteps adds steps, or replaces those of the same keys. The execution must exist when the transaction commits.
	SaveSteps(ctx context.Context, execution uuid.UUID, steps ...Step) error
	// RecordSteps is SaveSteps for outputs that count as stored results. It returns how many bytes they grew by.
	RecordSteps(ctx context.Context, execution uuid.UUID, steps ...Step) (grown int64, err error)
	// DeleteExpiredOutputs blanks the outputs and yields of some executions' steps, and gives their bytes back.
	// It reports whether there may be more.
	DeleteExpiredOutputs(ctx context.Context, now time.Time, limit int) (bool, error)
}

// Keys that no step's name can spell hold what belongs to the run as a whole.
const (
	// InputKey is recorded before the run, and only if it was triggered with parameters. It never expires.
	InputKey = "$input"
	// OutputsKey has the workflow's own outputs as its Output.
	OutputsKey = "$outputs"
	// BookmarkKey has the Bookmark, while the run waits.
	BookmarkKey = "$bookmark"
)

// OutputsExpireAt is when the outputs of the steps of a run that ended at a time are removed.
func (p ResultPolicy) OutputsExpireAt(ended time.Time) time.Time {
	if !p.Store {
		return ended
	}
	return ended.AddDate(0, 0, p.RetentionDays)
}
