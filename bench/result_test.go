package bench

import (
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	_ "github.com/trinodb/trino-go-client/trino"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const ordersQuery, orderCount = "SELECT * FROM tpch.sf1.orders", 1_500_000

// BenchmarkResult stores 1.5 million rows from Trino, and downloads them.
func BenchmarkResult(b *testing.B) {
	trino, s := startTrino(b), startServer(b)
	r := startRig(b, s.newDatabase(), s.url)
	c := r.tenants[0]
	check(b, c.call(http.MethodPost, "/v1/data-sources", e2e.Object{"name": "trino", "engineType": "TRINO", "url": trino}, nil))
	orders := r.idOf(c, "/v1/schedules", idleWith(e2e.Object{"queryText": ordersQuery, "dataSource": "trino"}))
	r.runOnce(c, orders, schedule.Success) // this also warms Trino up

	b.Run("store", func(b *testing.B) {
		var ours, raw, stock []cost
		for range *roundCount {
			raw = append(raw, costOf(b, os.Getpid(), func() { readRaw(b, trino) }))
			ours = append(ours, costOf(b, r.node.PID(), func() { r.in(b).runOnce(c, orders, schedule.Success) }))
			stock = append(stock, costOf(b, os.Getpid(), func() { readWithStockClient(b, trino) }))
		}
		seconds, cpu := func(c cost) float64 { return c.seconds }, func(c cost) float64 { return c.cpu }
		report(row{"Storing orders: time", "s", medianOf(b, ours, seconds), "raw read", medianOf(b, raw, seconds), 1 / 1.25, lowerIsBetter})
		report(row{"Storing orders: CPU", "s", medianOf(b, ours, cpu), "stock client", medianOf(b, stock, cpu), 5, lowerIsBetter})
	})
	b.Run("download", func(b *testing.B) { measureDownloads(b, c, "/v1/schedules/"+orders+"/result?format=") })
}

// startTrino starts the tests' Trino for this benchmark alone, unless it is running already. Even idle, it would disturb the others.
func startTrino(b *testing.B) string {
	services := func(action string) error { return exec.Command("../scripts/services", action, "trino").Run() }
	if services("status") != nil {
		check(b, services("start"))
		b.Cleanup(func() { check(b, services("stop")) })
	}
	return testenv.Trino(b)
}

type cost struct{ seconds, cpu float64 }

// costOf counts the CPU time of one process, and not of its children.
func costOf(b *testing.B, pid int, work func()) cost {
	began, before := time.Now(), statOf(b, pid).CPUTime()
	work()
	return cost{time.Since(began).Seconds(), statOf(b, pid).CPUTime() - before}
}

// readRaw follows the query's pages, and looks at nothing in them but the next one's address.
func readRaw(b *testing.B, trino string) {
	server, err := url.Parse(trino)
	check(b, err)
	var page bytes.Buffer
	for method, address, body := http.MethodPost, "http://"+server.Host+"/v1/statement", ordersQuery; address != ""; method, body = http.MethodGet, "" {
		request, err := http.NewRequest(method, address, strings.NewReader(body))
		check(b, err)
		request.Header.Set("X-Trino-User", "raw")
		response, err := client.Do(request)
		check(b, err)
		page.Reset()
		_, err = page.ReadFrom(response.Body)
		check(b, err)
		check(b, response.Body.Close())
		address = gjson.GetBytes(page.Bytes()[:min(page.Len(), 1024)], "nextUri").Str
	}
	if state := gjson.GetBytes(page.Bytes(), "stats.state").Str; state != "FINISHED" {
		b.Fatalf("the raw read ended as %q", state)
	}
}

func readWithStockClient(b *testing.B, trino string) {
	db, err := sql.Open("trino", trino)
	check(b, err)
	defer db.Close()
	rows, err := db.Query(ordersQuery)
	check(b, err)
	defer rows.Close()
	count := 0
	for rows.Next() {
		count++
	}
	if check(b, rows.Err()); count != orderCount {
		b.Fatalf("the stock client read %d rows", count)
	}
}

type download struct {
	firstByte, whole time.Duration
	size             int64
}

func (c caller) download(path string) (d download, err error) {
	began := time.Now()
	response, err := c.send(http.MethodGet, path, nil)
	if err != nil {
		return d, err
	}
	defer response.Body.Close()
	if _, err := io.CopyN(io.Discard, response.Body, 1); err != nil {
		return d, err
	}
	d.firstByte = time.Since(began)
	rest, err := io.Copy(io.Discard, response.Body)
	d.whole, d.size = time.Since(began), rest+1
	return d, err
}

func measureDownloads(b *testing.B, c caller, path string) {
	const promptly, pageRows, pages = 20, 1000, 100
	fetch := func(query string) download {
		d, err := c.download(path + query)
		check(b, err)
		return d
	}
	for _, format := range []struct {
		name               string
		megabytesPerSecond float64
	}{{"JSON", 300}, {"CSV", 150}} {
		rounds := inRounds(func() download { return fetch(format.name) })
		title := "Downloading orders as " + format.name
		rate := medianOf(b, rounds, func(d download) float64 { return float64(d.size) / 1e6 / d.whole.Seconds() })
		report(row{title, "MB/s", rate, "target", format.megabytesPerSecond, 1, higherIsBetter})
		report(row{title + ", first byte", "ms", medianOf(b, rounds, func(d download) float64 { return milliseconds(d.firstByte) }), "limit", promptly, 1, lowerIsBetter})
	}
	slowest := inRounds(func() float64 {
		taken := make([]time.Duration, pages)
		for i := range taken {
			taken[i] = fetch(fmt.Sprintf("json&limit=%d&offset=%d", pageRows, rand.IntN(orderCount-pageRows))).whole
		}
		return milliseconds(slices.Max(taken))
	})
	report(row{"Slowest of 100 pages of 1,000 orders", "ms", medianOf(b, slowest, itself), "limit", promptly, 1, lowerIsBetter})
	rounds := inRounds(func() download { return fetch("parquet") })
	report(row{"Downloading orders as Parquet, first byte", "ms", medianOf(b, rounds, func(d download) float64 { return milliseconds(d.firstByte) }), "limit", promptly, 1, lowerIsBetter})
}
