package soak

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// site is what the users of a soak find there.
type site struct {
	*cluster
	series []series
	// These are the paths of two executions, by tenant. The large one's result outgrows a socket's buffers.
	modest, large map[string]string
}

func furnish(t *testing.T, c *cluster, o *outside) *site {
	s := &site{cluster: c, modest: map[string]string{}, large: map[string]string{}}
	for _, tenant := range tenants {
		owner := c.nodes[0].owner(t, tenant)
		owner.Post("/v1/data-sources", e2e.Object{"name": "warehouse", "engineType": "POSTGRES", "url": o.warehouseURL}).Want(http.StatusCreated)
		run := func(rows int) string {
			path := owner.Trigger(owner.Create(inWarehouse("SELECT n, repeat(md5(n::text), 12) AS text FROM generate_series(1, "+strconv.Itoa(rows)+") n", nil)))
			owner.Await(path, schedule.Success)
			return path
		}
		s.modest[tenant], s.large[tenant] = run(modestRows), run(30_000)
	}
	return s
}

const modestRows = 1500

// activity is something that users do again and again.
type activity struct {
	name  string
	every time.Duration
	do    func(visit)
}

var activities = []activity{
	{"lists", 500 * time.Millisecond, visit.list},
	{"a schedule's life", 2 * time.Second, visit.createEditAndDelete},
	{"cancelled runs", 5 * time.Second, visit.waitAndCancel},
	{"console pages", 2 * time.Second, visit.browse},
	{"downloads", time.Second, visit.download},
	{"abandoned downloads", 2 * time.Second, visit.abandonDownload},
}

// visit is one turn at an activity. Turns go round the nodes and the tenants.
type visit struct {
	*e2e.Client
	t      *testing.T
	site   *site
	node   *node
	tenant string
	turn   int
}

func (a activity) repeat(t *testing.T, s *site, until time.Time) {
	turn := 0
	for ticks := time.Tick(a.every); turn == 0 || time.Now().Before(until); <-ticks {
		n, tenant := s.nodes[turn%len(s.nodes)], tenants[turn/len(s.nodes)%len(tenants)]
		a.do(visit{Client: n.owner(t, tenant), t: t, site: s, node: n, tenant: tenant, turn: turn})
		turn++
	}
	t.Logf("%s: %d turns", a.name, turn)
}

// someSeries returns the path of one of the tenant's series.
func (v visit) someSeries() string {
	for i := v.turn / len(v.site.nodes) / len(tenants); ; i++ {
		if s := v.site.series[i%len(v.site.series)]; s.tenant == v.tenant {
			return s.path
		}
	}
}

func (v visit) list() {
	v.Get("/v1/schedules?q=re")
	v.Get("/v1/executions?limit=10")
	v.Get(v.someSeries() + "/executions?limit=10")
}

func (v visit) createEditAndDelete() {
	path := v.Create(inWarehouse("SELECT "+strconv.Itoa(v.turn), e2e.Object{"intervalMs": 200}))
	v.Await(v.Trigger(path), schedule.Success)
	v.Do(http.MethodPatch, path, e2e.Object{"description": "edited"}).Want(http.StatusOK)
	v.Post(path+"/pause", nil).Want(http.StatusOK)
	v.Post(path+"/resume", nil).Want(http.StatusOK)
	time.Sleep(500 * time.Millisecond) // some of its slots come
	v.Do(http.MethodDelete, path, nil).Want(http.StatusNoContent)
}

func (v visit) waitAndCancel() {
	path := v.Create(inWarehouse("SELECT pg_sleep(600)", nil))
	execution := v.Trigger(path)
	impatient, cancel := context.WithTimeout(v.t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := v.peek(impatient, execution+"?wait=3m"); !errors.Is(err, context.DeadlineExceeded) {
		v.t.Fatalf("the wait should have outlasted its caller: %v", err)
	}
	v.Post(execution+"/cancel", nil)
	v.Await(execution, schedule.Cancelled)
	v.Do(http.MethodDelete, path, nil).Want(http.StatusNoContent)
}

func (v visit) browse() {
	jar, err := cookiejar.New(nil)
	must(v.t, err)
	browser := &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := browser.PostForm(v.node.URL+"/sign-in", url.Values{"token": {strings.TrimPrefix(v.Header.Get("Authorization"), "Bearer ")}})
	must(v.t, err)
	response.Body.Close()
	for _, path := range []string{"/schedules", v.someSeries(), v.someSeries() + "/edit", "/executions", v.site.modest[v.tenant]} {
		fetch(v.t, browser, v.node.URL+strings.TrimPrefix(path, "/v1"))
	}
}

// There are five formats, so each meets every node and tenant.
func (v visit) format() string { return []string{"json", "ndjson", "csv", "xlsx", "parquet"}[v.turn%5] }

func (v visit) download() {
	result := v.Get(v.site.modest[v.tenant] + "/result?format=" + v.format())
	if rows := result.Get("rows.#").Int(); v.format() == "json" && rows != modestRows {
		v.t.Fatalf("got %d rows, want %d", rows, modestRows)
	}
}

func (v visit) abandonDownload() {
	must(v.t, v.peek(v.t.Context(), v.site.large[v.tenant]+"/result?format="+v.format()))
}

// peek reads the first byte of a reply, and hangs up.
func (v visit) peek(ctx context.Context, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, v.node.URL+path, nil)
	if err != nil {
		return err
	}
	request.Header, request.Close = v.Header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	_, err = io.CopyN(io.Discard, response.Body, 1)
	return err
}
