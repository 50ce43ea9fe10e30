package scheduling

import (
	"encoding/json"
	"maps"

	"qsched/service/input"
)

// ImportReport says what an import did or, in a dry run, would do.
type ImportReport struct {
	DryRun    bool `json:"dryRun"`
	Created   int  `json:"created"`
	Updated   int  `json:"updated"`
	Deleted   int  `json:"deleted"`
	Unchanged int  `json:"unchanged"`
	// OutsideSet counts the listed things that the named set did not make, and so will never prune.
	OutsideSet int             `json:"outsideSet,omitempty"`
	Changes    []*ImportChange `json:"changes"`
}

// ImportAction is what an import does to one thing.
type ImportAction string

// The import actions.
const (
	ImportCreates ImportAction = "CREATE"
	ImportUpdates ImportAction = "UPDATE"
	ImportDeletes ImportAction = "DELETE"
)

// ImportChange is one thing that an import changes.
type ImportChange struct {
	Action ImportAction `json:"action"`
	// Kind is schedule, saved query, workflow or calendar.
	Kind   string        `json:"kind"`
	Name   string        `json:"name"`
	Fields []FieldChange `json:"fields,omitempty"`
	// Note tells of what Fields cannot show.
	Note string `json:"note,omitempty"`
	// Webhooks holds those whose signing secrets were generated, which are shown only this once.
	Webhooks []WebhookDraft `json:"webhooks,omitempty"`
}

// FieldChange lacks From or To where the field is at its default.
type FieldChange struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty"`
}

func (r *ImportReport) add(action ImportAction, kind, name string) *ImportChange {
	switch action {
	case ImportCreates:
		r.Created++
	case ImportUpdates:
		r.Updated++
	case ImportDeletes:
		r.Deleted++
	}
	change := &ImportChange{Action: action, Kind: kind, Name: name}
	r.Changes = append(r.Changes, change)
	return change
}

// compare fills in the fields in which two JSON objects differ.
func (c *ImportChange) compare(older, newer []byte) {
	was, is := maps.Collect(input.Members(older)), maps.Collect(input.Members(newer))
	for _, name := range changedFields(older, newer) {
		c.Fields = append(c.Fields, FieldChange{Field: name, From: was[name], To: is[name]})
	}
}

// secretChanges is the note on a change that no field shows.
const secretChanges = "a secret changes"
