package schedule

import (
	"time"

	"github.com/google/uuid"
)

// SavedQuery is one revision of a statement that several schedules can run. It is stored as JSON.
// Each schedule keeps a copy in its own definition, so an edit gives every one of them a new revision.
type SavedQuery struct {
	ID          uuid.UUID `json:"id"`
	Tenant      TenantID  `json:"tenant"`
	Revision    int       `json:"revision"`
	Name        string    `json:"name"`
	Description string    `json:"description,omitempty"`
	Owner       UserID    `json:"owner"`

	SQL    string     `json:"sql"`
	Engine EngineType `json:"engine"`
	// Parameters gives the types and defaults of {{names}}.
	Parameters map[string]Value `json:"parameters,omitempty"`

	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	UpdatedBy UserID    `json:"updatedBy"`
}
