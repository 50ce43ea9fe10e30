// Package api tests the REST API through the real binary. Tests share nodes, and each has a tenant of its own.
package api

import (
	"crypto/rand"
	"net/http"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// scenario is a test that needs a tenant. It is run under its function's name.
type scenario func(*testing.T, *tenant)

// storeScenarios depend on the store, and so run on both.
var storeScenarios = []scenario{
	everyRouteAndCaller, scheduleLifecycle, concurrentCreates, schedulePaging, scheduleFilters, executionFilters,
	concurrentEdits, editsByTag, idempotentReplay, idempotencyScope, concurrentIdempotency, bulkByIDs, bulkInBatches, ownerLeaves,
	scheduleQuota, inUseDeletes, savedQueryPropagation, hostileFields, hostileQueries, hostileBodies, distantTimes,
	savedQueryAndScheduleEdits, calendarRights, backfillSummaries,
	workflowVersions, schedulesFollowVersions, workflowAndScheduleEdits, workflowsInUse, stepsAndTheirOutputs, triggerParameters, runsOutliveTheirWorkflow,
}

func TestEmbedded(t *testing.T) {
	t.Parallel()
	run(t, e2e.Start(t, e2e.Embedded(t)), "", slices.Concat(storeScenarios, []scenario{
		tokensAndHeaders, unknownRoutes, defaults, everyType, endingStatuses, everyBadField, badSchedules, anyLetterCase,
		fetchedAndSentBack, patchCorners, patchFollowsSQL, previews, revisions, ifMatch,
		waitingQuota, suspension, mailDomains, sourceSecrets, badSources, webhookSecrets,
		parameterTypes, badParameters, savedQueryRights, calendars, calendarFiles, queryTrials,
		resultVisibility, changeOfOwner, resultFormats, missingResults, undeclaredParameters, savedQueryCopyLimit, misspeltVerbs, onlyTrueFaults,
		workflowsInYAML, badWorkflows, workflowScheduleFields, workflowParameters,
	}))
}

func TestCluster(t *testing.T) {
	t.Parallel()
	run(t, e2e.Start(t, e2e.Cluster(t, testenv.Postgres(t), testenv.Redis(t))), testenv.Postgres(t), storeScenarios)
}

func run(t *testing.T, node *e2e.Node, engineURL string, scenarios []scenario) {
	for _, test := range scenarios {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '.')+1:], func(t *testing.T) {
			t.Parallel()
			test(t, newTenant(t, node, engineURL))
		})
	}
}

type object = e2e.Object

// tenant is a new tenant and its people. Its own client is the editor "owner".
type tenant struct {
	*e2e.Client
	id                                 string
	node                               *e2e.Node
	colleague, viewer, admin, operator *e2e.Client
	// engineURL is a PostgreSQL for queries to run on, where the node has no DuckDB.
	engineURL string
}

func newTenant(t *testing.T, node *e2e.Node, engineURL string) *tenant {
	id := rand.Text()
	a := &tenant{
		Client: node.As(t, id, "owner", schedule.Editor), id: id, node: node, engineURL: engineURL,
		colleague: node.As(t, id, "colleague", schedule.Editor), viewer: node.As(t, id, "viewer", schedule.Viewer),
		admin: node.As(t, id, "admin", schedule.Admin), operator: node.As(t, "operations", "operator", schedule.Operator),
	}
	if engineURL != "" {
		a.admin.Post("/v1/data-sources", object{"name": "engine", "engineType": "POSTGRES", "url": engineURL, "maxConcurrency": 2}).Want(201)
	}
	return a
}

// draft completes the fields of a schedule that runs only on leap days, on the tenant's engine. A nil field is left out.
func (a *tenant) draft(fields object) object {
	all := object{"name": rand.Text(), "queryText": "SELECT 1", "cronExpression": "0 0 29 2 *"}
	if a.engineURL != "" {
		all["dataSource"] = "engine"
	}
	for name, value := range fields {
		if all[name] = value; value == nil {
			delete(all, name)
		}
	}
	return all
}

func (a *tenant) save(fields object) e2e.Reply { return a.Post("/v1/schedules", a.draft(fields)) }

func (a *tenant) create(fields object) string { return location(a.save(fields)) }

// run triggers a schedule, and returns the path of its execution once that has succeeded.
func (a *tenant) run(path string) string {
	execution := a.Trigger(path)
	a.Await(execution, schedule.Success)
	return execution
}

func (a *tenant) configure(settings object) e2e.Reply {
	return a.operator.Do(http.MethodPut, "/v1/admin/tenants/"+a.id, settings).Want(200)
}

func location(created e2e.Reply) string { return created.Want(201).Header.Get("Location") }

func idOf(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

func patch(c *e2e.Client, path string, body any) e2e.Reply {
	return c.With("Content-Type", "application/merge-patch+json").Do(http.MethodPatch, path, body)
}

// expect compares parts of a reply, given as pairs of a path and its text. Null and absent are both "".
func expect(t *testing.T, reply e2e.Reply, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := reply.Text(pair[0]); got != pair[1] {
			t.Errorf("%s is %q, want %q, in %.1000s", pair[0], got, pair[1], reply.Body)
		}
	}
}

func texts(reply e2e.Reply, path string) (all []string) {
	for _, item := range reply.Get(path).Array() {
		all = append(all, item.String())
	}
	return all
}

// refused wants a status, and a message that holds the text.
func refused(t *testing.T, reply e2e.Reply, status int, text string) {
	t.Helper()
	if reply.Status != status || !strings.Contains(reply.Text("detail"), text) {
		t.Errorf("got %d %.1000s, want %d with %q", reply.Status, reply.Body, status, text)
	}
}

// blames wants a 422 that names exactly these fields.
func blames(t *testing.T, reply e2e.Reply, fields ...string) {
	t.Helper()
	got := slices.Sorted(slices.Values(texts(reply, "errors.#.field")))
	if diff := cmp.Diff(slices.Sorted(slices.Values(fields)), got); diff != "" || reply.Status != 422 {
		t.Errorf("got %d %.1000s\nblamed fields (-want +got):\n%s", reply.Status, reply.Body, diff)
	}
}

// eventually reads a path until a part of its reply has the text.
func eventually(t *testing.T, c *e2e.Client, path, part, want string) e2e.Reply {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if reply := c.Get(path); reply.Text(part) == want {
			return reply
		} else if time.Now().After(deadline) {
			t.Fatalf("%s never became %q: %s", part, want, reply.Body)
		}
	}
}
