package soak

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// resource is something that a node could leak.
type resource struct {
	name string
	// slack is the rise that passes for level. Pools keep their high-water marks, and a cache keeps each definition that it has seen.
	slack float64
}

var (
	liveHeap            = resource{"live heap, MB", 4}
	resident            = resource{"resident memory, MB", 25}
	goroutines          = resource{"goroutines", 10}
	descriptors         = resource{"file descriptors", 10}
	postgresConnections = resource{"PostgreSQL connections", 5}
	redisConnections    = resource{"Redis connections", 4}
)

type gauge struct {
	node string
	resource
}

func (g gauge) String() string { return g.node + " " + g.name }

type (
	sample map[gauge]float64
	// levels are the samples of each period. The first is the warm-up.
	levels [periods][]sample
)

const samples, periods = 100, 5

func (l levels) gauges() []gauge {
	return slices.SortedFunc(maps.Keys(l[0][0]), func(a, b gauge) int { return cmp.Compare(a.String(), b.String()) })
}

// floors are the lowest value of each period. A leak raises them, and work that is under way does not.
func (l levels) floors(g gauge) (floors []float64) {
	for _, period := range l {
		floors = append(floors, slices.MinFunc(period, func(a, b sample) int { return cmp.Compare(a[g], b[g]) })[g])
	}
	return floors
}

type rise struct {
	gauge    gauge
	from, to float64
}

// rises compares the last period with the first after the warm-up.
func (l levels) rises() (rises []rise) {
	for _, g := range l.gauges() {
		if floors := l.floors(g); floors[periods-1] > floors[1]+g.slack {
			rises = append(rises, rise{g, floors[1], floors[periods-1]})
		}
	}
	return rises
}

func (l levels) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\twarm-up\t2nd\t3rd\t4th\t5th\tmay rise by")
	for _, g := range l.gauges() {
		fmt.Fprint(table, g)
		for _, floor := range l.floors(g) {
			fmt.Fprintf(table, "\t%.4g", floor)
		}
		fmt.Fprintf(table, "\t%g\n", g.slack)
	}
	table.Flush()
	return text.String()
}

func TestWarmingUpAndBurstsPassForLevel(t *testing.T) {
	g := gauge{"node", goroutines}
	for name, c := range map[string]struct {
		at    func(i int) int
		rises int
	}{
		"a warm-up":   {func(i int) int { return 10 * min(i, samples/periods) }, 0},
		"bursts":      {func(i int) int { return 50 + i%5/4*i }, 0},
		"a slow leak": {func(i int) int { return 50 + i/4 }, 1},
	} {
		var l levels
		for i := range samples {
			period := i * periods / samples
			l[period] = append(l[period], sample{g: float64(c.at(i))})
		}
		if got := l.rises(); len(got) != c.rises {
			t.Errorf("%s: got the rises %v in\n%v", name, got, l)
		}
	}
}

// The test makes a real node hold more and more: uploads that never finish, and connections in its name.
func TestEveryGaugeShowsALeak(t *testing.T) {
	c := startCluster(t, 1, e2e.Settings{})
	n := c.nodes[0]
	header := n.As(t, "acme", "analyst", schedule.Editor).Header
	part := strings.Repeat(" ", 1500_000)
	var l levels
	for period := range periods {
		for range 15 {
			conn, err := net.Dial("tcp", n.Settings["LISTEN"])
			must(t, err)
			t.Cleanup(func() { conn.Close() })
			_, err = fmt.Fprintf(conn, "POST /v1/schedules HTTP/1.1\r\nHost: %s\r\nAuthorization: %s\r\nX-Tenant-ID: acme\r\n"+
				"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", conn.RemoteAddr(), header.Get("Authorization"), len(part)+1, part)
			must(t, err)
		}
		for range 3 {
			connectPostgres(t, n.Settings["DATABASE_URL"])
			connectRedis(t, n.Settings["REDIS_URL"])
		}
		l[period] = []sample{c.sample(t)}
	}
	if rises := l.rises(); len(rises) != len(l.gauges()) {
		t.Errorf("only %v rose, of\n%v", rises, l)
	}
}
