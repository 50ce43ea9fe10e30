package api

import (
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func scheduleQuota(t *testing.T, a *tenant) {
	a.configure(object{"maxSchedules": 3})
	race(t, map[int]int{201: 3, 429: 7}, func(int) (e2e.Reply, error) { return a.Try("POST", "/v1/schedules", a.draft(nil)) })
	refused(t, a.save(nil), 429, "maxSchedules")
	a.Do("DELETE", "/v1/schedules/"+a.Get("/v1/schedules").Text("items.0.id"), nil).Want(204)
	a.create(nil)
	path := "/v1/admin/tenants/" + a.id
	expect(t, a.operator.Do("PUT", path, string(a.operator.Get(path).Body)), "usage.schedules", "3", "limits.schedules", "3")
	expect(t, a.configure(object{}), "maxSchedules", "", "limits.schedules", "1000000")
	blames(t, a.operator.Do("PUT", path, object{"share": 0, "maxSchedules": -1, "allowedMailDomains": []string{"*.com"}}), "share", "maxSchedules", "allowedMailDomains")
}

// stuck returns a schedule whose first run waits for a retry, with later ones held behind it.
func (a *tenant) stuck(t *testing.T) (path, execution string) {
	a.admin.Post("/v1/data-sources", object{"name": "down", "engineType": "POSTGRES", "url": deadEnd(t).url("password")}).Want(201)
	path = a.create(object{"dataSource": "down", "retryDelaySeconds": 3600})
	execution = a.Trigger(path)
	eventually(t, a.Client, execution, "status", "RETRYING")
	return path, execution
}

func waitingQuota(t *testing.T, a *tenant) {
	a.configure(object{"maxWaitingExecutions": 2})
	path, _ := a.stuck(t)
	second := a.Trigger(path)
	refused(t, a.Post(path+"/trigger", nil), 429, "maxWaitingExecutions")
	refused(t, a.Post(path+"/backfill", leapDay), 429, "maxWaitingExecutions")
	expect(t, a.Post(second+"/cancel", object{"reason": "make room"}), "status", "CANCELLED", "reason", "make room")
	a.Trigger(path)
}

func suspension(t *testing.T, a *tenant) {
	path := a.create(nil)
	execution := a.run(path)
	a.configure(object{"suspended": true})
	for _, reply := range []e2e.Reply{
		a.save(nil), a.Post(path+"/trigger", nil), a.admin.Do("DELETE", path, nil), a.Post("/v1/queries/test", object{"queryText": "SELECT 1"}),
	} {
		refused(t, reply, 403, "suspended")
	}
	a.Get(execution + "/result")
	a.configure(object{"suspended": false})
	a.run(path)
}

func mailDomains(t *testing.T, a *tenant) {
	expect(t, a.configure(object{"allowedMailDomains": []string{"@Example.com"}}), "allowedMailDomains", `["example.com"]`)
	a.create(object{"notificationEmails": "a@EXAMPLE.com"})
	blames(t, a.save(object{"notificationEmails": "a@example.org", "failureEmails": "a@sub.example.com"}), "notificationEmails", "failureEmails")
}

func TestWorkerCountIsLiveAndKept(t *testing.T) {
	t.Parallel()
	a := newTenant(t, e2e.Start(t, e2e.Embedded(t)), "")
	const workers = "/v1/admin/workers"
	blames(t, a.operator.Do("PUT", workers, object{"count": -1}), "count")
	a.operator.Do("PUT", workers, object{"count": 0}).Want(200)
	a.node.Stop()
	a.node.Start()
	expect(t, a.operator.Get(workers), "count", "0")
	execution := a.Trigger(a.create(nil))
	expect(t, a.Get(execution+"?wait=300ms"), "status", "QUEUED")
	a.operator.Do("PUT", workers, object{"count": 1}).Want(200)
	a.Await(execution, schedule.Success)
}
