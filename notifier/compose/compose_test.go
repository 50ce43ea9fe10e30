package compose

import (
	"flag"
	"html"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

var previews = flag.String("previews", "", "a directory in which to save each kind of mail, to look at")

const (
	publicURL    = "https://qsched.example.com"
	scheduleID   = "7d9f3c1e-52a4-4b0e-9c67-0f1e2d3c4b5a"
	executionID  = "0195a3b2-8c40-7e11-a2f3-6b7c8d9e0f12"
	scheduleURL  = publicURL + "/schedules/" + scheduleID
	backfillURL  = publicURL + "/backfills/" + executionID
	executionURL = publicURL + "/executions/" + executionID
)

// nineInBerlin is Monday 1 March 2027, 09:00 there.
var nineInBerlin = time.Date(2027, 3, 1, 8, 0, 0, 0, time.UTC)

type notice = schedule.Notice

// failure is the notice that each case changes.
func failure() notice {
	return notice{
		Event: schedule.EventFailed, Tenant: "acme", ScheduleID: uuid.MustParse(scheduleID), ScheduleName: "Daily Revenue Report",
		Timezone: "Europe/Berlin", Source: "warehouse", ScheduleStatus: schedule.Active, NextScheduledAt: nineInBerlin.AddDate(0, 0, 1),
		ConsecutiveFailures: 2, DisableAfterFailures: 5,
		Execution: &schedule.ExecutionFacts{
			ID: uuid.MustParse(executionID), Status: schedule.Failed, Trigger: schedule.BySchedule, Attempts: 1,
			ScheduledAt: nineInBerlin, StartedAt: nineInBerlin, FinishedAt: nineInBerlin.Add(83 * time.Second),
			Error: &schedule.Failure{Code: "COLUMN_NOT_FOUND", Message: "Column 'totl_price' cannot be resolved", Line: 3, Column: 14},
		},
	}
}

func succeed(n *notice, event schedule.Event) {
	n.Event, n.ConsecutiveFailures = event, 0
	n.Execution.Status, n.Execution.Error, n.Execution.RowCount = schedule.Success, nil, 12840
	n.Execution.ResultExpiresAt = nineInBerlin.AddDate(0, 0, 30)
}

func report(n *notice) { succeed(n, schedule.EventSucceeded) }

func disable(n *notice, failures int) {
	n.Event, n.ScheduleStatus, n.NextScheduledAt = schedule.EventDisabled, schedule.Disabled, time.Time{}
	n.ConsecutiveFailures, n.DisableAfterFailures = failures, failures
}

func loseReply(n *notice) {
	n.Execution.Status = schedule.Unknown
	n.Execution.Error = &schedule.Failure{Code: schedule.CodeConnectionLost, Message: "the connection closed before the engine answered"}
}

type mailCase struct {
	name       string
	change     func(*notice)
	result     *Result
	subject    string
	has, lacks []string
}

var eventCases = []mailCase{
	{
		name: "failed", change: func(n *notice) { n.Execution.Reason = "it was not retried, as this error cannot pass" },
		subject: "Daily Revenue Report failed",
		has: []string{
			"COLUMN_NOT_FOUND at line 3, column 14", "Column 'totl_price' cannot be resolved", "It was not retried, as this error cannot pass.",
			"Mon 1 Mar 2027, 09:00 CET", "09:01:23 CET", "1m 23s", "next run is due Tue 2 Mar 2027, 09:00 CET", "After 3 more failures",
			executionURL, scheduleURL, "tenant “acme”", "retry it on the run's page",
		},
	},
	{
		name: "timeout", change: func(n *notice) {
			n.Execution.Status, n.Execution.Attempts, n.ConsecutiveFailures = schedule.TimedOut, 4, 4
			n.Execution.Error = &schedule.Failure{Code: schedule.CodeTimeout, Message: "the query ran for over 20 seconds"}
		},
		subject: "Daily Revenue Report failed: it timed out",
		has:     []string{"last of 4 attempts", "After 1 more failure in"}, lacks: []string{"at line"},
	},
	{
		name: "never-disabled", change: func(n *notice) { n.DisableAfterFailures = 0 },
		subject: "Daily Revenue Report failed", lacks: []string{"disabled"},
	},
	{
		name: "failed-while-paused", change: func(n *notice) {
			n.ScheduleStatus, n.NextScheduledAt, n.Execution.Trigger = schedule.Paused, time.Time{}, schedule.ByHand
		},
		subject: "Daily Revenue Report failed", has: []string{"is paused", "Trigger", "Run by hand"}, lacks: []string{"next run", "more failure"},
	},
	{
		name: "unknown", change: func(n *notice) { n.Event = schedule.EventUnknown; loseReply(n) },
		subject: "Daily Revenue Report: outcome unknown, please check",
		has:     []string{"Check the table", "retry the run"},
	},
	{
		name: "succeeded", change: report,
		subject: "Daily Revenue Report succeeded",
		has:     []string{"12,840"}, lacks: []string{"result is kept", "Download"},
	},
	{
		name: "recovered", change: func(n *notice) {
			succeed(n, schedule.EventRecovered)
			n.ScheduleStatus, n.NextScheduledAt = schedule.Completed, time.Time{}
		},
		subject: "Daily Revenue Report recovered", has: []string{"no more runs"}, lacks: []string{"result is kept"},
	},
	{
		name: "disabled", change: func(n *notice) { disable(n, 5) },
		subject: "Daily Revenue Report failed 5 times and was disabled",
		has:     []string{"COLUMN_NOT_FOUND", "enable it", scheduleURL}, lacks: []string{"next run", "retry"},
	},
	{
		name: "disabled-unknown", change: func(n *notice) { disable(n, 1); loseReply(n) },
		subject: "Daily Revenue Report failed once and was disabled", has: []string{"enable it", "Check the table"},
	},
	{
		name: "disabled-by-outage", change: func(n *notice) { disable(n, 5); n.Execution.Error.Code = schedule.CodeUnreachable },
		subject: "Daily Revenue Report failed 5 times and was disabled", has: []string{"comes back by itself", "enable it"},
	},
	{
		name: "disabled-spoiled", change: func(n *notice) {
			disable(n, 0)
			n.Execution, n.Timezone, n.StatusReason = nil, "Mars/Olympus", "the time zone Mars/Olympus is not known"
		},
		subject: "Daily Revenue Report was disabled",
		has:     []string{"The time zone Mars/Olympus is not known.", "enable it"}, lacks: []string{"/executions/", "UTC"},
	},
	{
		name: "skipped", change: func(n *notice) {
			n.Event = schedule.EventSkipped
			n.Execution = &schedule.ExecutionFacts{
				ID: n.Execution.ID, Status: schedule.Skipped, Reason: "the run before was still going",
				ScheduledAt: nineInBerlin, SkippedThrough: nineInBerlin.Add(2 * time.Hour),
			}
		},
		subject: "Daily Revenue Report skipped several runs",
		has:     []string{"The run before was still going.", "11:00 CET", "backfill that span"},
	},
	{
		name: "source-down", change: func(n *notice) {
			n.Event = schedule.EventSourceDown
			n.Execution.Error = &schedule.Failure{Code: schedule.CodeUnreachable, Message: "the connection was refused"}
		},
		subject: "Daily Revenue Report failed: its data source is down",
		has:     []string{"“warehouse”", "only notice", "come back by themselves"},
	},
	{
		name: "backfill", change: func(n *notice) {
			n.Event, n.Execution = schedule.EventBackfillEnded, nil
			n.Backfill = &schedule.BackfillFacts{ID: uuid.MustParse(executionID), From: nineInBerlin.AddDate(-3, 0, 0), To: nineInBerlin, Succeeded: 1093, Failed: 3}
		},
		subject: "Daily Revenue Report: backfill ended, 3 runs failed",
		has:     []string{"1,093 of 1,096 runs succeeded.", "backfill the same span", backfillURL}, lacks: []string{"Cancelled"},
	},
	{
		name: "workflow-unknown", change: func(n *notice) {
			n.Event, n.Source, n.Workflow = schedule.EventUnknown, "", "nightly-load"
			loseReply(n)
		},
		subject: "Daily Revenue Report: outcome unknown, please check",
		has:     []string{"Workflow", "nightly-load", "workflow's steps", "from its first step"}, lacks: []string{"Source", "statement", "Check the table", "rows twice"},
	},
	{
		name: "workflow-without-result", change: func(n *notice) {
			report(n)
			n.Source, n.Workflow, n.Execution.RowCount, n.Execution.ResultExpiresAt = "", "probe", 0, time.Time{}
		},
		subject: "Daily Revenue Report succeeded", has: []string{"probe"}, lacks: []string{"Source", "Rows"},
	},
	{
		name: "newer-event", change: func(n *notice) { n.Event = "DEADLINE_MISSED" },
		subject: "Daily Revenue Report: deadline missed",
	},
	{
		name: "awkward-text", change: func(n *notice) {
			n.ScheduleName = "売上 <b>Größe</b>\r\nBcc: x@example.com\u202e\x00"
			n.Execution.Error.Message = "<script>alert(1)</script> {{.Subject}} \xff\n" + strings.Repeat("é", 1<<20)
		},
		subject: "売上 <b>Größe</b> Bcc: x@example.com failed",
		has:     []string{"<script>alert(1)</script> {{.Subject}}", "Cut short"},
	},
	{
		name: "stack-trace", change: func(n *notice) { n.Execution.Error.Message = strings.Repeat("\tat frame\r\n", 100) + "deepest" },
		subject: "Daily Revenue Report failed", has: []string{"Cut short"}, lacks: []string{"deepest", "\r"},
	},
}

func TestMail(t *testing.T) {
	for _, c := range slices.Concat(eventCases, alertCases, resultCases) {
		t.Run(c.name, func(t *testing.T) {
			n := failure()
			c.change(&n)
			mail, err := Mail(n, c.result, publicURL)
			if err != nil {
				t.Fatal(err)
			}
			savePreview(t, c.name, mail)
			if mail.Subject != c.subject {
				t.Errorf("subject %q, want %q", mail.Subject, c.subject)
			}
			for _, tag := range []string{"<script", "<b>", "<img"} {
				if strings.Contains(mail.HTML, tag) {
					t.Errorf("the HTML holds %s", tag)
				}
			}
			if links := strings.Count(mail.HTML, "<a "); links == 0 || links != strings.Count(mail.HTML, `<a href="`+publicURL+"/") {
				t.Error("the HTML should hold links, and only to qsched")
			}
			checkSlack(t, n, c.result)
			for _, body := range []string{mail.Text, html.UnescapeString(mail.HTML)} {
				checkBody(t, body, append(c.has, c.subject), append(c.lacks, "Jan 0001", "%!", "/v1/"))
			}
		})
	}
}

func checkBody(t *testing.T, body string, has, lacks []string) {
	t.Helper()
	if len(body) > 20_000 || !utf8.ValidString(body) {
		t.Fatalf("the body is %d bytes, or is not UTF-8", len(body))
	}
	for _, text := range has {
		if !strings.Contains(body, text) {
			t.Errorf("%q is missing from:\n%s", text, body)
		}
	}
	for _, text := range lacks {
		if strings.Contains(body, text) {
			t.Errorf("%q should not be in:\n%s", text, body)
		}
	}
}

func savePreview(t *testing.T, name string, mail Content) {
	if *previews == "" {
		return
	}
	for extension, body := range map[string]string{".txt": mail.Text, ".html": mail.HTML} {
		if err := os.WriteFile(filepath.Join(*previews, name+extension), []byte(body), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
