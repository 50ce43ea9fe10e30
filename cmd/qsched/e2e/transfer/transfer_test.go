// Package transfer tests export and import through the real binary, on both stores.
package transfer

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// everything is written as an export is.
//
//go:embed testdata/everything.yaml
var everything string

var scenarios = map[string]func(*testing.T, *tenant){
	"twice changes nothing": twiceChangesNothing, "dry run": dryRun, "all or nothing": allOrNothing, "as people type": asPeopleType,
	"statuses": statuses, "webhooks": webhooks, "secret headers": secretHeaders, "followers": followers, "rights": rights,
	"sets": sets, "pruning what is used": pruningWhatIsUsed, "idempotency": idempotency, "limits": limits,
	"many": many, "racing edits": racingEdits, "versions in files": versionsInFiles, "outage": pausingInAnOutage,
}

func TestTransfer(t *testing.T) {
	small := e2e.Settings{"MAX_REQUEST_BYTES": "64KiB", "MAX_IMPORT_BYTES": "2MiB"}
	embedded := e2e.Start(t, e2e.Embedded(t).With(small))
	cluster := e2e.Start(t, e2e.Cluster(t, testenv.Postgres(t), testenv.Redis(t)).With(small).With(e2e.Settings{"SECRET_KEY": rand.Text() + rand.Text()}))
	for store, node := range map[string]*e2e.Node{"embedded": embedded, "cluster": cluster} {
		for name, scenario := range scenarios {
			t.Run(store+"/"+name, func(t *testing.T) {
				t.Parallel()
				scenario(t, newTenant(t, node))
			})
		}
	}
	for _, format := range []string{"yaml", "json"} {
		t.Run("between instances as "+format, func(t *testing.T) {
			from, to := newTenant(t, embedded), newTenant(t, cluster)
			from.admin.apply("", everything, "8 0 0 0")
			same(t, everything, from.admin.export("yaml"))
			exported := from.admin.export(format)
			to.admin.apply("", exported, "8 0 0 0")
			same(t, exported, to.admin.export(format))
		})
	}
	t.Run("pinned versions", func(t *testing.T) {
		pinnedVersions(t, newTenant(t, embedded), newTenant(t, cluster), newTenant(t, cluster))
	})
	t.Run("a ONCE that has run", func(t *testing.T) { onceThatHasRun(t, newTenant(t, embedded)) })
}

// tenant is a new tenant and its people. It is itself the editor "owner".
type tenant struct {
	user
	id                         string
	colleague, admin, operator user
}

type user struct {
	*e2e.Client
	t testing.TB
}

func newTenant(t testing.TB, node *e2e.Node) *tenant {
	id := rand.Text()
	as := func(name string, role schedule.Role) user { return user{node.As(t, id, name, role), t} }
	a := &tenant{as("owner", schedule.Editor), id, as("colleague", schedule.Editor), as("admin", schedule.Admin), as("operator", schedule.Operator)}
	a.admin.Post("/v1/data-sources", e2e.Object{"name": "engine", "engineType": "POSTGRES", "url": "postgres://nobody@engine.invalid/none"}).Want(201)
	return a
}

// apply imports a document, which must create, update, delete and leave so many things.
func (u user) apply(query, document, counts string) e2e.Reply {
	u.t.Helper()
	reply := u.Post("/v1/import?"+query, document).Want(200)
	if got := fmt.Sprint(reply.Get("created"), reply.Get("updated"), reply.Get("deleted"), reply.Get("unchanged")); got != counts {
		u.t.Fatalf("got the counts %s, want %s, in %.2000s", got, counts, reply.Body)
	}
	return reply
}

// refused imports a document, which must change nothing, and be answered with each piece of text.
func (u user) refused(query, document string, status int, pieces ...string) {
	u.t.Helper()
	before := u.export("json")
	detail := u.Post("/v1/import?"+query, document).Want(status).Text("detail")
	for _, piece := range pieces {
		if !strings.Contains(detail, piece) {
			u.t.Errorf("no %q in %q", piece, detail)
		}
	}
	same(u.t, before, u.export("json"))
}

func (u user) export(format string) string { return string(u.Get("/v1/export?format=" + format).Body) }

func (u user) path(name string) string {
	return "/v1/schedules/" + u.Get("/v1/schedules?name="+url.QueryEscape(name)).Text("items.0.id")
}

func (u user) field(name, field string) string { return u.Get(u.path(name)).Text(field) }

func (u user) awaitStatus(name string, want schedule.Status) {
	u.t.Helper()
	for giveUp := time.Now().Add(time.Minute); u.field(name, "status") != string(want); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(giveUp) {
			u.t.Fatalf("%s never became %s", name, want)
		}
	}
}

// item is a list entry for a schedule that runs only on leap days, with any more fields.
func item(name string, more ...string) string {
	return fmt.Sprintf("\n- {name: %s, dataSource: engine, cronExpression: 0 0 29 2 *, %s}", name, strings.Join(more, ", "))
}

const (
	schedules = "\nschedules:"
	selectOne = "queryText: SELECT 1"
)

func same(t testing.TB, want, got string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
