openapi: 3.0.3
info:
  title: qsched
  version: "1"
  description: |
    Runs SQL on a timetable, keeps the results, and tells people of failures.

    - Every `/v1` call carries `Authorization: Bearer JWT` and `X-Tenant-ID`. Another tenant's object is 404, like one that does not exist.
    - Each operation names the least role that may call it: `viewer`, `editor`, `admin`, then `operator`. "Owner" means the editor who owns the object, or any admin.
    - Enum values and zone names are accepted in any letter case. A number or a boolean may be in quotes. A field that is null counts as left out.
    - An unknown field or query parameter is refused. Read-only fields are ignored, so a fetched object can be sent back.
    - Times in replies are RFC 3339, in UTC. Times in requests may also be written `2031-03-01 09:00`, without an offset.
    - Errors are RFC 9457 problem documents. A fault in qsched itself is a 500 of the same shape, with the code `internal`.
servers:
  - url: /
security:
  - token: []
tags:
  - {name: Schedules, description: "What runs, and when."}
  - {name: Executions, description: "Runs, their results, and what was sent about them."}
  - {name: Queries, description: "SQL to try now, or to share between schedules."}
  - {name: Workflows, description: Steps that a schedule runs in place of one statement.}
  - {name: Calendars, description: Dates on which schedules do not run.}
  - {name: Data sources, description: A tenant's own databases.}
  - {name: Admin, description: Settings of the whole instance.}
  - {name: Node, description: Routes that need no token.}

# Lists that many operations share.
x-shared:
  identity: &identity
    - &tenant {$ref: "#/components/parameters/Tenant"}
    - &user {$ref: "#/components/parameters/User"}
  byId: &byId [*tenant, *user, &id {$ref: "#/components/parameters/Id"}]
  byName: &byName [*tenant, *user, {$ref: "#/components/parameters/Name"}]
  paging: &paging
    - &limit {$ref: "#/components/parameters/Limit"}
    - &cursor {$ref: "#/components/parameters/Cursor"}
  repeatable: &repeatable [&key {$ref: "#/components/parameters/IdempotencyKey"}]
  conditional: &conditional [&ifMatch {$ref: "#/components/parameters/IfMatch"}]
  download: &download
    - &format {$ref: "#/components/parameters/Format"}
    - &offset {$ref: "#/components/parameters/Offset"}
    - &rows {$ref: "#/components/parameters/Rows"}
    - &raw {$ref: "#/components/parameters/Raw"}
  problems: &problems
    "400": {$ref: "#/components/responses/Unreadable"}
    "401": {$ref: "#/components/responses/Unauthenticated"}
    "403": {$ref: "#/components/responses/Forbidden"}
    "413": {$ref: "#/components/responses/TooLarge"}
    "422": {$ref: "#/components/responses/Invalid"}
    "503": {$ref: "#/components/responses/Unavailable"}
  notFound: &notFound {"404": {$ref: "#/components/responses/NotFound"}}
  conflict: &conflict {"409": {$ref: "#/components/responses/Conflict"}}
  gone: &gone {"410": {$ref: "#/components/responses/Gone"}}
  stale: &stale {"412": {$ref: "#/components/responses/Stale"}}
  overQuota: &overQuota {"429": {$ref: "#/components/responses/OverQuota"}}
  deleted: &deleted {"204": {description: Deleted.}}
  replayed: &replayed {Idempotent-Replayed: {$ref: "#/components/headers/Replayed"}}
  located: &located {<<: *replayed, Location: {$ref: "#/components/headers/Location"}}
  tagged: &tagged {ETag: {$ref: "#/components/headers/ETag"}}

paths:
  /v1/schedules:
    parameters: *identity
    post:
      operationId: createSchedule
      tags: [Schedules]
      summary: Create a schedule
      description: Editor. Saving never contacts the engine. A name that is taken is 409.
      parameters: *repeatable
      requestBody: {$ref: "#/components/requestBodies/Schedule"}
      responses:
        <<: [*problems, *conflict, *overQuota]
        "201":
          description: The new schedule. Only this reply shows the secrets that were made for its webhooks.
          headers: {<<: [*located, *tagged]}
          content: &schedule {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}
    get:
      operationId: listSchedules
      tags: [Schedules]
      summary: List schedules, by name
      description: Viewer.
      parameters:
        - name: status
          in: query
          description: Any of these.
          explode: false
          schema: {type: array, items: {$ref: "#/components/schemas/ScheduleStatus"}}
        - &text {$ref: "#/components/parameters/Text"}
        - {name: name, in: query, description: "The whole name, in any letter case.", schema: {type: string}}
        - {name: owner, in: query, description: A user's id., schema: {type: string}}
        - {name: autoDisabled, in: query, description: Only those that qsched disabled., schema: {type: boolean, default: false}}
        - {name: failing, in: query, description: "Only those that are active and whose last run failed, or that qsched disabled.", schema: {type: boolean, default: false}}
        - *limit
        - *cursor
      responses:
        <<: *problems
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/SchedulePage"}}}}
  /v1/schedules/preview:
    parameters: *identity
    post:
      operationId: previewSchedule
      tags: [Schedules]
      summary: See when a timing would run
      description: Viewer. The slots come from the code that runs them. Nothing is stored.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PreviewRequest"}
            example: {cronExpression: "0 7 31 * *", after: "2031-04-01", count: 2}
      responses:
        <<: *problems
        "200": {description: The timing in words and its slots., content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}}
  /v1/schedules/bulk:
    parameters: *identity
    post:
      operationId: changeSchedules
      tags: [Schedules]
      summary: Do one thing to many schedules
      description: |
        Editor; a transfer needs an admin. With `ids` it is all or nothing: an unknown id is 404, and someone else's is 403.
        A `filter` picks only what the caller may change, commits in batches, and is safe to repeat.
      parameters: *repeatable
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/BulkRequest"}
            example: {action: transfer, filter: {owner: leaver}, owner: successor}
      responses:
        <<: [*problems, *notFound]
        "200": {description: What was done., headers: *replayed, content: {application/json: {schema: {$ref: "#/components/schemas/BulkOutcome"}}}}
  /v1/schedules/{id}:
    parameters: *byId
    get:
      operationId: getSchedule
      tags: [Schedules]
      summary: Read a schedule
      description: Viewer.
      responses:
        <<: [*problems, *notFound]
        "200": &scheduleReply {$ref: "#/components/responses/Schedule"}
    put:
      operationId: replaceSchedule
      tags: [Schedules]
      summary: Replace a schedule
      description: |
        Owner. A field that is left out takes its default, but the owner, engine, data source and status stay.
        Slots that are already due run under the old revision. An edit that changes nothing makes no revision.
      parameters: *conditional
      requestBody: {$ref: "#/components/requestBodies/Schedule"}
      responses: &scheduleChanged
        <<: [*problems, *notFound, *conflict, *stale]
        "200": *scheduleReply
    patch:
      operationId: patchSchedule
      tags: [Schedules]
      summary: Change some fields of a schedule
      description: |
        Owner. A merge patch (RFC 7386): null puts a field back to its default. Fields that the patch leaves no room for
        are dropped, such as `cronExpression` when it gives `intervalSeconds`. Defaults that came from other fields follow them.
      parameters: *conditional
      requestBody:
        required: true
        content:
          application/merge-patch+json: &schedulePatch
            schema: {$ref: "#/components/schemas/ScheduleFields"}
            example: {cronExpression: "0 6,12,18 * * *"}
          application/json: *schedulePatch
      responses: *scheduleChanged
    delete:
      operationId: deleteSchedule
      tags: [Schedules]
      summary: Delete a schedule
      description: Owner. Cancels what is unfinished, and removes its history and results.
      parameters: *conditional
      responses: {<<: [*deleted, *problems, *notFound, *stale]}
  /v1/schedules/{id}/pause:
    parameters: *byId
    post:
      <<: &statusChange
        tags: [Schedules]
        parameters: [*key, *ifMatch]
        requestBody: &reason {$ref: "#/components/requestBodies/Reason"}
        responses: *scheduleChanged
      operationId: pauseSchedule
      summary: Pause a schedule
      description: &halts Owner. Safe to repeat. Running work finishes, and scheduled runs that have not started are skipped. 409 if it has completed or expired.
  /v1/schedules/{id}/resume:
    parameters: *byId
    post:
      <<: *statusChange
      operationId: resumeSchedule
      summary: Resume a schedule
      description: &reactivates Owner. Safe to repeat. Makes a paused or disabled schedule active from now on, and clears its failure streak. Past slots are not replayed.
  /v1/schedules/{id}/disable:
    parameters: *byId
    post: {<<: *statusChange, operationId: disableSchedule, summary: Disable a schedule, description: *halts}
  /v1/schedules/{id}/enable:
    parameters: *byId
    post: {<<: *statusChange, operationId: enableSchedule, summary: Enable a schedule, description: *reactivates}
  /v1/schedules/{id}/trigger:
    parameters: *byId
    post:
      operationId: triggerSchedule
      tags: [Schedules]
      summary: Run a schedule now
      description: Owner. Works in any status. The run waits its turn, and is never skipped.
      parameters: *repeatable
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TriggerRequest"}
            example: {parameters: {region: APAC}}
      responses:
        <<: [*problems, *notFound, *overQuota]
        "202": {$ref: "#/components/responses/NewExecution"}
  /v1/schedules/{id}/backfill:
    parameters: *byId
    post:
      operationId: startBackfill
      tags: [Schedules]
      summary: Run past slots
      description: Owner. They run one at a time, in order, behind live work and outside the overlap rule. One notice sums them up.
      parameters:
        - *key
        - {name: dryRun, in: query, description: The same as the body's field., schema: {type: boolean, default: false}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/BackfillRequest"}
            example: {from: "2026-03-01", to: "2026-03-31"}
      responses:
        <<: [*problems, *notFound, *conflict, *overQuota]
        "200":
          description: What a dry run would do.
          headers: *replayed
          content: &backfill {application/json: {schema: {$ref: "#/components/schemas/Backfill"}}}
        "202": {description: The backfill has begun., headers: *located, content: *backfill}
  /v1/schedules/{id}/executions:
    parameters: *byId
    get:
      operationId: getScheduleHistory
      tags: [Executions]
      summary: Read a schedule's statistics and executions, newest first
      description: Viewer. The filters narrow `items`, and not the statistics.
      parameters:
        - &executionStatus {$ref: "#/components/parameters/ExecutionStatus"}
        - &from {$ref: "#/components/parameters/From"}
        - &to {$ref: "#/components/parameters/To"}
        - *limit
        - *cursor
      responses:
        <<: [*problems, *notFound]
        "200": {description: The statistics and a page., content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
  /v1/schedules/{id}/revisions:
    parameters: *byId
    get:
      operationId: listScheduleRevisions
      tags: [Schedules]
      summary: See who changed what, newest first
      description: Viewer.
      parameters: *paging
      responses:
        <<: [*problems, *notFound]
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleRevisionPage"}}}}
  /v1/schedules/{id}/result:
    parameters: *byId
    get:
      operationId: getLatestResult
      tags: [Executions]
      summary: Download a schedule's latest result
      description: The stored result with the latest `scheduledAt`, for those who may read that execution's.
      parameters: *download
      responses:
        <<: [*problems, *notFound, *gone]
        "200": &result {$ref: "#/components/responses/Result"}

  /v1/backfills/{id}:
    parameters: *byId
    get:
      operationId: getBackfill
      tags: [Schedules]
      summary: Read a backfill's progress
      description: Viewer.
      responses: &backfillRead
        <<: [*problems, *notFound]
        "200": {description: The backfill., headers: *replayed, content: *backfill}
  /v1/backfills/{id}/deliveries:
    parameters: *byId
    get:
      operationId: listBackfillDeliveries
      tags: [Schedules]
      summary: List the summaries that were sent when a backfill ended
      description: Viewer.
      parameters: *paging
      responses: &deliveriesRead
        <<: [*problems, *notFound]
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/DeliveryPage"}}}}
  /v1/backfills/{id}/cancel:
    parameters: *byId
    post:
      operationId: cancelBackfill
      tags: [Schedules]
      summary: Cancel a backfill's unfinished runs
      description: The schedule's owner. Safe to repeat.
      parameters: *repeatable
      requestBody: *reason
      responses: *backfillRead

  /v1/executions:
    parameters: *identity
    get:
      operationId: listExecutions
      tags: [Executions]
      summary: List the tenant's executions, newest first
      description: Viewer. `q` is looked for in their schedules.
      parameters:
        - *executionStatus
        - {name: scheduleId, in: query, schema: {$ref: "#/components/schemas/Id"}}
        - *from
        - *to
        - *text
        - *limit
        - *cursor
      responses:
        <<: *problems
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/ExecutionPage"}}}}
  /v1/executions/{id}:
    parameters: *byId
    get:
      operationId: getExecution
      tags: [Executions]
      summary: Read an execution, or wait for it
      description: Viewer.
      parameters:
        - name: wait
          in: query
          description: Reply as soon as it ends, or after this long with it still unfinished. At most 10m. A bare number is seconds.
          schema: {type: string, example: 30s}
      responses:
        <<: [*problems, *notFound]
        "200": &executionReply {$ref: "#/components/responses/Execution"}
  /v1/executions/{id}/cancel:
    parameters: *byId
    post:
      operationId: cancelExecution
      tags: [Executions]
      summary: Cancel an execution
      description: |
        The schedule's owner. The query is stopped on its engine. A write that has been sent stays `RUNNING` until
        its node learns how it ended. Safe to repeat; 409 if it has ended in another way.
      parameters: *repeatable
      requestBody: *reason
      responses:
        <<: [*problems, *notFound, *conflict]
        "200": *executionReply
  /v1/executions/{id}/retry:
    parameters: *byId
    post:
      operationId: retryExecution
      tags: [Executions]
      summary: Run an ended execution's slot again
      description: |
        The schedule's owner. Makes a new execution, of the present revision, with the same slot values.
        409 if a workflow would repeat a finished write because its steps' outputs are no longer stored.
      parameters: *repeatable
      responses:
        <<: [*problems, *notFound, *conflict, *overQuota]
        "202": {$ref: "#/components/responses/NewExecution"}
  /v1/executions/{id}/result:
    parameters: *byId
    get:
      operationId: getResult
      tags: [Executions]
      summary: Download a result
      description: |
        The editor named in `runAs`, and admins; with `resultVisibility: TENANT`, any viewer.
        409 while the execution is unfinished, 404 if it left no result, and 410 once that has expired.
      parameters: *download
      responses:
        <<: [*problems, *notFound, *conflict, *gone]
        "200": *result
  /v1/executions/{id}/steps:
    parameters: *byId
    get:
      operationId: listSteps
      tags: [Executions]
      summary: List a workflow run's steps, in the order that they began
      description: Viewer. Outputs are only for those who may read the execution's result, and expire as it would.
      parameters: *paging
      responses:
        <<: [*problems, *notFound]
        "200": {description: The workflow that ran and a page., content: {application/json: {schema: {$ref: "#/components/schemas/Steps"}}}}
  /v1/executions/{id}/deliveries:
    parameters: *byId
    get:
      operationId: listDeliveries
      tags: [Executions]
      summary: List what was sent about an execution, oldest first
      description: Viewer.
      parameters: *paging
      responses: *deliveriesRead
  /v1/deliveries/{id}/resend:
    parameters: *byId
    post:
      operationId: resendDelivery
      tags: [Executions]
      summary: Send a notice again to the same recipient
      description: The schedule's owner. 409 while it is still being tried, or if its webhook has been removed.
      parameters: *repeatable
      responses:
        <<: [*problems, *notFound, *conflict]
        "202": {description: The new delivery., headers: *replayed, content: {application/json: {schema: {$ref: "#/components/schemas/Delivery"}}}}

  /v1/queries/test:
    parameters: *identity
    post:
      operationId: testQuery
      tags: [Queries]
      summary: Try SQL now
      description: Editor. Runs read-only, as the caller, for at most a minute. A tenant may have four tests running on a node.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/QueryTrialRequest"}
            example: {queryText: "SELECT * FROM orders WHERE order_date = {{scheduled_date}}", limit: 10}
      responses:
        <<: [*problems, *overQuota]
        "200": {description: The first rows or the engine's error., content: {application/json: {schema: {$ref: "#/components/schemas/QueryTrial"}}}}
  /v1/saved-queries:
    parameters: *identity
    post:
      operationId: createSavedQuery
      tags: [Queries]
      summary: Save a query for schedules to share
      description: Editor.
      parameters: *repeatable
      requestBody: &savedQueryBody {$ref: "#/components/requestBodies/SavedQuery"}
      responses:
        <<: [*problems, *conflict]
        "201":
          description: The new saved query.
          headers: {<<: [*located, *tagged]}
          content: &savedQuery {application/json: {schema: {$ref: "#/components/schemas/SavedQuery"}}}
    get:
      operationId: listSavedQueries
      tags: [Queries]
      summary: List saved queries, by name
      description: Viewer.
      parameters:
        - {name: q, in: query, description: "Part of the name, in any letter case.", schema: {type: string, maxLength: 200}}
        - *limit
        - *cursor
      responses:
        <<: *problems
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/SavedQueryPage"}}}}
  /v1/saved-queries/{id}:
    parameters: *byId
    get:
      operationId: getSavedQuery
      tags: [Queries]
      summary: Read a saved query
      description: Viewer.
      responses:
        <<: [*problems, *notFound]
        "200": &savedQueryReply {description: The saved query., headers: *tagged, content: *savedQuery}
    put:
      operationId: replaceSavedQuery
      tags: [Queries]
      summary: Replace a saved query
      description: &revisesUsers |
        Owner. New SQL or defaults give every schedule that runs it a new revision, all or nothing. That needs an admin
        if any of them is someone else's (403), and is refused if any would be left invalid (409).
      parameters: *conditional
      requestBody: *savedQueryBody
      responses: &savedQueryChanged
        <<: [*problems, *notFound, *conflict, *stale]
        "200": *savedQueryReply
    patch:
      operationId: patchSavedQuery
      tags: [Queries]
      summary: Change some fields of a saved query
      description: *revisesUsers
      parameters: *conditional
      requestBody:
        required: true
        content:
          application/merge-patch+json: &savedQueryPatch {schema: {$ref: "#/components/schemas/SavedQueryFields"}}
          application/json: *savedQueryPatch
      responses: *savedQueryChanged
    delete:
      operationId: deleteSavedQuery
      tags: [Queries]
      summary: Delete a saved query
      description: Owner. 409 while a schedule runs it.
      parameters: *conditional
      responses: {<<: [*deleted, *problems, *notFound, *conflict, *stale]}
  /v1/saved-queries/{id}/revisions:
    parameters: *byId
    get:
      operationId: listSavedQueryRevisions
      tags: [Queries]
      summary: See who changed what, newest first
      description: Viewer.
      parameters: *paging
      responses:
        <<: [*problems, *notFound]
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/SavedQueryRevisionPage"}}}}

  /v1/workflows:
    parameters: *identity
    post:
      operationId: createWorkflow
      tags: [Workflows]
      summary: Create a workflow
      description: Editor. Every bad step is blamed by its path. Saving fixes each step's engine, and contacts none.
      parameters: *repeatable
      requestBody: &workflowBody {$ref: "#/components/requestBodies/Workflow"}
      responses:
        <<: [*problems, *conflict]
        "201":
          description: Its first version.
          headers: {<<: [*located, *tagged]}
          content: &workflow {application/json: {schema: {$ref: "#/components/schemas/Workflow"}}}
    get:
      operationId: listWorkflows
      tags: [Workflows]
      summary: List the newest version of each workflow, by name
      description: Viewer.
      parameters:
        - {name: q, in: query, description: "Part of the name, in any letter case.", schema: {type: string, maxLength: 200}}
        - *limit
        - *cursor
      responses:
        <<: *problems
        "200": &workflowPage {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/WorkflowPage"}}}}
  /v1/workflows/{name}:
    parameters: &byWorkflow [*tenant, *user, &workflowName {name: name, in: path, required: true, description: In any letter case., schema: {type: string}}]
    get:
      operationId: getWorkflow
      tags: [Workflows]
      summary: Read a workflow's newest version
      description: Viewer.
      parameters:
        - {name: label, in: query, description: The newest version that has this label., schema: {type: string, maxLength: 200}}
      responses: &workflowRead
        <<: [*problems, *notFound]
        "200": &workflowReply {description: The version., headers: *tagged, content: *workflow}
    put:
      operationId: replaceWorkflow
      tags: [Workflows]
      summary: Add a version of a workflow
      description: &revisesFollowers |
        Owner. Every schedule that follows the new version gets a new revision, all or nothing. That needs an admin if any of
        them is someone else's (403), and is refused if any would be left invalid (409). An edit that changes nothing adds no version.
      parameters: *conditional
      requestBody: *workflowBody
      responses: &workflowChanged
        <<: [*problems, *notFound, *conflict, *stale]
        "200": *workflowReply
    patch:
      operationId: patchWorkflow
      tags: [Workflows]
      summary: Add a version that differs from the newest in some fields
      description: *revisesFollowers
      parameters: *conditional
      requestBody:
        required: true
        content:
          application/merge-patch+json: &workflowFields {schema: {$ref: "#/components/schemas/WorkflowFields"}}
          application/json: *workflowFields
          application/yaml: *workflowFields
      responses: *workflowChanged
    delete:
      operationId: deleteWorkflow
      tags: [Workflows]
      summary: Delete a workflow, with all its versions
      description: Owner. 409 while a schedule runs it. Unfinished runs of it go on, and past ones can still be shown.
      parameters: *conditional
      responses: {<<: [*deleted, *problems, *notFound, *conflict, *stale]}
  /v1/workflows/{name}/versions:
    parameters: *byWorkflow
    get:
      operationId: listWorkflowVersions
      tags: [Workflows]
      summary: List a workflow's versions, newest first
      description: Viewer.
      parameters: *paging
      responses:
        <<: [*problems, *notFound]
        "200": *workflowPage
  /v1/workflows/{name}/versions/{version}:
    parameters: [*tenant, *user, *workflowName, {name: version, in: path, required: true, schema: {type: integer, minimum: 1}}]
    get:
      operationId: getWorkflowVersion
      tags: [Workflows]
      summary: Read one version of a workflow
      description: Viewer.
      responses: *workflowRead

  /v1/calendars:
    parameters: *identity
    post:
      operationId: createCalendar
      tags: [Calendars]
      summary: Create a calendar
      description: Editor.
      parameters:
        - *key
        - {name: name, in: query, description: Names the calendar when the body is an iCalendar file., schema: {type: string}}
      requestBody: &calendarBody {$ref: "#/components/requestBodies/Calendar"}
      responses:
        <<: [*problems, *conflict]
        "201":
          description: The new calendar.
          headers: {<<: [*located, *tagged]}
          content: &calendar {application/json: {schema: {$ref: "#/components/schemas/Calendar"}}}
    get:
      operationId: listCalendars
      tags: [Calendars]
      summary: List calendars, by name
      description: Viewer.
      parameters: *paging
      responses:
        <<: *problems
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/CalendarPage"}}}}
  /v1/calendars/{name}:
    parameters: *byName
    get:
      operationId: getCalendar
      tags: [Calendars]
      summary: Read a calendar
      description: Viewer.
      responses:
        <<: [*problems, *notFound]
        "200": &calendarReply {description: The calendar., headers: *tagged, content: *calendar}
    put:
      operationId: replaceCalendar
      tags: [Calendars]
      summary: Replace a calendar
      description: &followsCalendar Owner. Its schedules follow it from their next slot. Changing its dates needs an admin if any of them is someone else's (403).
      parameters: *conditional
      requestBody: *calendarBody
      responses: &calendarChanged
        <<: [*problems, *notFound, *stale]
        "200": *calendarReply
    patch:
      operationId: patchCalendar
      tags: [Calendars]
      summary: Change some fields of a calendar, or add a file's dates to it
      description: *followsCalendar
      parameters: *conditional
      requestBody:
        required: true
        content:
          application/merge-patch+json: &calendarPatch {schema: {$ref: "#/components/schemas/CalendarFields"}}
          application/json: *calendarPatch
          text/calendar: {schema: {type: string}}
      responses: *calendarChanged
    delete:
      operationId: deleteCalendar
      tags: [Calendars]
      summary: Delete a calendar
      description: Owner. 409 while a schedule uses it.
      parameters: *conditional
      responses: {<<: [*deleted, *problems, *notFound, *conflict, *stale]}

  /v1/data-sources:
    parameters: *identity
    post:
      operationId: createDataSource
      tags: [Data sources]
      summary: Add a data source
      description: Admin. Saving does not contact it.
      parameters: *repeatable
      requestBody: &sourceBody {$ref: "#/components/requestBodies/DataSource"}
      responses:
        <<: [*problems, *conflict]
        "201":
          description: The new data source.
          headers: {<<: [*located, *tagged]}
          content: &source {application/json: {schema: {$ref: "#/components/schemas/DataSource"}}}
    get:
      operationId: listDataSources
      tags: [Data sources]
      summary: List data sources, by name
      description: Viewer.
      parameters: *paging
      responses:
        <<: *problems
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/DataSourcePage"}}}}
  /v1/data-sources/{name}:
    parameters: *byName
    get:
      operationId: getDataSource
      tags: [Data sources]
      summary: Read a data source
      description: Viewer.
      responses:
        <<: [*problems, *notFound]
        "200": &sourceReply {description: The data source., headers: *tagged, content: *source}
    put:
      operationId: replaceDataSource
      tags: [Data sources]
      summary: Replace a data source
      description: &changesSource Admin. Statements that are running finish on the old settings.
      parameters: *conditional
      requestBody: *sourceBody
      responses: &sourceChanged
        <<: [*problems, *notFound, *stale]
        "200": *sourceReply
    patch:
      operationId: patchDataSource
      tags: [Data sources]
      summary: Change some fields of a data source
      description: *changesSource
      parameters: *conditional
      requestBody:
        required: true
        content:
          application/merge-patch+json: &sourcePatch {schema: {$ref: "#/components/schemas/DataSourceFields"}}
          application/json: *sourcePatch
      responses: *sourceChanged
    delete:
      operationId: deleteDataSource
      tags: [Data sources]
      summary: Delete a data source
      description: Admin. 409 while a schedule uses it, or a workflow does in its newest version or in one that a schedule runs.
      parameters: *conditional
      responses: {<<: [*deleted, *problems, *notFound, *conflict, *stale]}
  /v1/data-sources/{name}/test:
    parameters: *byName
    post:
      operationId: testDataSource
      tags: [Data sources]
      summary: Connect to a data source
      description: Admin. Runs a trivial statement.
      responses:
        <<: [*problems, *notFound, *overQuota]
        "200": {description: Whether it answered., content: {application/json: {schema: {$ref: "#/components/schemas/Trial"}}}}

  /v1/export:
    parameters: *identity
    get:
      operationId: exportAll
      tags: [Schedules]
      summary: Export all that the tenant has defined
      description: |
        Viewer. Streamed, in order of name. Defaults are left out, and so is `owner` where it is the caller. Webhook URLs and
        secret headers are redacted. A schedule that is not `ACTIVE` has `paused: true`, unless it is waiting out an outage.
      parameters:
        - {name: format, in: query, description: "The default is `json`, unless `Accept` asks for YAML.", schema: {type: string, enum: [json, yaml]}}
      responses:
        <<: [*problems, *conflict]
        "200":
          description: A document for `POST /v1/import`.
          content: &manifests
            application/json: &manifest {schema: {$ref: "#/components/schemas/Manifest"}}
            application/yaml: *manifest
  /v1/import:
    parameters: *identity
    post:
      operationId: importAll
      tags: [Schedules]
      summary: Create and update things to match a document
      description: |
        Editor; changing or pruning what is another's needs an admin. Things are matched by name, and it is all or nothing.
        What is already as the document says is left alone. Errors name fields as `schedules[3].cronExpression`.
        It is 409 if something changed while the import was being checked; send it again.
      parameters:
        - *key
        - {name: dryRun, in: query, description: "Report what would change, and change nothing.", schema: {type: boolean}}
        - {name: paused, in: query, description: New schedules start paused., schema: {type: boolean}}
        - {name: set, in: query, description: A name under which what this import makes is remembered., schema: {type: string}}
        - {name: prune, in: query, description: "Delete what imports of this `set` made that the document lacks.", schema: {type: boolean}}
      requestBody: {required: true, content: *manifests}
      responses:
        <<: [*problems, *conflict, *overQuota]
        "200": {description: "What was done, or would be.", headers: *replayed, content: {application/json: {schema: {$ref: "#/components/schemas/ImportReport"}}}}

  /v1/admin/workers:
    parameters: *identity
    get:
      operationId: getWorkers
      tags: [Admin]
      summary: Read the worker count
      description: Operator.
      responses: &workersRead
        <<: *problems
        "200":
          description: The count in force.
          content: &workers {application/json: {schema: {$ref: "#/components/schemas/Workers"}}}
    put:
      operationId: setWorkers
      tags: [Admin]
      summary: Set the worker count
      description: Operator. Takes effect at once on every node, and is kept across restarts.
      requestBody: {required: true, content: *workers}
      responses: *workersRead
  /v1/admin/tenants/{id}:
    parameters:
      - *tenant
      - *user
      - {name: id, in: path, required: true, description: Any tenant's id., schema: {type: string, maxLength: 255}}
    get:
      operationId: getTenant
      tags: [Admin]
      summary: Read a tenant's settings and usage
      description: Operator. A tenant that has never been seen has the defaults.
      responses:
        <<: [*problems, *notFound]
        "200": &tenantReply {description: The tenant., headers: *tagged, content: {application/json: {schema: {$ref: "#/components/schemas/Tenant"}}}}
    put:
      operationId: setTenant
      tags: [Admin]
      summary: Replace a tenant's settings
      description: Operator. A field that is left out takes its default.
      parameters: *conditional
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TenantFields"}
            example: {share: 2, maxSchedules: 5000, allowedMailDomains: [example.com]}
      responses:
        <<: [*problems, *notFound, *stale]
        "200": *tenantReply

  /downloads/{id}:
    get:
      operationId: getLinkedResult
      tags: [Node]
      summary: Download a result by a signed link
      description: Notices carry these links. The signature stands in for a token, for this execution alone. Unknown parameters are ignored.
      security: []
      parameters: &linkParameters
        - *id
        - {name: tenant, in: query, required: true, schema: {type: string}}
        - {name: expires, in: query, required: true, description: Unix time., schema: {type: integer, format: int64}}
        - {name: signature, in: query, required: true, schema: {type: string}}
        - *format
        - *offset
        - *rows
        - *raw
      responses:
        <<: [*problems, *notFound, *gone]
        "200": *result
    head:
      operationId: checkLinkedResult
      tags: [Node]
      summary: See that a signed link works
      security: []
      parameters: *linkParameters
      responses:
        "200": {description: The headers of the download.}
        "403": {description: The link is not valid.}
        "404": {description: There is no such result.}
        "410": {description: The link or the result has expired.}
        default: {description: Any other status that `GET` would give.}
  /healthz:
    get:
      operationId: getHealth
      tags: [Node]
      summary: See that the process is up
      security: []
      responses:
        "200": {description: It is., content: &health {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
  /readyz:
    get:
      operationId: getReadiness
      tags: [Node]
      summary: See that the node reaches its store, and is not stopping
      security: []
      responses:
        "200": {description: It can serve., content: *health}
        "503": {$ref: "#/components/responses/Unavailable"}
  /openapi.yaml:
    get:
      operationId: getDocument
      tags: [Node]
      summary: Read this document
      security: []
      responses:
        "200": {description: This document., content: {application/yaml: {schema: {type: string}}}}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: The claims `sub`, `tenant_id` and `exp` are required; `roles` and `email` are optional. `qsched token` prints one.

  parameters:
    Tenant: {name: X-Tenant-ID, in: header, required: true, description: "The token's tenant. Missing is 400, and another is 403.", schema: {type: string}}
    User: {name: X-User-ID, in: header, description: "If given, it must be the token's user (403).", schema: {type: string}}
    IfMatch: {name: If-Match, in: header, description: An ETag. The change is refused with 412 unless that is still the present one., schema: {type: string, example: '"3"'}}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: |
        Makes the call safe to send again for 24 hours: the same body gets the same reply and has no second effect, and
        another body is 422. It is scoped to the tenant, user and path. A call that was refused is not remembered.
      schema: {type: string, maxLength: 255}
    Id: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    Name: {name: name, in: path, required: true, description: Letter case matters., schema: {type: string}}
    Limit: {name: limit, in: query, description: Items on a page., schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    Cursor: {name: cursor, in: query, description: The last page's `nextCursor`., schema: {type: string}}
    Text: {name: q, in: query, description: "Part of a schedule's name or description, in any letter case.", schema: {type: string, maxLength: 200}}
    ExecutionStatus:
      name: status
      in: query
      description: Any of these.
      explode: false
      schema: {type: array, items: {$ref: "#/components/schemas/ExecutionStatus"}}
    From: {name: from, in: query, description: "The earliest `scheduledAt`. Without an offset, it is in UTC.", schema: {type: string, example: "2031-03-01"}}
    To: {name: to, in: query, description: The latest `scheduledAt`. A date alone means all of that day., schema: {type: string}}
    Format: {name: format, in: query, schema: {type: string, enum: [json, ndjson, csv, xlsx, parquet], default: json}}
    Offset: {name: offset, in: query, description: Rows to skip., schema: {type: integer, format: int64, minimum: 0, default: 0}}
    Rows: {name: limit, in: query, description: "The most rows to send. Without it, all are streamed.", schema: {type: integer, format: int64, minimum: 0}}
    Raw:
      name: raw
      in: query
      description: For CSV. Plain RFC 4180, without the byte-order mark or the `'` before text that a spreadsheet would run.
      schema: {type: boolean, default: false}

  headers:
    Location: {description: The path of what was made., required: true, schema: {type: string, pattern: ^/v1/}}
    ETag: {description: "For If-Match. It is the revision or version, in quotes, of a thing that has one.", required: true, schema: {type: string, pattern: '^"[0-9]+"$'}}
    Replayed: {description: Set if this is the stored reply to an earlier call with the same Idempotency-Key., schema: {type: boolean}}

  requestBodies:
    Schedule:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/ScheduleInput"}
          example:
            name: Daily Revenue Report
            queryText: SELECT region, SUM(revenue) AS total FROM orders WHERE order_date = {{scheduled_date}} GROUP BY region
            scheduleType: CRON
            cronExpression: 0 6 * * *
            timezone: America/New_York
            notificationEmails: data-team@example.com
    Reason:
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              reason: &reasonField {type: string, maxLength: 1000, description: "Why. Without it, the record says who."}
    SavedQuery:
      required: true
      content:
        application/json:
          schema: {allOf: [{$ref: "#/components/schemas/SavedQueryFields"}, {required: [name, queryText]}]}
          example: {name: Orders of a region, queryText: "SELECT * FROM orders WHERE region = {{region}}", parameters: {region: {type: STRING}}}
    Workflow:
      required: true
      content:
        application/json: &wholeWorkflow
          schema: {allOf: [{$ref: "#/components/schemas/WorkflowFields"}, {required: [steps]}]}
          example:
            name: daily-orders
            steps:
              - {name: load, sql: "INSERT INTO daily SELECT * FROM orders WHERE order_date = {{scheduled_date}}"}
              - {http: "POST https://example.com/loaded", body: {rows: "{{steps.load.rowCount}}"}}
        application/yaml: *wholeWorkflow
    Calendar:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/CalendarFields"}
          example: {name: holidays, dates: ["2031-12-25", "2032-01-01"]}
        text/calendar: {schema: {type: string}}
    DataSource:
      required: true
      content:
        application/json:
          schema: {allOf: [{$ref: "#/components/schemas/DataSourceFields"}, {required: [url]}]}
          example: {name: shop, engineType: POSTGRES, url: "postgres://reports:password@db.example.com:5432/shop"}

  responses:
    Schedule: {description: The schedule., headers: {<<: [*tagged, *replayed]}, content: *schedule}
    Execution:
      description: The execution.
      headers: *replayed
      content: &execution {application/json: {schema: {$ref: "#/components/schemas/Execution"}}}
    NewExecution: {description: "The new execution. Wait for it at its Location, with `?wait=30s`.", headers: *located, content: *execution}
    Result:
      description: The rows, streamed. If that fails part-way the connection is cut, so that a part cannot pass for the whole.
      headers:
        X-Execution-ID: {description: Whose result this is., required: true, schema: {$ref: "#/components/schemas/Id"}}
        Content-Disposition: {description: "A file name, for every format but JSON.", schema: {type: string}}
      content:
        application/json: {schema: {$ref: "#/components/schemas/Result"}}
        application/x-ndjson: {schema: {type: string}}
        text/csv: {schema: {type: string}}
        application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: &file {schema: {type: string, format: binary}}
        application/vnd.apache.parquet: *file
    Unreadable:
      description: "`unreadable`: the body is not a JSON object, or X-Tenant-ID is missing."
      content: &problem {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Unauthenticated:
      description: "`unauthenticated`: the token is missing, expired or badly signed."
      headers: {WWW-Authenticate: {required: true, schema: {type: string}}}
      content: *problem
    Forbidden: {description: "`forbidden`: the role is too low, it is someone else's, a header differs from the token, or the tenant is suspended.", content: *problem}
    NotFound: {description: "`not_found`: the tenant has no such thing.", content: *problem}
    Conflict: {description: "`conflict`: the name is taken, the thing is in use, or its state does not allow this.", content: *problem}
    Gone: {description: "`gone`: the result or the link has expired.", content: *problem}
    Stale: {description: "`stale`: If-Match is not the present ETag.", content: *problem}
    TooLarge: {description: "`too_large`: the body or its SQL is over a limit, which the message names.", content: *problem}
    Invalid: {description: "`invalid`: `errors` lists every bad field. Nothing was stored.", content: *problem}
    OverQuota: {description: "`over_quota`: the message names the quota.", content: *problem}
    Unavailable:
      description: "`unavailable`: the store cannot be reached, or the node is stopping."
      headers: {Retry-After: {description: Seconds., required: true, schema: {type: integer}}}
      content: *problem

  schemas:
    Id: {type: string, format: uuid}
    Time: &time {type: string, format: date-time}
    OptionalTime: &optionalTime {<<: *time, nullable: true}
    NextCursor: {type: string, nullable: true, description: Send it as `cursor` for the next page. Null on the last.}
    ScheduleStatus: &scheduleStatus
      type: string
      enum: [ACTIVE, PAUSED, DISABLED, COMPLETED, EXPIRED]
      description: "`DISABLED` is by hand or by failures, `COMPLETED` follows the last run, and `EXPIRED` is past `endTime`."
    ExecutionStatus:
      type: string
      enum: [QUEUED, RUNNING, RETRYING, SUCCESS, FAILED, TIMEOUT, UNKNOWN, CANCELLED, SKIPPED]
      description: The first three are unfinished. `UNKNOWN` is a write whose outcome was lost; it counts as a failure, like `FAILED` and `TIMEOUT`.
    EngineType: &engineType {type: string, enum: [TRINO, DUCKDB, POSTGRES, MYSQL]}
    Scalar: {anyOf: [{type: string}, {type: number}, {type: boolean}]}
    TextOrList: &textOrList {oneOf: [{type: string}, {type: array, items: {type: string}}]}
    Health:
      <<: &object {type: object, additionalProperties: false}
      required: [status]
      properties:
        status: {type: string, enum: [ok, ready]}

    Problem:
      <<: *object
      required: [type, title, status, code, detail, errors]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code:
          type: string
          description: Stable, for programs to go by.
          enum: [unreadable, unauthenticated, forbidden, not_found, method_not_allowed, conflict, gone, stale, too_large, invalid, over_quota, internal, unavailable]
        detail: {type: string, minLength: 1, description: The cause and the mend.}
        errors:
          type: array
          items:
            <<: *object
            required: [field, message]
            properties:
              field: {type: string, description: "A path such as `webhooks[0].url`, or the name of a parameter or header."}
              message: {type: string}
      example:
        type: about:blank
        title: Unprocessable Entity
        status: 422
        code: invalid
        detail: "priority: it must be from 1 to 10, not 11"
        errors: [{field: priority, message: "it must be from 1 to 10, not 11"}]

    Parameters:
      type: object
      maxProperties: 1000
      description: |
        Values for the `{{names}}` in the SQL, which reach the engine typed and never as spliced text. Names are read in lower case.
        A bare value is a STRING, BOOLEAN, INTEGER, DECIMAL or (with an exponent) DOUBLE, unless a saved query declares its type.
        For a workflow they are its input. Names are then spelled as its `inputs` are, and a value may also be a list, an object or null.
      additionalProperties:
        nullable: true
        anyOf: [{$ref: "#/components/schemas/Scalar"}, {$ref: "#/components/schemas/TypedValue"}, {$ref: "#/components/schemas/AnyValue"}]
      example: {region: EMEA, top: 10, since: {type: DATE, value: "2031-01-01"}}
    AnyValue: {nullable: true, description: Any JSON.}
    TypedValue:
      type: object
      properties:
        type:
          type: string
          enum: [STRING, INTEGER, DECIMAL, DOUBLE, BOOLEAN, DATE, TIMESTAMP, JSON]
          description: "`JSON` is for a workflow's input that would otherwise be read as a typed value."
        value: {nullable: true, description: "Text, a number, a boolean or null. A saved query may leave it out, so that each schedule must give one."}
    Webhook:
      <<: *object
      required: [url]
      properties:
        url: {type: string, maxLength: 4000, description: Read back with all but its host redacted. Send that form to keep it.}
        format: {type: string, enum: [JSON, SLACK], description: "`SLACK` for hooks.slack.com, else `JSON`."}
        secret: {type: string, description: "Signs each delivery: `whsec_` and 24 to 64 bytes in base64. If left out, one is made and shown once."}
    Alert:
      <<: *object
      required: [when]
      description: Tells the readers when a result meets a condition.
      properties:
        when: {type: string, enum: [ROWS, NO_ROWS, CHANGED, THRESHOLD]}
        column: {type: string, description: "For `THRESHOLD`, which holds if any row compares so with `value`."}
        operator: {type: string, enum: [">", ">=", "<", "<=", "=", "!="]}
        value: {$ref: "#/components/schemas/Scalar"}
        repeatAfterSeconds: {type: integer, minimum: 0, maximum: 31622400, description: "How often it is told while it holds: a day by default, and 0 for once. Not for `CHANGED`."}
      example: {when: THRESHOLD, column: total, operator: "<", value: 1000}

    PreviewRequest:
      <<: *object
      properties:
        <<: &timing
          scheduleType:
            type: string
            enum: [ONCE, INTERVAL, CRON, DAILY, WEEKLY, MONTHLY]
            description: Implied by `cronExpression` or an interval. The others need `startTime`, whose wall-clock time they repeat. A timing field of another type is refused.
          cronExpression: {type: string, description: Five to seven fields. It must have a future date., example: 0 6 * * MON-FRI}
          cronDialect: {type: string, enum: [UNIX, SPRING, QUARTZ], description: Inferred from the expression.}
          intervalSeconds: {type: integer, format: int64, minimum: 1, maximum: 3162240000, description: "A fixed grid from `startTime`. Without that, the first slot is one interval after saving."}
          intervalMs: {type: integer, format: int64, minimum: 100, maximum: 3162240000000, description: In place of `intervalSeconds`.}
          startTime: {type: string, description: "Inclusive. Without an offset, it is in `timezone`. `ONCE` over a minute in the past is refused.", example: "2031-03-01 09:00"}
          endTime: {type: string, description: Inclusive. A date alone means all of that day.}
          timezone: &timezone {type: string, default: UTC, description: An IANA name. It is also the query's zone., example: Europe/Paris}
          calendar: {type: string, description: The name of a calendar whose dates are skipped.}
          maxRuns: {type: integer, format: int64, minimum: 1, description: Completes after this many scheduled runs. Skipped slots do not count.}
          jitterSeconds: {type: integer, minimum: 0, maximum: 86400, default: 0, description: "A stable delay of up to this. `scheduledAt` does not move."}
        after: {type: string, description: Exclusive. Now by default.}
        count: {type: integer, minimum: 1, maximum: 1000, default: 5}
    Preview:
      <<: *object
      required: [description, times]
      properties:
        description: {type: string}
        times: {type: array, items: *time}

    QueryTrialRequest:
      <<: *object
      properties:
        <<: &statement
          queryText: &queryText {type: string, description: "One statement, of at most 1 MiB by default. It may end in `;`, and hold comments and `{{names}}`."}
          savedQueryId: {type: string, format: uuid, description: In place of `queryText`.}
          parameters: {$ref: "#/components/schemas/Parameters"}
          engineType: {<<: *engineType, description: "The data source's; else `TRINO` if it is configured; else `DUCKDB`, which is for embedded mode only."}
          dataSource: {type: string, description: "One of the tenant's. Without it, the engine's default source."}
          catalog: {type: string, maxLength: 255, description: The source's by default.}
          schema: {type: string, maxLength: 255, description: The source's by default.}
          sessionProperties: {type: object, additionalProperties: {$ref: "#/components/schemas/Scalar"}, description: Only those that the source allows.}
        timezone: *timezone
        scheduledAt: {type: string, description: "The slot that `{{scheduled_time}}` and the like stand for. Now by default."}
        limit: {type: integer, minimum: 1, maximum: 1000, default: 100}
    Trial:
      <<: *object
      required: [ok, durationMs, error]
      properties: &trial
        ok: {type: boolean}
        durationMs: &count {type: integer, format: int64, minimum: 0}
        error: {$ref: "#/components/schemas/Failure"}
    QueryTrial:
      <<: *object
      required: [ok, durationMs, error, columns, rows, rowCount, truncated]
      properties:
        <<: *trial
        columns: {$ref: "#/components/schemas/Columns"}
        rows: {$ref: "#/components/schemas/Rows"}
        rowCount: {<<: *count, description: The length of `rows`.}
        truncated: {type: boolean, description: Set if there were more rows.}

    ScheduleFields:
      <<: *object
      properties:
        <<: [*statement, *timing]
        name: &name {type: string, minLength: 1, maxLength: 200, description: "Unique in the tenant, whatever the letter case."}
        description: &description {type: string, maxLength: 4000}
        owner: {type: string, maxLength: 255, description: "The user that it runs as: its creator, unless an admin names another. A change cancels what has not started."}
        workflowName:
          type: string
          description: In place of `queryText`. Its steps have their own engine, source, session, `access` and `idempotent`, so those fields are then refused.
        workflowVersion: {type: integer, minimum: 1, description: "Pins a version. Without it, each new version gives the schedule a new revision."}
        workflowLabel: {type: string, maxLength: 200, description: In place of `workflowVersion`. Follows only the versions that have this label.}
        paused: {type: boolean, writeOnly: true, description: "True saves it as `PAUSED`, and false resumes it if it is."}
        access: {type: string, enum: [READ, WRITE], description: From the statement by default; required if no engine knows its first word. A `READ` runs read-only.}
        idempotent: {type: boolean, default: false, description: Lets a `WRITE` whose outcome was lost be sent again.}
        catchUp:
          type: string
          enum: [LATEST, ALL, NONE]
          description: Which overdue slots run. `NONE` also skips the latest if it is over a minute late. `LATEST` by default, but `ALL` for a `WRITE` that uses a slot value.
        overlap:
          type: string
          enum: [SKIP, QUEUE, ALLOW, REPLACE]
          description: What becomes of a slot that arrives while a run is unfinished. `SKIP` by default, but `QUEUE` for a `WRITE` that uses a slot value.
        priority: {type: integer, minimum: 1, maximum: 10, default: 5, description: "1 goes first, within the tenant."}
        timeoutSeconds: {type: integer, minimum: 1, maximum: 604800, default: 3600, description: For each attempt. The query is then stopped on the engine.}
        maxRetries: {type: integer, minimum: 0, maximum: 1000, default: 3, description: Attempts after the first. Errors that cannot pass are not retried.}
        retryDelaySeconds: {type: integer, minimum: 0, maximum: 604800, default: 60}
        retryBackoff: {type: number, format: double, minimum: 1, maximum: 100, default: 1, description: Multiplies the delay after each attempt.}
        disableAfterFailures: {type: integer, minimum: 0, maximum: 1000000, default: 5, description: Failures in a row. 0 is never.}
        storeResults: {type: boolean, default: true}
        resultRetentionDays: {type: integer, minimum: 1, maximum: 36500, default: 30}
        resultVisibility: {type: string, enum: [OWNER, TENANT], default: OWNER, description: "`TENANT` lets the whole tenant read results."}
        notifyOnSuccess: {type: boolean, description: "False by default, but true with `attachResult` and no `alert`."}
        notifyOnFailure: {type: boolean, default: true}
        notificationEmails: {<<: *textOrList, description: "Split on commas, semicolons and line ends; `Name <a@example.com>` is fine. At most 100 by default. Read back as one string."}
        failureEmails: {<<: *textOrList, description: "Who is told of failures: by default `notificationEmails`, else the owner."}
        attachResult: {type: string, enum: [CSV, XLSX], description: A result that is too large is linked instead.}
        webhooks: {type: array, items: {anyOf: [{$ref: "#/components/schemas/Webhook"}, {type: string}]}, description: At most 10 by default. A bare URL is read back as an object.}
        alert: {$ref: "#/components/schemas/Alert"}
        deadlineSeconds: {type: integer, minimum: 1, maximum: 31622400, description: Notifies if a slot has no success this long after it was due.}
        id: &ownId {type: string, format: uuid, readOnly: true}
        tenantId: {type: string, readOnly: true}
        revision: &revision {type: integer, minimum: 1, readOnly: true}
        status: {<<: *scheduleStatus, readOnly: true}
        statusReason: {type: string, nullable: true, readOnly: true}
        alertState: {type: string, enum: [UNCHECKED, OK, TRIGGERED], readOnly: true, description: Only with an alert.}
        nextScheduledAt: {<<: *optionalTime, readOnly: true}
        createdAt: &stamp {<<: *time, readOnly: true}
        updatedAt: *stamp
    ScheduleInput:
      description: Besides a name, it needs `queryText`, `savedQueryId` or `workflowName`, and a timing.
      allOf: [{$ref: "#/components/schemas/ScheduleFields"}, {required: [name]}]
    ScheduleDefinition:
      description: A schedule's fields with their defaults spelled out. Those that have no value are left out.
      allOf:
        - $ref: "#/components/schemas/ScheduleFields"
        - required: [name, owner, scheduleType, timezone, jitterSeconds, catchUp, overlap, priority,
            timeoutSeconds, maxRetries, retryDelaySeconds, retryBackoff, disableAfterFailures,
            storeResults, resultRetentionDays, resultVisibility, notifyOnSuccess, notifyOnFailure]
        - oneOf: [{required: [engineType, access, idempotent]}, {required: [workflowName]}]
    Schedule:
      allOf:
        - $ref: "#/components/schemas/ScheduleDefinition"
        - required: [id, tenantId, revision, status, statusReason, nextScheduledAt, createdAt, updatedAt]
    SchedulePage:
      <<: &page {<<: *object, required: [items, nextCursor]}
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Schedule"}}
        nextCursor: &nextCursor {$ref: "#/components/schemas/NextCursor"}
    ScheduleRevision:
      <<: *object
      required: [revision, changedBy, changedAt, changedFields, schedule]
      properties:
        <<: &authorship
          revision: *revision
          changedBy: {type: string}
          changedAt: *time
          changedFields: {type: array, items: {type: string}, description: Empty for the first revision.}
        schedule: {$ref: "#/components/schemas/ScheduleDefinition"}
    ScheduleRevisionPage:
      <<: *page
      properties: {items: {type: array, items: {$ref: "#/components/schemas/ScheduleRevision"}}, nextCursor: *nextCursor}

    BulkAction: {type: string, enum: [pause, resume, disable, enable, delete, transfer]}
    BulkRequest:
      <<: *object
      required: [action]
      properties:
        action: {$ref: "#/components/schemas/BulkAction"}
        ids: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Id"}}
        filter:
          <<: *object
          description: In place of `ids`, with the meanings of the list's parameters. An empty one picks all, and is refused for `delete`. With an `Idempotency-Key` it may pick at most 10,000.
          properties:
            status: {$ref: "#/components/schemas/TextOrList"}
            q: {type: string}
            name: {type: string}
            owner: {type: string}
            autoDisabled: {type: boolean}
            failing: {type: boolean}
        owner: {type: string, description: "The new owner, for `transfer`."}
        reason: *reasonField
    BulkOutcome:
      <<: *object
      required: [action, matched, count]
      properties:
        action: {$ref: "#/components/schemas/BulkAction"}
        matched: {<<: *count, description: Schedules that were picked.}
        count: {<<: *count, description: Those of them that changed.}

    TriggerRequest:
      <<: *object
      description: For a schedule that runs a workflow. Each parameter takes the place of the schedule's, in this execution and any retry of it.
      properties:
        parameters: {$ref: "#/components/schemas/Parameters"}
    BackfillRequest:
      <<: *object
      required: [from, to]
      properties:
        from: {type: string, description: "Inclusive. Without an offset, it is in the schedule's zone."}
        to: {type: string, description: "Inclusive. A date alone means all of that day. The span may hold 100,000 slots by default."}
        dryRun: {type: boolean, default: false, description: "Count and list the slots, and run nothing."}
        rerun: {type: boolean, default: false, description: "Include slots that have succeeded, and writes whose outcome is `UNKNOWN`."}
        force: {type: boolean, default: false, description: Run SQL that uses no slot value.}
    Backfill:
      <<: *object
      required: [id, scheduleId, from, to, count, succeeded, failed, cancelled]
      properties:
        id: {type: string, format: uuid, nullable: true, description: Null for a dry run.}
        scheduleId: &anId {$ref: "#/components/schemas/Id"}
        from: *time
        to: *time
        count: {<<: *count, description: Its slots. It has ended when the other three counts add up to this.}
        succeeded: *count
        failed: *count
        cancelled: *count
        times: {type: array, maxItems: 1000, items: *time, description: A dry run's first slots.}

    Failure:
      <<: *object
      nullable: true
      required: [code, message]
      properties:
        code: {type: string, description: "The engine's own name for the error, or one of qsched's, such as `TIMEOUT`, `SOURCE_UNREACHABLE` or `RESULT_TOO_LARGE`."}
        message: {type: string}
        line: {type: integer, minimum: 1, description: "In the SQL as it was written, if the engine says where."}
        column: {type: integer, minimum: 1}
    Attempt:
      <<: *object
      required: [node, startedAt, finishedAt, engineQueryId, error]
      properties:
        node: {type: string}
        startedAt: *optionalTime
        finishedAt: *optionalTime
        engineQueryId: &optionalText {type: string, nullable: true}
        error: {$ref: "#/components/schemas/Failure"}
    Execution:
      <<: *object
      required: [id, scheduleId, revision, trigger, tick, runAs, status, reason, scheduledAt, startedAt, finishedAt, rowCount, resultExpiresAt, error, attempts]
      properties:
        id: *anId
        scheduleId: *anId
        revision: *revision
        trigger: {type: string, enum: [SCHEDULE, MANUAL, BACKFILL]}
        tick: {<<: *count, nullable: true, description: "Numbers the scheduled runs from 1. Null for others, whose SQL sees 0."}
        backfillId: *anId
        retryOf: *anId
        runAs: {type: string, description: "Whose rights it has, and so who may read its result."}
        status: {$ref: "#/components/schemas/ExecutionStatus"}
        reason: {<<: *optionalText, description: "Why it was skipped, cancelled or not retried."}
        scheduledAt: *time
        skippedThrough: {<<: *time, description: The last slot of a skipped span that starts at `scheduledAt`.}
        startedAt: {<<: *optionalTime, description: When it first held a connection to the engine.}
        finishedAt: *optionalTime
        rowCount: {<<: *count, nullable: true, description: "Rows returned or changed, on success."}
        resultExpiresAt: {<<: *optionalTime, description: Null if no result was stored.}
        error: {$ref: "#/components/schemas/Failure"}
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
    ExecutionPage:
      <<: *page
      properties: &executions {items: {type: array, items: {$ref: "#/components/schemas/Execution"}}, nextCursor: *nextCursor}
    History:
      <<: *object
      required: [scheduleId, scheduleName, executionCount, successCount, failureCount, consecutiveFailures,
        lastExecutedAt, lastExecutionStatus, lastExecutionId, nextScheduledAt, items, nextCursor]
      properties:
        <<: *executions
        scheduleId: *anId
        scheduleName: {type: string}
        executionCount: {<<: *count, description: Successes and failures. Cancelled and skipped executions do not count.}
        successCount: *count
        failureCount: *count
        consecutiveFailures: *count
        lastExecutedAt: *optionalTime
        lastExecutionStatus: {type: string, nullable: true, enum: [SUCCESS, FAILED, TIMEOUT, UNKNOWN, null]}
        lastExecutionId: {type: string, format: uuid, nullable: true}
        nextScheduledAt: *optionalTime

    Columns:
      type: array
      description: Names may repeat.
      items:
        <<: *object
        required: [name, type]
        properties:
          name: {type: string}
          type: {type: string, description: As the engine spells it.}
    Rows:
      type: array
      description: |
        Every value is exact: integers are numbers with all their digits; decimals, `"NaN"` and `"Infinity"` are strings;
        times keep the engine's precision; binary is base64; nested values are JSON.
      items: {type: array, items: {nullable: true}}
    Result:
      <<: *object
      required: [columns, rows, rowCount]
      properties:
        columns: {$ref: "#/components/schemas/Columns"}
        rows: {$ref: "#/components/schemas/Rows"}
        rowCount: {<<: *count, description: "Rows in the whole result, whatever the page."}
      example: {columns: [{name: region, type: varchar}, {name: total, type: "decimal(38,2)"}], rows: [[EMEA, "1200.50"]], rowCount: 1}

    Delivery:
      <<: *object
      required: [id, event, channel, recipient, status, attempts, lastError, createdAt, nextAttemptAt, deliveredAt]
      properties:
        id: *anId
        event: {type: string, enum: [FAILED, UNKNOWN, SUCCEEDED, RECOVERED, DISABLED, SKIPPED, SOURCE_DOWN, BACKFILL_ENDED, ALERT, ALERT_CLEARED, LATE]}
        channel: {type: string, enum: [MAIL, JSON, SLACK]}
        recipient: {type: string, description: "A mail address, or a webhook's redacted URL."}
        status: {type: string, enum: [PENDING, SENT, SAVED_LOCALLY, FAILED]}
        attempts: *count
        lastError: *optionalText
        createdAt: *time
        nextAttemptAt: *optionalTime
        deliveredAt: *optionalTime
    DeliveryPage:
      <<: *page
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Delivery"}}, nextCursor: *nextCursor}

    SavedQueryFields:
      <<: *object
      properties:
        name: *name
        description: *description
        queryText: *queryText
        engineType: {<<: *engineType, description: "The SQL's dialect, and the engine of a new schedule that names none."}
        parameters: {$ref: "#/components/schemas/Parameters"}
        id: *ownId
        owner: &creator {type: string, readOnly: true, description: Its creator.}
        revision: *revision
        createdAt: *stamp
        updatedAt: *stamp
    SavedQuery:
      allOf: [{$ref: "#/components/schemas/SavedQueryFields"}, {required: [id, owner, revision, createdAt, updatedAt, name, queryText, engineType]}]
    SavedQueryPage:
      <<: *page
      properties: {items: {type: array, items: {$ref: "#/components/schemas/SavedQuery"}}, nextCursor: *nextCursor}
    SavedQueryRevision:
      <<: *object
      required: [revision, changedBy, changedAt, changedFields, savedQuery]
      properties: {<<: *authorship, savedQuery: {$ref: "#/components/schemas/SavedQueryFields"}}
    SavedQueryRevisionPage:
      <<: *page
      properties: {items: {type: array, items: {$ref: "#/components/schemas/SavedQueryRevision"}}, nextCursor: *nextCursor}

    WorkflowFields:
      <<: *object
      description: Text in `inputs`, `outputs` and steps may hold `{{expressions}}`, which read inputs, slot values and earlier steps' outputs.
      properties:
        name: &pathName {<<: *name, description: "Letters, digits, spaces, dots, dashes and underscores. Required on creation, and then fixed."}
        description: *description
        label: {type: string, maxLength: 200, description: "Your own name for this version, such as `stable`. A label means the newest version that has it."}
        inputs: {type: object, additionalProperties: &anyValue {$ref: "#/components/schemas/AnyValue"}, description: "Each input's default, or null if a schedule must give it."}
        anyInput: {type: boolean, default: false, description: Takes parameters that `inputs` does not list.}
        timeout: {type: string, description: "For the whole run, waits included.", example: 6h}
        steps: &steps {type: array, minItems: 1, items: {$ref: "#/components/schemas/Step"}}
        outputs: {nullable: true, description: "An object of values. A workflow from Conductor may have one `{{…}}` in its place."}
        id: *ownId
        owner: *creator
        version: *revision
        updatedBy: {type: string, readOnly: true, description: Who saved this version.}
        createdAt: *stamp
        updatedAt: *stamp
    Workflow:
      allOf: [{$ref: "#/components/schemas/WorkflowFields"}, {required: [id, owner, version, updatedBy, createdAt, updatedAt, name, steps]}]
    WorkflowPage:
      <<: *page
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Workflow"}}, nextCursor: *nextCursor}
    Step:
      <<: *object
      description: It has exactly one of `sql`, `http`, `wait`, `script`, `parallel` and `repeat`, and only the other fields that suit that kind.
      properties:
        name: {type: string, maxLength: 128, description: "Unique in the workflow. By default, its kind and a number, such as `sql2`."}
        if: {type: string, description: JavaScript. The step is skipped unless it holds.}
        with: {type: object, additionalProperties: *anyValue, description: Values that the step knows as `$.name`.}
        output: *anyValue
        timeout: {type: string, description: For `sql` and `http`., example: 5m}
        idempotent: {type: boolean, default: false, description: Lets a write or a `POST` whose outcome was lost be sent again.}
        sql: *queryText
        engineType: {<<: *engineType, description: "As for a schedule, and fixed on saving."}
        dataSource: {type: string}
        catalog: {type: string}
        schema: {type: string}
        sessionProperties: &scalars {type: object, additionalProperties: {$ref: "#/components/schemas/Scalar"}}
        access: {type: string, enum: [READ, WRITE], description: From the statement by default.}
        result: {type: boolean, default: false, description: Makes the step's rows the execution's result. Only one step may have it.}
        http: {type: string, description: A method (`GET` by default) and a URL whose host is written out., example: "POST https://example.com/orders/{{scheduled_date}}"}
        headers: *scalars
        secretHeaders: {<<: *scalars, description: "Stored encrypted, and read back redacted. Send that form to keep one, for the same scheme, host and port."}
        body: *anyValue
        allowStatus: {type: array, items: {type: integer, minimum: 200, maximum: 599}, description: "Statuses, besides 2xx, that do not fail the step."}
        wait: {type: string, description: "A duration, or `until` and a time.", example: 10m}
        script: {type: string, description: JavaScript. Its value is the step's output.}
        parallel: {type: array, description: "Branches, each a step or a list of steps.", items: {anyOf: [{$ref: "#/components/schemas/Step"}, *steps]}}
        repeat: *steps
        while: {type: string, description: "For `repeat`. JavaScript, asked after each pass."}
        every: {type: string, description: For `repeat`. The pause between passes.}
    StepRecord:
      <<: *object
      required: [key, name, kind, status, startedAt, finishedAt, error]
      properties:
        key: {type: string, description: Unique in the execution., example: "fetch#2"}
        name: {type: string, description: The step's name in the workflow.}
        passes: {type: array, items: {type: integer, minimum: 1}, description: "The pass of each loop around it, outermost first."}
        kind: {type: string, enum: [sql, http, wait, script, parallel, repeat]}
        status:
          type: string
          enum: [RUNNING, WAITING, SUCCESS, FAILED, SKIPPED, STOPPED]
          description: "`SKIPPED` is one whose `if` did not hold. `STOPPED` was running or waiting when its execution ended."
        startedAt: *optionalTime
        finishedAt: *optionalTime
        until: {<<: *time, description: When a wait ends.}
        engineQueryId: {type: string}
        error: {$ref: "#/components/schemas/Failure"}
        output: *anyValue
    Steps:
      <<: *page
      description: An execution of one statement has no `workflow` and no `items`. A step that has not begun is only in `workflow`.
      properties:
        workflow: {$ref: "#/components/schemas/Workflow"}
        parameters: {$ref: "#/components/schemas/Parameters"}
        outputs: *anyValue
        outputsWithheld: {type: string, description: Why neither `outputs` nor any step's `output` is shown.}
        items: {type: array, items: {$ref: "#/components/schemas/StepRecord"}}
        nextCursor: *nextCursor

    CalendarFields:
      <<: *object
      properties:
        name: *pathName
        description: *description
        dates: {type: array, items: {type: string, format: date}, description: "Dates in each schedule's own zone, read back sorted. Required unless `ical` is given."}
        ical: {type: string, writeOnly: true, description: "The text of an iCalendar file, whose events' dates are added to `dates`."}
        owner: *creator
        createdAt: *stamp
        updatedAt: *stamp
    Calendar:
      allOf: [{$ref: "#/components/schemas/CalendarFields"}, {required: [name, dates, owner, createdAt, updatedAt]}]
    CalendarPage:
      <<: *page
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Calendar"}}, nextCursor: *nextCursor}

    DataSourceFields:
      <<: *object
      properties:
        name: *pathName
        engineType: {type: string, enum: [TRINO, POSTGRES, MYSQL], description: "Required on creation, and then fixed."}
        url:
          type: string
          description: |
            Read back with `xxxxx` for its password or token. Sending that back keeps the secret, but only for the same scheme, user,
            host and port. The host must be public or in QSCHED_ALLOW_NETWORKS, unless an operator gave the URL.
        maxConcurrency: {type: integer, minimum: 1, maximum: 10000, default: 16, description: "Statements at once, across the cluster."}
        createdAt: *stamp
        updatedAt: *stamp
    DataSource:
      allOf: [{$ref: "#/components/schemas/DataSourceFields"}, {required: [name, engineType, url, maxConcurrency, createdAt, updatedAt]}]
    DataSourcePage:
      <<: *page
      properties: {items: {type: array, items: {$ref: "#/components/schemas/DataSource"}}, nextCursor: *nextCursor}

    Manifest:
      type: object
      description: Each item has the fields that create such a thing. Keys may be in any letter case, and a top-level key that starts with `x-` is ignored.
      properties:
        schedules:
          type: array
          items:
            type: object
            required: [name]
            properties:
              name: {type: string}
              savedQuery: {type: string, description: "The name of a saved query, in place of `savedQueryId`."}
              paused: {type: boolean, description: "True pauses an active schedule. False resumes only one that an import paused."}
        savedQueries: &named {type: array, items: {type: object, required: [name], properties: {name: {type: string}}}}
        workflows:
          type: array
          items:
            type: object
            required: [name]
            properties:
              name: {type: string}
              version: {type: integer, description: "The number by which this document's schedules name it. It may get another on import."}
              olderVersions: {type: array, items: {type: object}, description: "Earlier versions that schedules run, oldest first, each with its `version`."}
        calendars: *named
    ImportReport:
      type: object
      additionalProperties: false
      required: [dryRun, created, updated, deleted, unchanged, changes]
      properties:
        dryRun: {type: boolean}
        created: {type: integer}
        updated: {type: integer}
        deleted: {type: integer}
        unchanged: {type: integer}
        outsideSet: {type: integer, description: "How many of the listed things this `set` did not make, and so will never prune. Absent if none."}
        changes:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [action, kind, name]
            properties:
              action: {type: string, enum: [CREATE, UPDATE, DELETE]}
              kind: {type: string, enum: [schedule, saved query, workflow, calendar]}
              name: {type: string}
              fields:
                type: array
                description: "What an update changes. `from` or `to` is absent where the field is at its default."
                items: {type: object, additionalProperties: false, required: [field], properties: {field: {type: string}, from: *anyValue, to: *anyValue}}
              note: {type: string, description: "What `fields` cannot show, such as a new secret."}
              webhooks:
                type: array
                description: The signing secrets that were generated. They are shown only this once.
                items: {type: object, additionalProperties: false, required: [url, secret], properties: {url: {type: string}, secret: {type: string}}}

    Workers:
      <<: *object
      required: [count]
      properties:
        count: {type: integer, minimum: 0, maximum: 10000, description: Executions that each node runs at once. 0 starts nothing more.}
    Amounts:
      <<: *object
      readOnly: true
      required: [schedules, waitingExecutions, resultBytes]
      properties: {schedules: *count, waitingExecutions: *count, resultBytes: *count}
    TenantFields:
      <<: *object
      description: "`limits` holds the quotas in force, and `usage` what counts against them."
      properties:
        share: {type: integer, minimum: 1, maximum: 1000, default: 1, description: Its weight against other tenants when workers are short.}
        suspended: {type: boolean, default: false, description: "A suspended tenant can only read, and its runs wait."}
        maxSchedules: &quota {type: integer, format: int64, minimum: 1, nullable: true, description: Null is the instance's default.}
        maxWaitingExecutions: *quota
        maxResultBytes: *quota
        allowedMailDomains: {type: array, items: {type: string}, description: "If there are any, mail goes only to these. List each subdomain."}
        id: {type: string, readOnly: true}
        limits: {$ref: "#/components/schemas/Amounts"}
        usage: {$ref: "#/components/schemas/Amounts"}
    Tenant:
      allOf:
        - $ref: "#/components/schemas/TenantFields"
        - required: [id, limits, usage, share, suspended, maxSchedules, maxWaitingExecutions, maxResultBytes, allowedMailDomains]
