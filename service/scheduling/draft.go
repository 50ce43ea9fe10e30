package scheduling

import (
	"encoding/json"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
)

// Draft is a schedule as people write it, and as they read it back.
type Draft struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Owner       string `json:"owner,omitempty"`
	Paused      *bool  `json:"paused,omitempty"`
	StatementDraft
	WorkflowChoiceDraft
	Access     string `json:"access,omitempty"`
	Idempotent *bool  `json:"idempotent,omitempty"`
	TimingDraft

	CatchUp              string   `json:"catchUp,omitempty"`
	Overlap              string   `json:"overlap,omitempty"`
	Priority             *int     `json:"priority,omitempty"`
	TimeoutSeconds       *int     `json:"timeoutSeconds,omitempty"`
	MaxRetries           *int     `json:"maxRetries,omitempty"`
	RetryDelaySeconds    *int     `json:"retryDelaySeconds,omitempty"`
	RetryBackoff         *float64 `json:"retryBackoff,omitempty"`
	DisableAfterFailures *int     `json:"disableAfterFailures,omitempty"`

	StoreResults        *bool  `json:"storeResults,omitempty"`
	ResultRetentionDays *int   `json:"resultRetentionDays,omitempty"`
	ResultVisibility    string `json:"resultVisibility,omitempty"`

	NotifyOnSuccess    *bool          `json:"notifyOnSuccess,omitempty"`
	NotifyOnFailure    *bool          `json:"notifyOnFailure,omitempty"`
	NotificationEmails input.List     `json:"notificationEmails,omitempty"`
	FailureEmails      input.List     `json:"failureEmails,omitempty"`
	AttachResult       string         `json:"attachResult,omitempty"`
	Webhooks           []WebhookDraft `json:"webhooks,omitempty"`
	Alert              *AlertDraft    `json:"alert,omitempty"`
	DeadlineSeconds    *int           `json:"deadlineSeconds,omitempty"`
}

// StatementDraft says what runs, and where.
type StatementDraft struct {
	QueryText         string                  `json:"queryText,omitempty"`
	SavedQueryID      string                  `json:"savedQueryId,omitempty"`
	Parameters        Parameters              `json:"parameters,omitempty"`
	EngineType        string                  `json:"engineType,omitempty"`
	DataSource        string                  `json:"dataSource,omitempty"`
	Catalog           string                  `json:"catalog,omitempty"`
	Schema            string                  `json:"schema,omitempty"`
	SessionProperties map[string]input.Scalar `json:"sessionProperties,omitempty"`
}

// WorkflowChoiceDraft names a workflow to run in place of a statement. With no version or label, it means the newest version.
type WorkflowChoiceDraft struct {
	WorkflowName    string       `json:"workflowName,omitempty"`
	WorkflowVersion *int         `json:"workflowVersion,omitempty"`
	WorkflowLabel   input.Scalar `json:"workflowLabel,omitempty"`
}

// TimingDraft says when it runs.
type TimingDraft struct {
	ScheduleType    string `json:"scheduleType,omitempty"`
	CronExpression  string `json:"cronExpression,omitempty"`
	CronDialect     string `json:"cronDialect,omitempty"`
	IntervalSeconds *int64 `json:"intervalSeconds,omitempty"`
	IntervalMs      *int64 `json:"intervalMs,omitempty"`
	StartTime       string `json:"startTime,omitempty"`
	EndTime         string `json:"endTime,omitempty"`
	Timezone        string `json:"timezone,omitempty"`
	Calendar        string `json:"calendar,omitempty"`
	MaxRuns         *int64 `json:"maxRuns,omitempty"`
	JitterSeconds   *int   `json:"jitterSeconds,omitempty"`
}

// WebhookDraft is read back with its URL redacted, and with its secret only when that has just been generated.
type WebhookDraft struct {
	URL    string `json:"url"`
	Format string `json:"format,omitempty"`
	Secret string `json:"secret,omitempty"`
}

// Expand implements [input.Shorthand].
func (w *WebhookDraft) Expand(url string) { w.URL = url }

