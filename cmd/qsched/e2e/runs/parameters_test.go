package runs

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// wantInstant compares an engine's spelling of a time, in a zone that is 5 h 45 min ahead of UTC all year.
func wantInstant(t *testing.T, what string, got gjson.Result, want time.Time) {
	t.Helper()
	e2e.Holds(t, what, got.String(), want.In(time.FixedZone("", 345*60)).Format("2006-01-02 15:04:05.999999"))
}

var inKathmandu = e2e.Object{"timezone": "Asia/Kathmandu"}

func TestTypedParameters(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		const text = `O'Brien \' "); DROP TABLE orders; -- ? $1 {{big}} 日本`
		row := gjson.Parse(e.rows(e.query(`-- {{unknown}} is only a comment
			SELECT {{text}}, {{big}} - 1, {{price}}, {{ratio}} * 2, CASE WHEN {{flag}} THEN 'on' END, {{day}},
				coalesce({{nothing}}, {{day}}), '{{ not a name }} ?', {{moment}};`,
			inKathmandu, e2e.Object{"parameters": e2e.Object{
				"text": text, "big": int64(9223372036854775807), "price": json.Number("12345678901234567890.10"), "flag": true,
				"ratio":   e2e.Object{"type": "DOUBLE", "value": 0.125},
				"day":     e2e.Object{"type": "date", "value": "2024-02-29"},
				"nothing": e2e.Object{"type": "DATE", "value": nil},
				"moment":  e2e.Object{"type": "TIMESTAMP", "value": "2024-02-29T23:30:00.123456Z"},
			}}))).Get("0")

		e2e.Equal(t, "the text", row.Get("0").Str, text)
		e2e.Equal(t, "the rest", row.Get("[1,2,3,4,5,6,7]").Raw,
			`[9223372036854775806,"12345678901234567890.10",0.25,"on","2024-02-29","2024-02-29","{{ not a name }} ?"]`)
		wantInstant(t, "the timestamp", row.Get("8"), time.Date(2024, 2, 29, 23, 30, 0, 123456000, time.UTC))
	})
}

func TestSlotValues(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		path := e.Create(e.query(
			"SELECT {{tick}}, {{execution_id}}, {{scheduled_time}}, {{scheduled_date}}, {{previous_scheduled_time}}, {{last_success_time}}, "+
				"CASE WHEN {{executed_time}} >= {{scheduled_time}} THEN 'not early' END",
			inKathmandu, e2e.Object{"intervalSeconds": 1, "maxRuns": 2, "catchUp": "ALL", "overlap": "QUEUE"}))
		e.until(path, "status", "COMPLETED")
		executions := e.Get(path + "/executions").Get("items").Array()
		second, first := executions[0], executions[1]
		e2e.Equal(t, "the first tick and last success", gjson.Get(e.storedRows(pathOf(first)), "0.[0,5]").Raw, "[1,null]")

		row, slot := gjson.Get(e.storedRows(pathOf(second)), "0"), second.Get("scheduledAt").Time()
		e2e.Equal(t, "tick, id and executed_time", row.Get("[0,1,6]").Raw, `[2,`+second.Get("id").Raw+`,"not early"]`)
		wantInstant(t, "scheduled_time", row.Get("2"), slot)
		e2e.Equal(t, "scheduled_date", row.Get("3").Str, row.Get("2").Str[:len(time.DateOnly)])
		wantInstant(t, "previous_scheduled_time", row.Get("4"), slot.Add(-time.Second))
		wantInstant(t, "last_success_time", row.Get("5"), first.Get("scheduledAt").Time())
	})
}

// backfill returns when all of its slots have succeeded.
func (s site) backfill(path, from, to string, slots int) {
	s.t.Helper()
	started := s.Post(path+"/backfill", e2e.Object{"from": from, "to": to}).Want(http.StatusAccepted)
	e2e.Equal(s.t, "slots from "+from, started.Get("count").Int(), int64(slots))
	s.until("/v1/backfills/"+started.Text("id"), "succeeded", fmt.Sprint(slots))
}

func TestBackfillComputesEachDay(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		orders, totals := e.newTable("placed DATE, amount INTEGER"), e.newTable("placed DATE, total INTEGER")
		e.succeed(e.query("INSERT INTO " + orders + ` VALUES
			(DATE '2024-02-27', 1), (DATE '2024-02-28', 20), (DATE '2024-02-29', 300), (DATE '2024-02-29', 400), (DATE '2024-03-01', 5000)`))
		// At 01:00 in Kathmandu, it is still the day before in UTC.
		path := e.Create(e.query(
			fmt.Sprintf("INSERT INTO %s SELECT {{scheduled_date}}, sum(amount) FROM %s WHERE placed = {{scheduled_date}}", totals, orders),
			inKathmandu, e2e.Object{"cronExpression": "0 1 * * *", "paused": true}))
		e2e.Equal(t, "the defaults of a daily load", e.Get(path).Text("[catchUp,overlap]"), `["ALL","QUEUE"]`)

		e.backfill(path, "2024-02-28", "2024-02-29", 2)
		e.backfill(path, "2024-02-28", "2024-03-01", 1)
		e2e.Equal(t, "totals", e.rows(e.query("SELECT * FROM "+totals+" ORDER BY 1")), `[["2024-02-28",20],["2024-02-29",700],["2024-03-01",5000]]`)
		e.allDelivered(path)
		messages := e.mail.WaitFor(t, 2)
		e2e.Equal(t, "mails, and summaries among them", [2]int{len(messages), len(mailTo(messages, "owner@example.com", "backfill ended"))}, [2]int{2, 2})
	})
}

func TestLateRetry(t *testing.T) {
	t.Parallel()
	warehouse := testenv.Postgres(t)
	execute(t, connect(t, warehouse), `CREATE SEQUENCE attempts;
		CREATE FUNCTION third_time_lucky(day date) RETURNS date LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('attempts') < 3 THEN RAISE serialization_failure USING MESSAGE = 'asked for ' || day; END IF;
			RETURN day;
		END $$`)
	s := start(t, cluster(t))
	s.addSource("warehouse", schedule.Postgres, warehouse)
	path := s.Create(e2e.Object{
		"dataSource": "warehouse", "queryText": "SELECT third_time_lucky({{scheduled_date}})", "access": "WRITE",
		"cronExpression": "59 23 * * *", "timezone": "America/New_York", "paused": true, "retryDelaySeconds": 1, "retryBackoff": 2,
	})

	s.backfill(path, "2025-01-31", "2025-01-31", 1)
	execution := e2e.Only(t, "executions", s.Get(path+"/executions").Get("items").Array())
	attempts := execution.Get("attempts").Array()
	e2e.Equal(t, "attempts", len(attempts), 3)
	for i, next := range attempts[1:] {
		e2e.Holds(t, "the error", attempts[i].Get("error.message").Str, "asked for 2025-01-31")
		if waited := next.Get("startedAt").Time().Sub(attempts[i].Get("finishedAt").Time()); waited < time.Second<<i {
			t.Errorf("retry %d came after only %v", i+1, waited)
		}
	}
	e2e.Equal(t, "the last attempt", s.storedRows(pathOf(execution)), `[["2025-01-31"]]`)

	again := s.Post(pathOf(execution)+"/retry", nil).Want(http.StatusAccepted)
	s.Await(pathOf(again.Result), schedule.Success)
	e2e.Equal(t, "a retry by hand", s.storedRows(pathOf(again.Result)), `[["2025-01-31"]]`)
}
