// Package runs follows statements from the API to real engines, and their results on to storage and readers.
package runs

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// patience bounds each wait. It is long because machines under test are busy.
const patience = time.Minute

// site is a node, and the admin of its tenant acme.
type site struct {
	*e2e.Client
	t    *testing.T
	node *e2e.Node
}

func start(t *testing.T, settings e2e.Settings) site {
	t.Helper()
	return site{t: t, node: e2e.Start(t, settings)}.as("acme", "owner", schedule.Admin)
}

// startWithMail adds a mail server to the settings.
func startWithMail(t *testing.T, settings e2e.Settings) (site, *testenv.Mailbox) {
	t.Helper()
	box := testenv.Mailpit(t)
	return start(t, settings.With(e2e.Settings{"SMTP_URL": box.SMTPURL})), box
}

func cluster(t *testing.T) e2e.Settings {
	t.Helper()
	return e2e.Cluster(t, testenv.Postgres(t), testenv.Redis(t))
}

func withTrino(t *testing.T, settings e2e.Settings) e2e.Settings {
	t.Helper()
	return settings.With(e2e.Settings{"TRINO_URL": testenv.Trino(t)})
}

func (s site) as(tenant, user string, role schedule.Role) site {
	s.Client = s.node.As(s.t, tenant, user, role)
	return s
}

// in returns the site for use in a subtest.
func (s site) in(t *testing.T) site {
	s.t = t
	return s.as("acme", "owner", schedule.Admin)
}

func (s site) addSource(name string, engine schedule.EngineType, url string) {
	s.t.Helper()
	s.Post("/v1/data-sources", e2e.Object{"name": name, "engineType": engine, "url": url}).Want(http.StatusCreated)
}

func (s site) edit(path string, fields e2e.Object) {
	s.t.Helper()
	s.Do(http.MethodPatch, path, fields).Want(http.StatusOK)
}

// run triggers the schedule at a path, and returns the execution, which must end with the status.
func (s site) run(path string, status schedule.ExecutionStatus) e2e.Reply {
	s.t.Helper()
	return s.Await(s.Trigger(path), status)
}

// succeed saves a schedule, runs it once, and returns the path of the execution.
func (s site) succeed(fields e2e.Object) string {
	s.t.Helper()
	return pathOf(s.run(s.Create(fields), schedule.Success).Result)
}

// rows returns the result of a new schedule, as JSON.
func (s site) rows(fields e2e.Object) string {
	s.t.Helper()
	return s.storedRows(s.succeed(fields))
}

func (s site) storedRows(execution string) string {
	s.t.Helper()
	return s.Get(execution + "/result").Get("rows|@ugly").Raw
}

// until reads a path until a part of the reply has the value.
func (s site) until(path, part, value string) (reply e2e.Reply) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		if reply = s.Get(path); reply.Text(part) == value {
			return reply
		}
	}
	s.t.Fatalf("%s of %s never became %s: %s", part, path, value, reply.Body)
	return reply
}

// delivered returns an execution's deliveries once none is pending.
func (s site) delivered(execution string) e2e.Reply {
	s.t.Helper()
	return s.until(execution+"/deliveries", `items.#(status=="PENDING")#|#`, "0")
}

// allDelivered waits for every delivery about a schedule's executions, so that its mail can be counted.
func (s site) allDelivered(path string) {
	s.t.Helper()
	for _, execution := range s.Get(path + "/executions?limit=1000").Get("items").Array() {
		s.delivered(pathOf(execution))
	}
}

func pathOf(execution gjson.Result) string { return "/v1/executions/" + execution.Get("id").String() }

// mailTo picks a recipient's messages that have the words in their subjects.
func mailTo(messages []testenv.Message, recipient, words string) (picked []testenv.Message) {
	for _, message := range messages {
		if len(message.To) == 1 && message.To[0] == recipient && strings.Contains(message.Subject, words) {
			picked = append(picked, message)
		}
	}
	return picked
}

func lacks(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s should not hold %q:\n%s", what, part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
