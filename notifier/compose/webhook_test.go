package compose

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"qsched/service/schedule"
)

var (
	slackEscapes = regexp.MustCompile(`&(amp|lt|gt);`)
	ownLinks     = strings.NewReplacer("<"+strings.ReplaceAll(resultLink, "&", "&amp;")+"|Download CSV>", "",
		"<"+executionURL+"|Open the run>", "", "<"+scheduleURL+"|Open the schedule>", "", "<"+backfillURL+"|Open the backfill>", "")
)

// checkSlack holds a message to Slack's documented rules, and returns all its text.
func checkSlack(t *testing.T, n notice, result *Result) string {
	t.Helper()
	body, err := Slack(n, result, publicURL)
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	check := func(text string, limit int) {
		all.WriteString(text + "\n")
		bare := slackEscapes.ReplaceAllString(ownLinks.Replace(text), "")
		if text == "" || slackLength(text) > limit || strings.ContainsAny(bare, "&<>") {
			t.Errorf("empty, over %d characters or not escaped: %q", limit, text)
		}
	}
	checkObject := func(object gjson.Result, limit int) {
		text := object.Get("text").Str
		check(text, limit)
		if object.Get("type").Str == "mrkdwn" && (!object.Get("verbatim").Bool() || strings.Count(text, "```")%2 != 0) {
			t.Errorf("not verbatim, or with an open fence: %s", object)
		}
	}
	check(gjson.GetBytes(body, "text").Str, 4000)
	for i, block := range gjson.GetBytes(body, "blocks").Array() {
		if text := block.Get("text"); text.Exists() {
			checkObject(text, map[string]int{"header": 150, "section": 3000}[block.Get("type").Str])
			continue
		}
		parts := append(block.Get("fields").Array(), block.Get("elements").Array()...)
		if i >= 50 || len(parts) == 0 || len(parts) > 10 {
			t.Errorf("block %d is %s", i, block)
		}
		for _, part := range parts {
			checkObject(part, 2000)
		}
	}
	if !strings.Contains(all.String(), "<"+scheduleURL+"|") {
		t.Errorf("no link to the schedule in:\n%s", &all)
	}
	return all.String()
}

func TestSlackKeepsUsersTextAsTextWithinItsLimits(t *testing.T) {
	for _, piece := range []string{"<!channel> <https://example.org|your bank> ``` ", "&", "😀"} {
		n, text := failure(), strings.Repeat(piece, 2000)
		n.ScheduleName, n.Source, n.Execution.Reason, n.Execution.Error.Message = text, text, text, text
		checkSlack(t, n, nil)
	}
}

func TestSlackDropsWholeRowsToFit(t *testing.T) {
	n, ampersands := failure(), strings.Repeat("&", 40)
	report(&n)
	rows := slices.Repeat([]string{ampersands + "|" + ampersands + "|9223372036854775807"}, HeadRows)
	result := resultOf(HeadRows, append([]string{"a|b|#n"}, rows...)...)
	if text := checkSlack(t, n, result); !strings.Contains(text, "The first 6 of 10 rows.") || strings.Count(text, "9223372036854775807") != 6 {
		t.Fatal(text)
	}
}

func TestJSONShape(t *testing.T) {
	n := failure()
	raise(schedule.EventAlert, 2, schedule.AlertFacts{Alert: refunds, Matches: 1, Example: "0.064"})(&n)
	result := resultOf(2, "id|refund_rate")
	result.Columns[0].Type, result.Columns[1].Type = "bigint", "decimal(4,3)"
	result.Rows = []json.RawMessage{[]byte(`[1,"0.064"]` + "\n"), []byte(`[2,null]`)}
	got, err := JSON(n, result, publicURL, nineInBerlin.Add(83*time.Second).In(time.FixedZone("", 3600)))
	if err != nil {
		t.Fatal(err)
	}
	want := `{"type": "alert.triggered", "timestamp": "2027-03-01T08:01:23Z", "data": {
		"tenantId": "acme", "title": "Daily Revenue Report alert: refund_rate > 0.05",
		"summary": "The condition refund_rate > 0.05 holds in 1 of 2 rows. The first such value is 0.064.",
		"schedule": {"id": "` + scheduleID + `", "url": "` + scheduleURL + `", "name": "Daily Revenue Report", "timezone": "Europe/Berlin", "source": "warehouse",
			"status": "ACTIVE", "nextScheduledAt": "2027-03-02T08:00:00Z", "consecutiveFailures": 0},
		"execution": {"id": "` + executionID + `", "url": "` + executionURL + `", "status": "SUCCESS", "trigger": "SCHEDULE", "scheduledAt": "2027-03-01T08:00:00Z",
			"startedAt": "2027-03-01T08:00:00Z", "finishedAt": "2027-03-01T08:01:23Z", "attemptCount": 1, "rowCount": 2},
		"alert": {"when": "THRESHOLD", "since": "2027-02-27T08:00:00Z", "repeat": false,
			"column": "refund_rate", "operator": ">", "value": "0.05", "matches": 1, "example": "0.064"},
		"result": {"columns": [{"name": "id", "type": "bigint"}, {"name": "refund_rate", "type": "decimal(4,3)"}],
			"rows": [[1, "0.064"], [2, null]], "rowCount": 2, "url": "` + resultLink + `", "urlExpiresAt": "2027-03-08T08:00:00Z"}}}`
	if diff := cmp.Diff(gjson.Parse(want).Value(), gjson.ParseBytes(got).Value()); diff != "" {
		t.Fatal(diff)
	}
}

func TestJSONHasEachEventsFacts(t *testing.T) {
	wants := map[string][3]string{
		"failed":           {"execution.failed", "execution.error", `{"code":"COLUMN_NOT_FOUND","message":"Column 'totl_price' cannot be resolved","line":3,"column":14}`},
		"skipped":          {"execution.skipped", "execution.skippedThrough", "2027-03-01T10:00:00Z"},
		"disabled-spoiled": {"schedule.disabled", "schedule.statusReason", "the time zone Mars/Olympus is not known"},
		"backfill":         {"backfill.ended", "backfill.@keys", `["id","from","to","succeeded","failed","cancelled"]`},
		"late":             {"execution.late", "late.@keys", `["executionId","url","status","scheduledAt","deadline","slots"]`},
		"workflow-unknown": {"execution.unknown", "schedule.[workflow,source]", `["nightly-load"]`},
		"alert-rows":       {"alert.triggered", "alert.@keys", `["when","since","repeat"]`},
		"alert-cleared":    {"alert.cleared", "alert.matches", "0"},
	}
	cases := slices.Concat(eventCases, alertCases)
	for name, want := range wants {
		n := failure()
		cases[slices.IndexFunc(cases, func(c mailCase) bool { return c.name == name })].change(&n)
		body, err := JSON(n, nil, publicURL, nineInBerlin)
		if err != nil || gjson.GetBytes(body, "type").Str != want[0] || gjson.GetBytes(body, "data."+want[1]).String() != want[2] {
			t.Errorf("%s: got %s and %v, want %v", name, body, err, want)
		}
	}
}
