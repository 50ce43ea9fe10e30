package httpapi

import (
	"net/http"
	"strings"

	"qsched/service/input"
	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

type route struct {
	method, path string
	serve        func(*request) (reply, error)
	// query lists the parameters that it takes.
	query []string
	// changesNothing marks a POST that has no use for an idempotency key.
	changesNothing bool
	// mailed marks a link that passes through mail scanners, which add parameters of their own.
	mailed bool
	// takesDocument marks a body that may be YAML, which is parsed only in its turn.
	takesDocument bool
}

func on(method, path string, serve func(*request) (reply, error), query ...string) route {
	return route{method: method, path: path, serve: serve, query: query}
}

func list(path string, serve func(*request) (reply, error), query ...string) route {
	return on(get, path, serve, append(query, "limit", "cursor")...)
}

func enquiry(path string, serve func(*request) (reply, error)) route {
	return route{method: post, path: path, serve: serve, changesNothing: true}
}

const (
	get    = http.MethodGet
	post   = http.MethodPost
	put    = http.MethodPut
	patch  = http.MethodPatch
	remove = http.MethodDelete
)

var resultQuery = []string{"format", "offset", "limit", "raw"}

// routes are those under /v1, which all need a token.
var routes = []route{
	on(post, "/schedules", func(r *request) (reply, error) { return created(r.CreateSchedule(r.ctx, r.caller, r.body)) }),
	list("/schedules", listSchedules, "status", "q", "name", "owner", "autoDisabled", "failing"),
	enquiry("/schedules/preview", func(r *request) (reply, error) { return ok(r.Preview(r.ctx, r.caller, r.body)) }),
	on(post, "/schedules/bulk", func(r *request) (reply, error) { return ok(r.Bulk(r.ctx, r.caller, r.body)) }),
	on(get, "/schedules/:id", func(r *request) (reply, error) { return ok(r.Schedule(r.ctx, r.caller, r.id)) }),
	on(put, "/schedules/:id", editSchedule),
	on(patch, "/schedules/:id", editSchedule),
	on(remove, "/schedules/:id", func(r *request) (reply, error) {
		return noContent(r.DeleteSchedule(r.ctx, r.caller, r.id, r.precondition()))
	}),
	setStatus(scheduling.Pause), setStatus(scheduling.Resume), setStatus(scheduling.Disable), setStatus(scheduling.Enable),
	on(post, "/schedules/:id/trigger", func(r *request) (reply, error) { return accepted(r.Trigger(r.ctx, r.caller, r.id, r.body)) }),
	on(post, "/schedules/:id/backfill", startBackfill, "dryRun"),
	list("/schedules/:id/executions", func(r *request) (reply, error) {
		return ok(r.History(r.ctx, r.caller, r.id, r.executionSearch(), r.paging()))
	}, "status", "from", "to"),
	list("/schedules/:id/revisions", func(r *request) (reply, error) { return ok(r.Revisions(r.ctx, r.caller, r.id, r.paging())) }),
	on(get, "/schedules/:id/result", func(r *request) (reply, error) {
		return r.download(r.LatestResult(r.ctx, r.caller, r.id, r.resultRequest()))
	}, resultQuery...),

	on(get, "/backfills/:id", func(r *request) (reply, error) { return ok(r.Backfill(r.ctx, r.caller, r.id)) }),
	list("/backfills/:id/deliveries", func(r *request) (reply, error) { return ok(r.BackfillDeliveries(r.ctx, r.caller, r.id, r.paging())) }),
	on(post, "/backfills/:id/cancel", func(r *request) (reply, error) { return ok(r.CancelBackfill(r.ctx, r.caller, r.id, r.body)) }),

	list("/executions", func(r *request) (reply, error) {
		return ok(r.Executions(r.ctx, r.caller, r.executionSearch(), r.paging()))
	}, "status", "scheduleId", "from", "to", "q"),
	on(get, "/executions/:id", func(r *request) (reply, error) {
		return ok(r.Execution(r.ctx, r.caller, r.id, r.param("wait"), r.stopping))
	}, "wait"),
	on(post, "/executions/:id/cancel", func(r *request) (reply, error) { return ok(r.CancelExecution(r.ctx, r.caller, r.id, r.body)) }),
	on(post, "/executions/:id/retry", func(r *request) (reply, error) { return accepted(r.RetryExecution(r.ctx, r.caller, r.id, r.body)) }),
	on(get, "/executions/:id/result", func(r *request) (reply, error) {
		return r.download(r.Result(r.ctx, r.caller, r.id, r.resultRequest()))
	}, resultQuery...),
	list("/executions/:id/steps", func(r *request) (reply, error) { return ok(r.Steps(r.ctx, r.caller, r.id, r.paging())) }),
	list("/executions/:id/deliveries", func(r *request) (reply, error) { return ok(r.Deliveries(r.ctx, r.caller, r.id, r.paging())) }),
	on(post, "/deliveries/:id/resend", func(r *request) (reply, error) { return accepted(r.Resend(r.ctx, r.caller, r.id, r.body)) }),

	enquiry("/queries/test", func(r *request) (reply, error) { return ok(r.TestQuery(r.ctx, r.caller, r.body)) }),
	on(post, "/saved-queries", func(r *request) (reply, error) { return created(r.CreateSavedQuery(r.ctx, r.caller, r.body)) }),
	list("/saved-queries", func(r *request) (reply, error) { return ok(r.SavedQueries(r.ctx, r.caller, r.param("q"), r.paging())) }, "q"),
	on(get, "/saved-queries/:id", func(r *request) (reply, error) { return ok(r.SavedQuery(r.ctx, r.caller, r.id)) }),
	on(put, "/saved-queries/:id", editSavedQuery),
	on(patch, "/saved-queries/:id", editSavedQuery),
	on(remove, "/saved-queries/:id", func(r *request) (reply, error) {
		return noContent(r.DeleteSavedQuery(r.ctx, r.caller, r.id, r.precondition()))
	}),
	list("/saved-queries/:id/revisions", func(r *request) (reply, error) {
		return ok(r.SavedQueryRevisions(r.ctx, r.caller, r.id, r.paging()))
	}),

	orYAML(post, "/workflows", func(r *request) (reply, error) { return created(r.CreateWorkflow(r.ctx, r.caller, r.body)) }),
	list("/workflows", func(r *request) (reply, error) { return ok(r.Workflows(r.ctx, r.caller, r.param("q"), r.paging())) }, "q"),
	on(get, "/workflows/:name", getWorkflow, "label"),
	orYAML(put, "/workflows/:name", editWorkflow),
	orYAML(patch, "/workflows/:name", editWorkflow),
	on(remove, "/workflows/:name", func(r *request) (reply, error) {
		return noContent(r.DeleteWorkflow(r.ctx, r.caller, r.name, r.precondition()))
	}),
	list("/workflows/:name/versions", func(r *request) (reply, error) { return ok(r.WorkflowVersions(r.ctx, r.caller, r.name, r.paging())) }),
	on(get, "/workflows/:name/versions/:version", getWorkflow),

	on(post, "/calendars", func(r *request) (reply, error) {
		return created(r.CreateCalendar(r.ctx, r.caller, r.calendarBody(r.param("name"))))
	}, "name"),
	list("/calendars", func(r *request) (reply, error) { return ok(r.Calendars(r.ctx, r.caller, r.paging())) }),
	on(get, "/calendars/:name", func(r *request) (reply, error) { return ok(r.Calendar(r.ctx, r.caller, r.name)) }),
	on(put, "/calendars/:name", editCalendar),
	on(patch, "/calendars/:name", editCalendar),
	on(remove, "/calendars/:name", func(r *request) (reply, error) {
		return noContent(r.DeleteCalendar(r.ctx, r.caller, r.name, r.precondition()))
	}),

	on(post, "/data-sources", func(r *request) (reply, error) { return created(r.CreateSource(r.ctx, r.caller, r.body)) }),
	list("/data-sources", func(r *request) (reply, error) { return ok(r.Sources(r.ctx, r.caller, r.paging())) }),
	on(get, "/data-sources/:name", func(r *request) (reply, error) { return ok(r.Source(r.ctx, r.caller, r.name)) }),
	on(put, "/data-sources/:name", editSource),
	on(patch, "/data-sources/:name", editSource),
	on(remove, "/data-sources/:name", func(r *request) (reply, error) {
		return noContent(r.DeleteSource(r.ctx, r.caller, r.name, r.precondition()))
	}),
	enquiry("/data-sources/:name/test", func(r *request) (reply, error) { return ok(r.TestSource(r.ctx, r.caller, r.name, r.body)) }),

	exportRoute, importRoute,

	on(get, "/admin/workers", func(r *request) (reply, error) { return ok(r.WorkerCount(r.ctx, r.caller)) }),
	on(put, "/admin/workers", func(r *request) (reply, error) { return ok(r.SetWorkerCount(r.ctx, r.caller, r.body)) }),
	on(get, "/admin/tenants/:name", func(r *request) (reply, error) { return ok(r.Tenant(r.ctx, r.caller, schedule.TenantID(r.name))) }),
	on(put, "/admin/tenants/:name", func(r *request) (reply, error) {
		return ok(r.SetTenant(r.ctx, r.caller, schedule.TenantID(r.name), r.body, r.precondition()))
	}),
}

// linkedResult is opened by a signature in place of a token.
var linkedResult = route{
	method: get, path: "/downloads/:id", mailed: true, query: append([]string{"tenant", "expires", "signature"}, resultQuery...),
	serve: func(r *request) (reply, error) {
		link := scheduling.SignedLink{Tenant: r.param("tenant"), Expires: r.param("expires"), Signature: r.param("signature")}
		return r.download(r.LinkedResult(r.ctx, r.id, link, r.resultRequest()))
	},
}

func listSchedules(r *request) (reply, error) {
	search := scheduling.ScheduleSearch{
		Status: input.List(r.param("status")), Text: r.param("q"), Name: r.param("name"),
		Owner: r.param("owner"), AutoDisabled: r.isOn("autoDisabled"), Failing: r.isOn("failing"),
	}
	return ok(r.Schedules(r.ctx, r.caller, search, r.paging()))
}

func editSchedule(r *request) (reply, error) {
	return ok(r.EditSchedule(r.ctx, r.caller, r.id, r.edit()))
}

func editSavedQuery(r *request) (reply, error) {
	return ok(r.EditSavedQuery(r.ctx, r.caller, r.id, r.edit()))
}

func getWorkflow(r *request) (reply, error) {
	return ok(r.Workflow(r.ctx, r.caller, r.name, scheduling.WorkflowSearch{Version: r.http.Param("version"), Label: r.param("label")}))
}

func editWorkflow(r *request) (reply, error) {
	return ok(r.EditWorkflow(r.ctx, r.caller, r.name, r.edit()))
}

// orYAML lets a route's body be YAML, whatever its content type.
func orYAML(method, path string, serve func(*request) (reply, error)) route {
	return route{method: method, path: path, takesDocument: true, serve: func(r *request) (_ reply, err error) {
		if r.body, err = manifest.ToJSON(r.body); err != nil {
			return reply{}, err
		}
		if int64(len(r.body)) > r.limit.bytes {
			return reply{}, r.limit.passedBy("the body, as JSON and with its aliases written out,")
		}
		if string(r.body) == "null" { // it was empty, so each missing field is to be blamed
			r.body = nil
		}
		return serve(r)
	}}
}

func editSource(r *request) (reply, error) {
	return ok(r.EditSource(r.ctx, r.caller, r.name, r.edit()))
}

func editCalendar(r *request) (reply, error) {
	r.body = r.calendarBody(r.name)
	return ok(r.EditCalendar(r.ctx, r.caller, r.name, r.edit()))
}

func setStatus(action scheduling.Action) route {
	return on(post, "/schedules/:id/"+string(action), func(r *request) (reply, error) {
		return ok(r.SetStatus(r.ctx, r.caller, r.id, action, r.precondition(), r.body))
	})
}

func startBackfill(r *request) (reply, error) {
	backfill, err := r.StartBackfill(r.ctx, r.caller, r.id, r.body, r.isOn("dryRun"))
	if backfill.ID == nil {
		return ok(backfill, err)
	}
	return accepted(backfill, err)
}

func (r *request) executionSearch() scheduling.ExecutionSearch {
	return scheduling.ExecutionSearch{
		Status: input.List(r.param("status")), Schedule: r.param("scheduleId"), From: r.timeParam("from"), To: r.timeParam("to"), Text: r.param("q"),
	}
}

func (r *request) resultRequest() scheduling.ResultRequest {
	return scheduling.ResultRequest{Format: r.param("format"), Offset: r.param("offset"), Limit: r.param("limit"), Raw: r.isOn("raw")}
}

// calendarBody lets an iCalendar file be sent as it is.
func (r *request) calendarBody(name string) []byte {
	if r.query.Has("name") || strings.EqualFold(r.http.ContentType(), "text/calendar") {
		return scheduling.CalendarFromFile(name, r.body)
	}
	return r.body
}
