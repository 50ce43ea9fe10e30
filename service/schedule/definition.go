package schedule

import (
	"math"
	"time"

	"github.com/google/uuid"
)

// Definition is all that a person says about a schedule. Each edit stores a new one, as JSON, under
// the next revision number. Stored definitions never change and are shared, so do not modify one.
type Definition struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Owner       User   `json:"owner"`

	Statement Statement    `json:"statement"`
	Timing    Timing       `json:"timing"`
	Policy    Policy       `json:"policy"`
	Results   ResultPolicy `json:"results"`
	Notify    NotifyPolicy `json:"notify"`

	// Derived names the fields whose values were worked out from others, and follow them in a patch.
	Derived []string `json:"derived,omitempty"`
	// Defect says why the stored definition could not be read.
	Defect string `json:"-"`
}

// Revision is one version of a schedule's definition.
type Revision struct {
	*Definition
	Schedule  uuid.UUID
	Tenant    TenantID
	Number    int
	ChangedBy UserID
	ChangedAt time.Time
}

// Statement is what runs, and where.
type Statement struct {
	SQL string `json:"sql"`
	// SavedQuery names the saved query that SQL and Defaults were copied from, if any.
	SavedQuery uuid.UUID        `json:"savedQuery,omitzero"`
	Defaults   map[string]Value `json:"defaults,omitempty"`

	// Workflow, if set, runs in place of SQL. Engine is then Workflows.
	Workflow *WorkflowRef `json:"workflow,omitempty"`
	// WorkflowChoice is how its version was chosen, and so which later ones take its place.
	WorkflowChoice WorkflowChoice `json:"workflowChoice,omitzero"`

	Engine EngineType `json:"engine"`
	// DataSource is empty for the engine's default source.
	DataSource string           `json:"dataSource,omitempty"`
	Session    Session          `json:"session,omitzero"`
	Parameters map[string]Value `json:"parameters,omitempty"`
	// Names lists the {{names}} that SQL uses.
	Names      []string `json:"names,omitempty"`
	Access     Access   `json:"access"`
	Idempotent bool     `json:"idempotent,omitempty"`
}

// Source names the source that the statement runs on.
func (s Statement) Source() SourceName {
	if s.DataSource != "" {
		return SourceName(s.DataSource)
	}
	return DefaultSource(s.Engine)
}

// Repeatable reports whether it is harmless to send the statement again after losing its outcome.
func (s Statement) Repeatable() bool { return s.Access == Read || s.Idempotent }

// CatchUp says which slots run when several are overdue.
type CatchUp string

// The catch-up rules.
const (
	CatchUpLatest CatchUp = "LATEST"
	CatchUpAll    CatchUp = "ALL"
	CatchUpNone   CatchUp = "NONE"
)

// Overlap says what becomes of a slot that arrives while a run is unfinished.
type Overlap string

// The overlap rules.
const (
	OverlapSkip    Overlap = "SKIP"
	OverlapQueue   Overlap = "QUEUE"
	OverlapAllow   Overlap = "ALLOW"
	OverlapReplace Overlap = "REPLACE"
)

// Policy says how runs take turns, and what follows a failure.
type Policy struct {
	CatchUp              CatchUp `json:"catchUp"`
	Overlap              Overlap `json:"overlap"`
	Priority             int     `json:"priority"`
	TimeoutSeconds       int     `json:"timeoutSeconds"`
	MaxRetries           int     `json:"maxRetries"`
	RetryDelaySeconds    int     `json:"retryDelaySeconds"`
	RetryBackoff         float64 `json:"retryBackoff"`
	DisableAfterFailures int     `json:"disableAfterFailures"`
}

// The range of a schedule's priority.
const (
	FirstPriority = 1
	LastPriority  = 10
)

// MaxRetryDelay caps the growth of a retry's delay.
const MaxRetryDelay = 7 * 24 * time.Hour

// Timeout is how long one attempt may take.
func (p Policy) Timeout() time.Duration { return time.Duration(p.TimeoutSeconds) * time.Second }

// retryDelay is the wait after the given failed attempt, from 1.
func (p Policy) retryDelay(failed int) time.Duration {
	seconds := float64(p.RetryDelaySeconds) * math.Pow(p.RetryBackoff, float64(failed-1))
	return time.Duration(min(seconds, MaxRetryDelay.Seconds()) * float64(time.Second))
}

// Visibility says who may read results, besides admins.
type Visibility string

// The visibilities.
const (
	VisibleToOwner  Visibility = "OWNER"
	VisibleToTenant Visibility = "TENANT"
)

// ResultPolicy says whether results are kept, how long, and for whom.
type ResultPolicy struct {
	Store         bool       `json:"store"`
	RetentionDays int        `json:"retentionDays"`
	Visibility    Visibility `json:"visibility"`
}

// NotifyPolicy says who is told of what.
type NotifyPolicy struct {
	OnSuccess     bool     `json:"onSuccess,omitempty"`
	OnFailure     bool     `json:"onFailure,omitempty"`
	Emails        []string `json:"emails,omitempty"`
	FailureEmails []string `json:"failureEmails,omitempty"`
	// Webhooks are told all that any of the addresses would be.
	Webhooks        []Webhook  `json:"webhooks,omitempty"`
	Attach          Attachment `json:"attach,omitempty"`
	Alert           *Alert     `json:"alert,omitempty"`
	DeadlineSeconds int        `json:"deadlineSeconds,omitempty"`
}

// Attachment is the form in which a result goes with its mail.
type Attachment string

// The forms of attachment.
const (
	AttachCSV  Attachment = "CSV"
	AttachXLSX Attachment = "XLSX"
)

// WebhookFormat is the shape of a webhook's body.
type WebhookFormat string

// The webhook formats.
const (
	WebhookJSON  WebhookFormat = "JSON"
	WebhookSlack WebhookFormat = "SLACK"
)

// Webhook is a URL that is told of events. The URL is a secret, as it often holds a token.
type Webhook struct {
	Format       WebhookFormat `json:"format"`
	ShownURL     string        `json:"shownUrl"`
	SealedURL    string        `json:"sealedUrl"`
	SealedSecret string        `json:"sealedSecret"`
}
