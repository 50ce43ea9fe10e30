package soak

import (
	"maps"
	"net/http"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

var tenants = []string{"acme", "globex"}

// series is a schedule that runs throughout, and whose slots are known exactly.
type series struct {
	name     string
	interval time.Duration
	fields   e2e.Object
	status   schedule.ExecutionStatus
	// effects are what each run must leave once.
	effects []effect

	// These are set when it is saved.
	tenant, path string
	first        time.Time
	slots        int
}

func (s series) slot(i int) time.Time { return s.first.Add(time.Duration(i) * s.interval) }

const load = "INSERT INTO loads VALUES ({{execution_id}})"

func inWarehouse(statement string, more e2e.Object) e2e.Object {
	fields := e2e.Object{"dataSource": "warehouse", "queryText": statement}
	maps.Copy(fields, more)
	return fields
}

// mix is the series of one tenant.
func mix(o *outside) []series {
	const reader = "reader@example.com"
	return []series{
		{name: "read", interval: 250 * time.Millisecond, status: schedule.Success, fields: inWarehouse("SELECT {{tick}}", nil)},
		{name: "write", interval: 500 * time.Millisecond, status: schedule.Success, effects: []effect{row}, fields: inWarehouse(load, nil)},
		{name: "Trino", interval: 10 * time.Second, status: schedule.Success, fields: e2e.Object{
			"engineType": "TRINO", "queryText": "SELECT name, {{tick}} AS tick FROM tpch.tiny.nation",
		}},
		{name: "report", interval: 4 * time.Second, status: schedule.Success, effects: []effect{mail, webhook}, fields: inWarehouse(
			"SELECT n, md5((n * {{tick}})::text) AS digest FROM generate_series(1, 1500) n",
			e2e.Object{"attachResult": "XLSX", "notificationEmails": reader, "webhooks": []string{o.web.URL + "/webhook"}},
		)},
		{name: "failure", interval: 7 * time.Second, status: schedule.Failed, effects: []effect{mail}, fields: inWarehouse(
			"SELECT * FROM missing", e2e.Object{"disableAfterFailures": 0, "failureEmails": reader},
		)},
		{name: "workflow", interval: 3 * time.Second, status: schedule.Success, effects: []effect{row, call}, fields: e2e.Object{"workflowName": "pipeline"}},
	}
}

func pipeline(o *outside) e2e.Object {
	return e2e.Object{"name": "pipeline", "steps": []e2e.Object{
		{"name": "look", "dataSource": "warehouse", "sql": "SELECT {{tick}} AS tick"},
		{"name": "double", "script": "steps.look.row.tick * 2"},
		{"wait": "100ms"},
		{"parallel": []e2e.Object{
			{"dataSource": "warehouse", "sql": load},
			{"http": "POST " + o.web.URL + "/call", "body": e2e.Object{"execution": "{{execution_id}}", "doubled": "{{steps.double}}"}},
		}},
	}}
}

// lead is the time that a schedule has to be saved in before its first slot.
const lead = 2 * time.Second

func saveSeries(t *testing.T, c *cluster, o *outside, length time.Duration) (all []series) {
	for i, tenant := range tenants {
		owner := c.nodes[i%len(c.nodes)].owner(t, tenant)
		owner.Post("/v1/workflows", pipeline(o)).Want(http.StatusCreated)
		for _, s := range mix(o) {
			s.tenant, s.first, s.slots = tenant, time.Now().Add(lead).Truncate(time.Millisecond), int((length-lead)/s.interval)+1
			maps.Copy(s.fields, e2e.Object{
				"name": s.name, "intervalMs": s.interval.Milliseconds(), "startTime": s.first, "endTime": s.slot(s.slots - 1),
				"catchUp": "ALL", "overlap": "QUEUE", "maxRetries": 0,
			})
			s.path = owner.Create(s.fields)
			all = append(all, s)
		}
	}
	return all
}

func (n *node) owner(t *testing.T, tenant string) *e2e.Client {
	return n.As(t, tenant, "owner", schedule.Admin)
}
