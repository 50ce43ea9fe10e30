package schedule

// OverviewStore sums up a tenant's schedules and runs.
type OverviewStore interface{}
