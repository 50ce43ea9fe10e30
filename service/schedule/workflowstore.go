package schedule

// WorkflowStore holds workflows, and the steps of their runs.
type WorkflowStore interface{}