// AlertDraft is an alert.
type AlertDraft struct {
	When               string          `json:"when"`
	Column             string          `json:"column,omitempty"`
	Operator           string          `json:"operator,omitempty"`
	Value              json.RawMessage `json:"value,omitempty"`
	RepeatAfterSeconds *int            `json:"repeatAfterSeconds,omitempty"`
}

// draftOf spells a definition out in full, defaults included.
func draftOf(d *schedule.Definition) Draft {
	policy, notify := d.Policy, d.Notify
	draft := Draft{
		Name: d.Name, Description: d.Description, Owner: string(d.Owner.ID),
		StatementDraft: statementDraftOf(d.Statement), TimingDraft: timingDraftOf(d.Timing),
		Access: string(d.Statement.Access), Idempotent: new(d.Statement.Idempotent),

		CatchUp: string(policy.CatchUp), Overlap: string(policy.Overlap), Priority: &policy.Priority,
		TimeoutSeconds: &policy.TimeoutSeconds, MaxRetries: &policy.MaxRetries, RetryDelaySeconds: &policy.RetryDelaySeconds,
		RetryBackoff: &policy.RetryBackoff, DisableAfterFailures: &policy.DisableAfterFailures,

		StoreResults: new(d.Results.Store), ResultRetentionDays: new(d.Results.RetentionDays), ResultVisibility: string(d.Results.Visibility),

		NotifyOnSuccess: &notify.OnSuccess, NotifyOnFailure: &notify.OnFailure,
		NotificationEmails: input.ListOf(notify.Emails), FailureEmails: input.ListOf(notify.FailureEmails),
		AttachResult: string(notify.Attach), Alert: alertDraftOf(notify.Alert), DeadlineSeconds: optional(notify.DeadlineSeconds),
	}
	if ref, choice := d.Statement.Workflow, d.Statement.WorkflowChoice; ref != nil {
		draft.WorkflowChoiceDraft = WorkflowChoiceDraft{ref.Name, optional(choice.Version), input.Scalar(choice.Label)}
		draft.EngineType, draft.Access, draft.Idempotent = "", "", nil
	}
	for _, webhook := range notify.Webhooks {
		draft.Webhooks = append(draft.Webhooks, WebhookDraft{URL: webhook.ShownURL, Format: string(webhook.Format)})
	}
	return draft
}

func statementDraftOf(s schedule.Statement) StatementDraft {
	draft := StatementDraft{
		QueryText: s.SQL, Parameters: parametersOf(s.Parameters), EngineType: string(s.Engine), DataSource: s.DataSource,
		Catalog: s.Session.Catalog, Schema: s.Session.Schema, SessionProperties: map[string]input.Scalar{},
	}
	if s.SavedQuery != uuid.Nil {
		draft.QueryText, draft.SavedQueryID = "", s.SavedQuery.String()
	}
	for name, value := range s.Session.Properties {
		draft.SessionProperties[name] = input.Scalar(value)
	}
	return draft
}

func timingDraftOf(t schedule.Timing) TimingDraft {
	return TimingDraft{
		ScheduleType: string(t.Type), CronExpression: t.Cron, CronDialect: string(t.Dialect),
		IntervalSeconds: optional(t.IntervalSeconds), IntervalMs: optional(t.IntervalMs),
		StartTime: Time(t.Start).String(), EndTime: Time(t.End).String(), Timezone: t.Zone,
		Calendar: t.Calendar, MaxRuns: optional(t.MaxRuns), JitterSeconds: &t.JitterSeconds,
	}
}

func alertDraftOf(a *schedule.Alert) *AlertDraft {
	if a == nil {
		return nil
	}
	draft := &AlertDraft{When: string(a.When), Column: a.Column, Operator: string(a.Operator)}
	if a.When != schedule.WhenChanged {
		draft.RepeatAfterSeconds = new(a.RepeatAfterSeconds)
	}
	if a.Numeric {
		draft.Value = json.RawMessage(a.Value)
	} else if a.When == schedule.WhenThreshold {
		draft.Value = encode(a.Value)
	}
	return draft
}

// optional returns nil for a zero.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// encode is for this package's own types, which always have a JSON form.
func encode[T any](value T) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
