package compose

import (
	"time"

	"qsched/service/schedule"
)

var refunds = schedule.Alert{When: schedule.WhenThreshold, Column: "refund_rate", Operator: ">", Value: "0.05", Numeric: true, RepeatAfterSeconds: 86400}

func raise(event schedule.Event, rows int64, facts schedule.AlertFacts) func(*notice) {
	return func(n *notice) {
		succeed(n, event)
		facts.Since = nineInBerlin.AddDate(0, 0, -2)
		n.Execution.RowCount, n.Alert = rows, &facts
	}
}

func miss(status schedule.ExecutionStatus, slots int) func(*notice) {
	return func(n *notice) {
		n.Late = &schedule.LateFacts{ExecutionID: n.Execution.ID, Status: status, ScheduledAt: nineInBerlin, Deadline: nineInBerlin.Add(90 * time.Minute), Slots: slots}
		n.Event, n.Execution = schedule.EventLate, nil
	}
}

var alertCases = []mailCase{
	{
		name: "alert-rows", change: raise(schedule.EventAlert, 2, schedule.AlertFacts{Alert: schedule.Alert{When: schedule.WhenRows}}),
		result:  resultOf(2, "#order_id|problem", "88213|Paid twice", "88407|No shipping address"),
		subject: "Daily Revenue Report alert: 2 rows found", has: []string{"Paid twice", "and not before"}, lacks: []string{"Since"},
	},
	{
		name: "alert-no-rows", change: raise(schedule.EventAlert, 0, schedule.AlertFacts{Alert: schedule.Alert{When: schedule.WhenNoRows, RepeatAfterSeconds: 7200}}),
		result:  resultOf(0, "day|region|orders"),
		subject: "Daily Revenue Report alert: no rows found", has: []string{"reminded after 2 hours"},
	},
	{
		name: "alert-changed", change: raise(schedule.EventAlert, 12840, schedule.AlertFacts{Alert: schedule.Alert{When: schedule.WhenChanged}}),
		result:  revenue(Attachment{}),
		subject: "Daily Revenue Report alert: the result changed", has: []string{"each further change"}, lacks: []string{"clears"},
	},
	{
		name: "alert-threshold", change: raise(schedule.EventAlert, 12840, schedule.AlertFacts{Alert: refunds, Matches: 3, Example: "0.064"}),
		result:  revenue(Attachment{}),
		subject: "Daily Revenue Report alert: refund_rate > 0.05", has: []string{"holds in 3 of 12,840 rows", "value is 0.064.", "after 1 day"},
	},
	{
		name: "alert-repeat", change: raise(schedule.EventAlert, 1, schedule.AlertFacts{
			Alert: schedule.Alert{When: schedule.WhenThreshold, Column: "state", Operator: "!=", Value: "ok", RepeatAfterSeconds: 86400}, Matches: 1, Example: "stale", Repeat: true,
		}),
		subject: "Daily Revenue Report alert still holds: state != “ok”", has: []string{"“stale”", "Sat 27 Feb 2027, 09:00 CET"},
	},
	{
		name: "alert-cleared", change: raise(schedule.EventAlertCleared, 12840, schedule.AlertFacts{Alert: refunds}),
		subject: "Daily Revenue Report: alert cleared", has: []string{"refund_rate > 0.05 no longer holds", "Sat 27 Feb 2027"},
	},
	{
		name: "late", change: miss(schedule.Running, 1), subject: "Daily Revenue Report missed its deadline",
		has: []string{"90 minutes after it was due", "still running", "10:30 CET", "may still succeed", executionURL}, lacks: []string{"later run"},
	},
	{
		name: "late-several", change: miss(schedule.Failed, 3), subject: "Daily Revenue Report missed its deadline",
		has: []string{"It had failed.", "2 later runs missed"}, lacks: []string{"may still"},
	},
}
