package compose

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// These types are the public shape of a JSON webhook. They repeat the notice's, so that those are free to change.

var eventTypes = map[schedule.Event]string{
	schedule.EventFailed:        "execution.failed",
	schedule.EventUnknown:       "execution.unknown",
	schedule.EventSucceeded:     "execution.succeeded",
	schedule.EventRecovered:     "execution.recovered",
	schedule.EventSkipped:       "execution.skipped",
	schedule.EventLate:          "execution.late",
	schedule.EventDisabled:      "schedule.disabled",
	schedule.EventSourceDown:    "source.down",
	schedule.EventBackfillEnded: "backfill.ended",
	schedule.EventAlert:         "alert.triggered",
	schedule.EventAlertCleared:  "alert.cleared",
}

type payload struct {
	Type      string      `json:"type"`
	Timestamp time.Time   `json:"timestamp"`
	Data      payloadData `json:"data"`
}

type payloadData struct {
	TenantID  schedule.TenantID `json:"tenantId"`
	Title     string            `json:"title"`
	Summary   string            `json:"summary"`
	Schedule  scheduleData      `json:"schedule"`
	Execution *executionData    `json:"execution,omitempty"`
	Alert     *alertData        `json:"alert,omitempty"`
	Late      *lateData         `json:"late,omitempty"`
	Backfill  *backfillData     `json:"backfill,omitempty"`
	Result    *resultData       `json:"result,omitempty"`
	// ResultGone stands in for a result that expired or was deleted before the delivery.
	ResultGone bool `json:"resultGone,omitempty"`
}

type scheduleData struct {
	ID                  uuid.UUID       `json:"id"`
	Name                string          `json:"name"`
	URL                 string          `json:"url"`
	Timezone            string          `json:"timezone"`
	Source              string          `json:"source,omitempty"`
	Workflow            string          `json:"workflow,omitempty"`
	Status              schedule.Status `json:"status"`
	StatusReason        string          `json:"statusReason,omitempty"`
	NextScheduledAt     time.Time       `json:"nextScheduledAt,omitzero"`
	ConsecutiveFailures int             `json:"consecutiveFailures"`
}

type executionData struct {
	ID             uuid.UUID                `json:"id"`
	URL            string                   `json:"url"`
	Status         schedule.ExecutionStatus `json:"status"`
	Trigger        schedule.Trigger         `json:"trigger"`
	Reason         string                   `json:"reason,omitempty"`
	ScheduledAt    time.Time                `json:"scheduledAt"`
	SkippedThrough time.Time                `json:"skippedThrough,omitzero"`
	StartedAt      time.Time                `json:"startedAt,omitzero"`
	FinishedAt     time.Time                `json:"finishedAt,omitzero"`
	AttemptCount   int                      `json:"attemptCount"`
	RowCount       int64                    `json:"rowCount"`
	Error          *errorData               `json:"error,omitempty"`
}

type errorData struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
}

type alertData struct {
	When   schedule.AlertKind `json:"when"`
	Since  time.Time          `json:"since"`
	Repeat bool               `json:"repeat"`
	*thresholdData
}

type thresholdData struct {
	Column   string              `json:"column"`
	Operator schedule.Comparison `json:"operator"`
	Value    string              `json:"value"`
	Matches  int64               `json:"matches"`
	Example  string              `json:"example,omitempty"`
}

type lateData struct {
	ExecutionID uuid.UUID                `json:"executionId"`
	URL         string                   `json:"url"`
	Status      schedule.ExecutionStatus `json:"status"`
	ScheduledAt time.Time                `json:"scheduledAt"`
	Deadline    time.Time                `json:"deadline"`
	Slots       int                      `json:"slots"`
}

type backfillData struct {
	ID        uuid.UUID `json:"id"`
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	Succeeded int       `json:"succeeded"`
	Failed    int       `json:"failed"`
	Cancelled int       `json:"cancelled"`
}

type resultData struct {
	Columns      []schedule.Column `json:"columns"`
	Rows         []json.RawMessage `json:"rows"`
	RowCount     int64             `json:"rowCount"`
	URL          string            `json:"url,omitempty"`
	URLExpiresAt time.Time         `json:"urlExpiresAt,omitzero"`
}

// JSON is the body of a webhook that a program reads, for a notice made at the given time. The result may be nil.
func JSON(notice schedule.Notice, result *Result, publicURL string, at time.Time) ([]byte, error) {
	story := newStory(notice, result, publicURL)
	words := story.event()
	data := payloadData{
		TenantID: notice.Tenant, Title: words.Headline, Summary: words.Summary,
		Schedule: scheduleData{
			ID: notice.ScheduleID, Name: notice.ScheduleName, URL: story.scheduleURL(), Timezone: notice.Timezone, Source: notice.Source, Workflow: notice.Workflow,
			Status: notice.ScheduleStatus, StatusReason: notice.StatusReason,
			NextScheduledAt: notice.NextScheduledAt.UTC(), ConsecutiveFailures: notice.ConsecutiveFailures,
		},
		Execution: newExecutionData(notice.Execution, story.executionURL()), Alert: newAlertData(notice.Alert),
		Result: newResultData(result), ResultGone: result != nil && result.Gone,
	}
	if l := notice.Late; l != nil {
		data.Late = &lateData{ExecutionID: l.ExecutionID, URL: story.executionURL(), Status: l.Status, ScheduledAt: l.ScheduledAt.UTC(), Deadline: l.Deadline.UTC(), Slots: l.Slots}
	}
	if b := notice.Backfill; b != nil {
		data.Backfill = &backfillData{ID: b.ID, From: b.From.UTC(), To: b.To.UTC(), Succeeded: b.Succeeded, Failed: b.Failed, Cancelled: b.Cancelled}
	}
	return json.Marshal(payload{Type: cmp.Or(eventTypes[notice.Event], strings.ToLower(string(notice.Event))), Timestamp: at.UTC(), Data: data})
}

func newExecutionData(run *schedule.ExecutionFacts, url string) *executionData {
	if run == nil {
		return nil
	}
	data := &executionData{
		ID: run.ID, URL: url, Status: run.Status, Trigger: run.Trigger, Reason: run.Reason,
		ScheduledAt: run.ScheduledAt.UTC(), SkippedThrough: run.SkippedThrough.UTC(),
		StartedAt: run.StartedAt.UTC(), FinishedAt: run.FinishedAt.UTC(), AttemptCount: run.Attempts, RowCount: run.RowCount,
	}
	if e := run.Error; e != nil {
		data.Error = &errorData{Code: e.Code, Message: e.Message, Line: e.Line, Column: e.Column}
	}
	return data
}

func newAlertData(a *schedule.AlertFacts) *alertData {
	if a == nil {
		return nil
	}
	data := &alertData{When: a.When, Since: a.Since.UTC(), Repeat: a.Repeat}
	if a.When == schedule.WhenThreshold {
		data.thresholdData = &thresholdData{Column: a.Column, Operator: a.Operator, Value: a.Value, Matches: a.Matches, Example: a.Example}
	}
	return data
}

func newResultData(r *Result) *resultData {
	if r == nil || r.Gone {
		return nil
	}
	rows := append([]json.RawMessage{}, r.Rows...) // never null
	return &resultData{Columns: r.Columns, Rows: rows, RowCount: r.RowCount, URL: r.Link, URLExpiresAt: r.LinkExpires.UTC()}
}
