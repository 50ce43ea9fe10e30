package schedule

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"
)

// Workflows stands in for the engine of a schedule that runs a workflow, whose steps each name their own.
const Workflows EngineType = "WORKFLOW"

// WorkflowRef names one version of a workflow. Versions never change.
type WorkflowRef struct {
	ID      uuid.UUID `json:"id"`
	Name    string    `json:"name"`
	Version int       `json:"version"`
}

// StepStatus is how far a step has come.
type StepStatus string

// The statuses of a step.
const (
	StepRunning   StepStatus = "RUNNING"
	StepWaiting   StepStatus = "WAITING"
	StepSucceeded StepStatus = "SUCCESS"
	StepFailed    StepStatus = "FAILED"
	StepSkipped   StepStatus = "SKIPPED" // its condition was false
)

// Step is the record of one step of one execution. A later record of the same Key replaces it. It is stored as JSON.
type Step struct {
	// Key is unique in the execution: it holds the step's name, and the pass of each loop around it.
	Key        string     `json:"key"`
	Kind       string     `json:"kind"`
	Status     StepStatus `json:"status"`
	StartedAt  time.Time  `json:"startedAt,omitzero"`
	FinishedAt time.Time  `json:"finishedAt,omitzero"`
	// Until is when a wait ends.
	Until time.Time `json:"until,omitzero"`
	// Source and EngineQueryID let whoever takes the run over stop the step's statement.
	Source        SourceName      `json:"source,omitempty"`
	EngineQueryID string          `json:"engineQueryId,omitempty"`
	Output        json.RawMessage `json:"output,omitempty"`
	Error         *Failure        `json:"error,omitempty"`
	// Yield is set on the step whose rows are the execution's result.
	Yield *Yield `json:"yield,omitempty"`
	// Bookmark is set only under BookmarkKey.
	Bookmark *Bookmark `json:"bookmark,omitempty"`
}

// Bookmark lists the records that a waiting run needs in order to go on, and sums up the rest.
type Bookmark struct {
	Keys []string  `json:"keys"`
	Rest StepTally `json:"rest"`
}

// StepTally counts records, and the bytes of their outputs.
type StepTally struct {
	Records int `json:"records"`
	Bytes   int `json:"bytes"`
}

// Yield is what a statement that succeeded leaves.
type Yield struct {
	Rows   int64       `json:"rows"`
	Result *ResultData `json:"result,omitempty"`
	// Finding is what the run's alert, if it has one, saw in the rows.
	Finding *Finding `json:"finding,omitempty"`
	// Reason is a remark on the success.
	Reason string `json:"reason,omitempty"`
}

// Interpreter runs workflows.
type Interpreter interface {
	// Advance takes a run as far as it can go now, passing over the steps that have finished.
	// When ctx ends, it stops the steps that are under way before it returns.
	Advance(ctx context.Context, run *Run, host StepHost) Progress
	// LostWrite looks among the steps of a dead node's run for one that may have taken effect and must not be repeated.
	// If there is one, it returns the failure and the last records that the run ends with. It runs and writes nothing.
	LostWrite(ctx context.Context, run *Run) (*Failure, []Step, error)
}

// Progress is where a workflow stands. It has succeeded if it has neither a Failure nor a ResumeAt.
type Progress struct {
	// Failure is Uncertain only if a step that must not be repeated may have taken effect. The run then ends UNKNOWN.
	Failure *Failure
	// ResumeAt is when to go on, if every branch is waiting.
	ResumeAt time.Time
	Yield    Yield
}

// StepHost is what the dispatcher does for a workflow. Its methods are safe for concurrent use.
type StepHost interface {
	// Record returns once the steps are durable under a claim that is still good. It does so even after the
	// attempt was told to stop. If it fails, which is as Interrupted, nothing more may be started.
	Record(steps ...Step) *Failure
	// Room is how many more bytes of results the tenant could store when the run was claimed.
	Room() int64
	// Query runs a statement within its source's concurrency. If the source stays full,
	// nothing is sent and the failure has CodeSourceBusy: the step should wait a little, as a wait step does.
	// The rows go to the observer and, if isResult is set, to the execution's result and alert too.
	Query(ctx context.Context, source SourceName, query Query, observer Observer, isResult bool) (Yield, *Failure)
}

// CodeSourceBusy never ends an attempt.
const CodeSourceBusy = "SOURCE_BUSY"
