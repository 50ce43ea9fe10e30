package dispatcher_test

import (
	"strings"
	"testing"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// results gives each tick its rows, written as "1 2 3".
func results(ticks ...string) script {
	return byTick(each(ticks, func(rows string) reply { return reply{rows: strings.Fields(rows)} })...)
}

func TestAlerts(t *testing.T) {
	for name, test := range map[string]struct {
		alert fields
		play  script
		want  []string
	}{
		"starts, repeats and clears": {
			fields{"when": "ROWS", "repeatAfterSeconds": 3}, results("", "1", "1", "1", "1", "1", ""),
			[]string{"ALERT at 2s", "ALERT at 5s", "ALERT_CLEARED at 7s"},
		},
		"no rows": {fields{"when": "NO_ROWS"}, results("1", "", "", "1"), []string{"ALERT at 2s", "ALERT_CLEARED at 4s"}},
		"threshold": {
			fields{"when": "THRESHOLD", "column": "n", "operator": ">", "value": 10}, results("9 10", "2 11", "100", "10"),
			[]string{"ALERT at 2s", "ALERT_CLEARED at 4s"},
		},
		"changed, whatever the order": {
			fields{"when": "CHANGED"}, results("1 2 3", "3 1 2", "1 2 3 3", "3 3 2 1", "1 2 2 3"),
			[]string{"ALERT at 3s", "ALERT at 5s"},
		},
		"a failure does not clear it": {
			fields{"when": "ROWS"}, byTick(reply{rows: []string{"1"}}, reply{failure: permanent}, reply{rows: []string{"1"}}),
			[]string{"ALERT at 1s", "FAILED at 2s", "RECOVERED at 3s"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(c *cluster) {
				c.start()
				report := c.create("report", test.play, every(second), fields{"alert": test.alert})
				c.runTo(10 * second)
				report.wantTold(test.want...)
			})
		})
	}
}

func TestDeadlines(t *testing.T) {
	scenario(t, func(c *cluster) {
		c.start()
		c.start()
		create := func(name string, play script) job {
			return c.create(name, play, every(10*second), fields{"deadlineSeconds": 5, "notifyOnFailure": false})
		}
		punctual, paused := create("punctual", takes(4900*ms)), create("paused", takes(8*second))
		slow, failing := create("slow", takes(8*second)), create("failing", always(reply{failure: permanent}))
		mended := create("mended", always(reply{failure: permanent}))
		c.runTo(12 * second)
		paused.do(scheduling.Pause)
		c.engine.play(mended.name, nil)
		must(c.api().RetryExecution(c.t.Context(), operator(mended.tenant), mended.history()[0].ID, nil))
		c.runTo(19 * second)

		for _, j := range []job{punctual, paused, mended} {
			j.wantTold()
		}
		for j, status := range map[job]schedule.ExecutionStatus{slow: schedule.Running, failing: schedule.Failed} {
			told := j.notices()
			equal(c, "notices of "+j.name, each(told, func(d schedule.Delivery) schedule.ExecutionStatus { return d.Notice.Late.Status }), []schedule.ExecutionStatus{status})
			c.wantBetween("the notice", told[0].CreatedAt.Sub(c.epoch), 15*second, 16*second)
		}
	})
}
