package scheduling

import "time"

// UnmarshalJSON implements [json.Unmarshaler], so that a client can read replies back into the views.
func (t *Time) UnmarshalJSON(text []byte) error { return (*time.Time)(t).UnmarshalJSON(text) }
