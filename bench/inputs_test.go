package bench

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	"qsched/cmd/qsched/e2e"
)

// inputs makes up varied things to save, the same each time.
type inputs struct {
	random *rand.Rand
	names  int
}

func newInputs() *inputs { return &inputs{random: rand.New(rand.NewPCG(20, 31))} }

var (
	subjects = strings.Fields("Revenue Churn Überweisungen Prévisions Продажи 売上 매출 Ingresos Απόθεμα مبيعات Refunds Łączność")
	places   = strings.Fields("EMEA Zürich São-Paulo 東京 Київ İstanbul Québec APAC Reykjavík 📈")
	zones    = strings.Fields("UTC Europe/Berlin America/New_York Asia/Kolkata Australia/Lord_Howe America/Sao_Paulo Asia/Tokyo Africa/Casablanca Pacific/Chatham")
	// Each of these takes a minute and an hour.
	springCrons = []string{"0 %d %d * * MON-FRI", "30 %d %d L * *", "0 %d/15 %d-23 * * *", "0 %d %d * * TUE#2"}
	unixCrons   = []string{"%d %d * * *", "%d %d * * 1-5", "%d-59/10 %d-23 * * *", "%d %d 1,15 * *", "%d %d LW * *", "%d %d 13 * FRI"}
	quartzCrons = []string{"0 %d %d ? * 2-6 *", "0 %d %d 15W JAN,APR,JUL,OCT ? *", "0 %d %d ? * 6L *"}
	// expressions make a column of each kind from a row's number.
	expressions = []string{
		`n * 2654435761`, `md5(n::text)`, `(n / 7.0)::numeric(12, 2)`, `date '2020-01-01' + n % 999`,
		`timestamptz '2024-03-30 12:00+00' + n * interval '61.5 seconds'`, `nullif(n % 5, 0) > 2`, `sqrt(n)`,
		`(ARRAY['Zürich, "Altstadt"', '東京', E'two\nlines', NULL, '=1+1'])[1 + n % 5]`, `ARRAY[n, n % 10, NULL]`,
		`jsonb_build_object('tags', jsonb_build_array('é', n % 7), 'size', jsonb_build_object('w', n % 90))`, `md5(n::text)::uuid`,
	}
)

func pick[T any](in *inputs, choices []T) T { return choices[in.random.IntN(len(choices))] }

