package console

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// The fields of the editor that go to the use cases as they are typed.
var (
	timingFields   = []string{"scheduleType", "cronExpression", "cronDialect", "startTime", "endTime", "timezone", "calendar", "maxRuns", "jitterSeconds"}
	scheduleFields = []string{
		"name", "description", "owner", "paused", "workflowName", "workflowVersion", "workflowLabel", "access", "idempotent",
		"catchUp", "overlap", "priority", "timeoutSeconds", "maxRetries", "retryDelaySeconds", "retryBackoff", "disableAfterFailures",
		"storeResults", "resultRetentionDays", "resultVisibility",
		"notifyOnSuccess", "notifyOnFailure", "notificationEmails", "failureEmails", "attachResult", "deadlineSeconds",
	}
	alertFields = []string{"alert.when", "alert.column", "alert.operator", "alert.value", "alert.repeatAfterSeconds"}
)

// One menu, "source", offers both the default engines and the tenant's data sources.
const (
	enginePrefix = "engine:"
	sourcePrefix = "source:"
)

func scheduleValues(view scheduling.ScheduleView) values {
	v := valuesOf(struct {
		scheduling.Draft
		Revision int `json:"revision"`
	}{view.Draft, view.Revision})
	v.addParameters(view.Parameters)
	for _, name := range slices.Sorted(maps.Keys(view.SessionProperties)) {
		v.addRow("sessionProperties", "name", name, "value", string(view.SessionProperties[name]))
	}
	for _, webhook := range view.Webhooks {
		v.addRow("webhooks", "url", webhook.URL, "format", webhook.Format)
	}
	v.addTiming(view.TimingDraft)
	delete(v, "engineType") // it is part of the source
	switch {
	case view.WorkflowName != "":
		v.set("runs", "workflow")
	case view.SavedQueryID != "":
		v.set("runs", "saved")
	}
	if view.DataSource != "" {
		v.set("source", sourcePrefix+view.DataSource)
	} else if view.WorkflowName == "" {
		v.set("source", enginePrefix+view.EngineType)
	}
	return v
}

// statement returns what runs and where, which is all that a test needs.
func (v values) statement(bad *schedule.FieldErrors) object {
	body := v.object("queryText", "savedQueryId", "engineType", "catalog", "schema", "timezone")
	if engine, ok := strings.CutPrefix(v.get("source"), enginePrefix); ok {
		body["engineType"] = schedule.JSON(engine)
	} else if name, ok := strings.CutPrefix(v.get("source"), sourcePrefix); ok {
		body["dataSource"] = schedule.JSON(name)
	}
	body.nest("parameters", v.parameters(bad))
	body.nest("sessionProperties", v.namedRows(bad, "sessionProperties", func(_ int, value string) json.RawMessage { return schedule.JSON(value) }))
	return body
}

func (v values) schedule(bad *schedule.FieldErrors) object {
	body := v.statement(bad)
	maps.Copy(body, v.object(scheduleFields...))
	maps.Copy(body, v.timing())
	body.nest("alert", v.object(alertFields...))
	var webhooks []scheduling.WebhookDraft
	for row, url := range v["webhooks[].url"] {
		if strings.TrimSpace(url) != "" {
			webhooks = append(webhooks, scheduling.WebhookDraft{URL: url, Format: v.at("webhooks[].format", row)})
		}
	}
	if webhooks != nil {
		body["webhooks"] = schedule.JSON(webhooks)
	}
	return body
}

// sentAlong lists the fields that a change of another would drop, or give another meaning than the form shows.
var sentAlong = map[string][]string{
	"timezone":        {"startTime", "endTime"},
	"workflowName":    {"workflowVersion", "workflowLabel"},
	"workflowVersion": {"workflowLabel"},
	"workflowLabel":   {"workflowVersion"},
}

// schedulePatch holds only what was changed, so that it leaves alone what the editor does not show, and what others changed meanwhile.
func schedulePatch(was, now object) object {
	patch := now.patchFrom(was)
	for name, followers := range sentAlong {
		for _, follower := range followers {
			if patch[name] != nil && now[follower] != nil {
				patch[follower] = now[follower]
			}
		}
	}
	if membersOf(patch["alert"])["when"] != nil { // another kind of alert keeps nothing of the old one
		patch["alert"] = now["alert"]
	}
	return patch
}
