package schedule

// SetStore remembers what each named import made.
type SetStore interface{}