func repeated[T any](count int, item func(i int) T) []T {
	items := make([]T, count)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

func merged(objects ...e2e.Object) e2e.Object {
	all := e2e.Object{}
	for _, object := range objects {
		maps.Copy(all, object)
	}
	return all
}

// name is unique, and part of no other.
func (in *inputs) name() string {
	in.names++
	return fmt.Sprintf("%s %s %07d", pick(in, subjects), pick(in, places), in.names)
}

// cron has no slot for some hours, so that nothing runs unasked. Its start is on the zone's own clock.
func (in *inputs) cron(patterns ...[]string) e2e.Object {
	zone := pick(in, zones)
	location, _ := time.LoadLocation(zone)
	return e2e.Object{
		"cronExpression": fmt.Sprintf(pick(in, pick(in, patterns)), in.random.IntN(60), in.random.IntN(24)),
		"timezone":       zone, "startTime": time.Now().Truncate(time.Hour).Add(6 * time.Hour).In(location).Format(time.RFC3339),
	}
}

func (in *inputs) anyCron() e2e.Object {
	return in.cron(unixCrons, unixCrons, springCrons, quartzCrons)
}

// sql is a statement of at least that many bytes, which PostgreSQL can run. Its one row says "checked".
func (in *inputs) sql(bytes int) string {
	var text strings.Builder
	text.WriteString("SELECT 'check' || 'ed' AS state, {{scheduled_date}} AS day, CASE\n")
	for done := false; !done; done = text.Len() >= bytes {
		fmt.Fprintf(&text, "  WHEN n %% %d = 0 AND \"région\" IN ('%s', 'l''été') THEN %.2f -- %s; isn't {{this}}\n",
			2+in.random.IntN(97), pick(in, places), in.random.Float64()*1000, pick(in, subjects))
	}
	return text.String() + `END AS rate /* one row */ FROM (VALUES (12, 'EMEA')) AS orders (n, "région")`
}

// schedule has the fields that every interface takes. Most statements are short, and a few are of several kilobytes.
func (in *inputs) schedule() e2e.Object {
	return merged(in.anyCron(), e2e.Object{
		"name": in.name(), "description": "For the meeting in " + pick(in, places), "dataSource": "db",
		"queryText": in.sql(int(600 * in.random.ExpFloat64())),
	})
}

// Conductor's API sees only the schedules that run a workflow.
const sharedWorkflow = "nightly"

func (in *inputs) workflowSchedule() e2e.Object {
	return merged(in.cron(springCrons), e2e.Object{"name": in.name(), "workflowName": sharedWorkflow})
}

// population is a tenant's schedules, of every kind.
func (in *inputs) population(count int) []e2e.Object {
	return repeated(count, func(i int) e2e.Object {
		s := in.schedule()
		switch i % 10 {
		case 0, 5:
			return in.workflowSchedule()
		case 1:
			delete(s, "cronExpression")
			s["intervalSeconds"] = 60 * (1 + in.random.IntN(600))
		case 2:
			delete(s, "cronExpression")
			s["scheduleType"] = pick(in, []string{"DAILY", "WEEKLY", "MONTHLY", "ONCE"})
		case 3:
			s["notificationEmails"], s["attachResult"] = "finance@example.com, audit@example.org", "CSV"
		case 4:
			s["parameters"] = e2e.Object{"least": in.random.IntN(1000), "region": pick(in, places)}
			s["queryText"] = s["queryText"].(string) + ` WHERE n > {{least}} AND "région" = {{region}}`
		}
		return s
	})
}

// table is a statement with that many rows and columns. Each row's first column is its rowLabel.
func table(rows, columns int) string {
	others := repeated(columns-1, func(i int) string {
		return fmt.Sprintf(`%s AS "%s %d"`, expressions[i%len(expressions)], subjects[i%len(subjects)], i)
	})
	return fmt.Sprintf(`SELECT 'row ' || n || '.' AS label, %s FROM generate_series(1, %d) AS n`, strings.Join(others, ", "), rows)
}

func rowLabel(n int) string { return fmt.Sprintf("row %d.", n) }

func stepName(i int) string { return fmt.Sprintf("step%03d", i) }

// workflow is a chain of scripts and statements, each of which adds one to what came before.
func workflow(name string, length int) (own, forConductor e2e.Object) {
	steps := []e2e.Object{{"name": stepName(0), "script": "({n: 1})"}}
	tasks := []e2e.Object{script(0, "({n: 1})", nil)}
	for i := 1; i < length; i++ {
		before := stepName(i - 1)
		if i%2 == 1 {
			const statement = "SELECT %s::int + 1 AS n"
			steps = append(steps, e2e.Object{"name": stepName(i), "dataSource": "db", "sql": fmt.Sprintf(statement, "{{steps."+before+".n}}")})
			tasks = append(tasks, e2e.Object{"taskReferenceName": stepName(i), "type": "JDBC", "inputParameters": e2e.Object{
				"connectionId": "db", "type": "SELECT", "statement": fmt.Sprintf(statement, "?"), "parameters": []string{"${" + before + ".output.result.n}"},
			}})
		} else {
			steps = append(steps, e2e.Object{"name": stepName(i), "script": "({n: steps." + before + ".row.n + 1})"})
			tasks = append(tasks, script(i, "({n: $.n + 1})", e2e.Object{"n": "${" + before + ".output.result[0].n}"}))
		}
	}
	return e2e.Object{"name": name, "steps": steps}, e2e.Object{"name": name, "tasks": tasks}
}

func script(i int, code string, values e2e.Object) e2e.Object {
	return e2e.Object{"taskReferenceName": stepName(i), "type": "INLINE", "inputParameters": merged(values, e2e.Object{"evaluatorType": "javascript", "expression": code})}
}

func idleWith(fields e2e.Object) e2e.Object { return merged(idleSchedule(), fields) }
