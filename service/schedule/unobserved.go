package schedule

// Unobserved is the [Observer] of a statement whose start and rows matter to nobody.
var Unobserved Observer = unobserved{}

type unobserved struct{}

func (unobserved) Sending() *Failure         { return nil }
func (unobserved) Identified(string)         {}
func (unobserved) Columns([]Column) *Failure { return nil }
func (unobserved) Row([]byte) *Failure       { return nil }
