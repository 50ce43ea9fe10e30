package console

import (
	"net/http"

	"qsched/service/scheduling"
)

type route struct {
	method, path string
	serve        handler
}

func get(path string, serve handler) route  { return route{http.MethodGet, path, serve} }
func post(path string, serve handler) route { return route{http.MethodPost, path, serve} }

// routes all need a session. Only a POST changes anything.
var routes = []route{
	get("/", showOverview),

	get("/schedules", listSchedules), post("/schedules/bulk", changeMany),
	get("/schedules/new", newSchedule), post("/schedules", saveSchedule),
	get("/schedules/:id/edit", editSchedule), post("/schedules/:id", saveSchedule),
	get("/schedules/:id", showSchedule), get("/schedules/:id/revisions", showRevisions),
	post("/schedules/:id/trigger", trigger), post("/schedules/:id/delete", deleteSchedule),
	setStatus(scheduling.Pause), setStatus(scheduling.Resume), setStatus(scheduling.Disable), setStatus(scheduling.Enable),

	post("/editor/highlight", highlight), post("/editor/timing", previewTiming), post("/editor/test", testQuery),

	get("/schedules/:id/backfill", planBackfill), post("/schedules/:id/backfill", startBackfill), post("/schedules/:id/backfill/preview", previewBackfill),
	get("/backfills/:id", showBackfill), post("/backfills/:id/cancel", cancelBackfill),

	get("/executions", listExecutions), get("/executions/:id", showExecution), get("/executions/:id/download", download),
	post("/executions/:id/cancel", cancelExecution), post("/executions/:id/retry", retryExecution), post("/deliveries/:id/resend", resend),

	get("/saved-queries", listSavedQueries),
	get("/saved-queries/new", newSavedQuery), post("/saved-queries", saveSavedQuery),
	get("/saved-queries/:id", editSavedQuery), post("/saved-queries/:id", saveSavedQuery),
	get("/saved-queries/:id/revisions", showSavedQueryRevisions), post("/saved-queries/:id/delete", deleteSavedQuery),

	// What is known by its name may be named "new".
	get("/calendars", listCalendars),
	get("/calendars/new", newCalendar), post("/calendars", saveCalendar),
	get("/calendars/named/:name", editCalendar), post("/calendars/named/:name", saveCalendar), post("/calendars/named/:name/delete", deleteCalendar),

	get("/workflows", listWorkflows),
	get("/workflows/new", newWorkflow), post("/workflows", saveWorkflow),
	get("/workflows/named/:name", editWorkflow), post("/workflows/named/:name", saveWorkflow),
	get("/workflows/named/:name/versions", showWorkflowVersions), post("/workflows/named/:name/delete", deleteWorkflow),

	get("/data-sources", listSources),
	get("/data-sources/new", newSource), post("/data-sources", saveSource),
	get("/data-sources/named/:name", editSource), post("/data-sources/named/:name", saveSource),
	post("/data-sources/named/:name/test", testSource), post("/data-sources/named/:name/delete", deleteSource),

	get("/transfer", showTransfer), get("/transfer/export", export), post("/transfer/import", importAll), post("/transfer/preview", previewImport),
	get("/admin", showAdmin), post("/admin/workers", saveWorkers), post("/admin/tenants/:name", saveTenant),
	get("/reference", showReference),
}
