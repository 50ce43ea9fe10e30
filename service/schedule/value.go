package schedule

// ValueType is the SQL type that a value has on the engine.
type ValueType string

// The types, each with the form of its text.
const (
	StringValue    ValueType = "STRING"
	IntegerValue   ValueType = "INTEGER"   // fits 64 bits: -12
	DecimalValue   ValueType = "DECIMAL"   // at most 38 digits, no exponent: -12.50
	DoubleValue    ValueType = "DOUBLE"    // finite, as strconv writes it: 1.5e+30
	BooleanValue   ValueType = "BOOLEAN"   // true or false
	DateValue      ValueType = "DATE"      // 2027-03-01
	TimestampValue ValueType = "TIMESTAMP" // an instant, to the microsecond, in RFC 3339; seen in the query's zone
)

// Value is what a {{name}} stands for. It reaches the engine as a typed argument.
type Value struct {
	Type ValueType `json:"type"`
	Text string    `json:"text"`
	Null bool      `json:"null,omitempty"`
	// Unset marks a saved query's parameter that has a type but no default. It never reaches an engine.
	Unset bool `json:"unset,omitempty"`
}

// ValueTypes lists every type.
var ValueTypes = []ValueType{StringValue, IntegerValue, DecimalValue, DoubleValue, BooleanValue, DateValue, TimestampValue}
