// Package limits tries each limit of docs/limits.md on the real binary: at the limit, just over it and far over it,
// through every way in. After each case, the node's peak of resident memory must be under a cap.
package limits

import (
	"crypto/rand"
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

var large = flag.Bool("large", false, "lower no limit, and wait out the timeouts of a minute and more; needs 25 GB of disk")

const (
	// atOnce is the time that a refusal may take on a busy machine. Patience is for all else.
	atOnce   = 30 * time.Second
	patience = 15 * time.Minute
	// The caps are in megabytes. The second is for a node that reads a full request of YAML.
	usualCap, yamlCap = 400, 900
)

type object = e2e.Object

// site is a node, and an admin of a tenant that is new to it.
type site struct {
	*e2e.Client
	t      *testing.T
	node   *e2e.Node
	tenant string
}

func start(t *testing.T, settings e2e.Settings) *e2e.Node {
	t.Helper()
	return e2e.Start(t, e2e.Embedded(t).With(settings).With(e2e.Settings{"LOG_LEVEL": "warn"}))
}

// visit returns a new tenant's site. When the test ends, the node must not have held more than so many megabytes during it.
func visit(t *testing.T, node *e2e.Node, megabytes int) site {
	t.Helper()
	tenant := rand.Text()
	s := site{node.As(t, tenant, "admin", schedule.Admin), t, node, tenant}
	t.Cleanup(func() { s.capMemory(megabytes) })
	return s
}

func (s site) capMemory(megabytes int) {
	s.t.Helper()
	process := fmt.Sprintf("/proc/%d/", s.node.PID())
	status, err := os.ReadFile(process + "status")
	if err != nil {
		s.t.Skip("measuring memory needs Linux's /proc")
	}
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int
	_, err = fmt.Sscan(figure, &kibibytes)
	s.must(err)
	peak := kibibytes * 1024 / 1e6
	if s.t.Logf("peak %d MB", peak); peak > megabytes {
		s.t.Errorf("the node held %d MB, and the cap is %d", peak, megabytes)
	}
}

func onlyIfLarge(t *testing.T) {
	t.Helper()
	if !*large {
		t.Skip("it needs -large")
	}
	t.Parallel()
}

// lowered returns a limit's default under -large. Otherwise it sets it low, and returns that.
func lowered(settings e2e.Settings, name string, standard, low int) int {
	if *large {
		return standard
	}
	settings[name] = fmt.Sprint(low)
	return low
}

func (s site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s site) operator() *e2e.Client {
	return s.node.As(s.t, "operations", "operator", schedule.Operator)
}

func (s site) usage(of string) int {
	return int(s.operator().Get("/v1/admin/tenants/" + s.tenant).Get("usage." + of).Int())
}

// holdRuns leaves every run waiting.
func (s site) holdRuns() {
	s.operator().Do(http.MethodPut, "/v1/admin/workers", object{"count": 0}).Want(http.StatusOK)
}

// answer is a reply through any way in.
type answer struct {
	t       *testing.T
	refused bool
	status  int
	text    string
	took    time.Duration
}

func (a answer) wantAccepted() {
	a.t.Helper()
	if a.refused {
		a.t.Errorf("what is within the limit got %d %.600s", a.status, a.text)
	}
}

// wantRefused wants a prompt refusal that blames the sender, in words that match.
func (a answer) wantRefused(words string) {
	a.t.Helper()
	if !a.refused || a.status >= http.StatusInternalServerError || !regexp.MustCompile(words).MatchString(a.text) {
		a.t.Errorf("got %d %.600s\nwant a refusal that says %q", a.status, a.text, words)
	}
	if a.took > atOnce || len(a.text) > 64<<10 {
		a.t.Errorf("the refusal took %s, and has %d bytes", a.took, len(a.text))
	}
}

func listOf[T any](count int, item func(int) T) []T {
	list := make([]T, count)
	for i := range list {
		list[i] = item(i)
	}
	return list
}
