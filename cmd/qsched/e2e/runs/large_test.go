package runs

import (
	"bufio"
	"crypto/md5"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

var large = flag.Bool("large", false, "also store TPC-H's 6 million line items, and remove 500,000 old executions")

// watchMemory returns a check that the node's peak of resident memory is under 100 MB more than it has now.
func (s site) watchMemory() (check func(after string)) {
	t := s.t
	megabytes := func(figure string) float64 {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.node.PID()))
		if err != nil {
			t.Skip("measuring memory needs Linux's /proc")
		}
		kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(figure + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
		must(t, err)
		return kibibytes * 1024 / 1e6
	}
	before, began := megabytes("VmRSS"), time.Now()
	return func(after string) {
		t.Helper()
		added := megabytes("VmHWM") - before
		t.Logf("%s took %.1f s; the peak is now %.0f MB over the first %.0f MB", after, time.Since(began).Seconds(), added, before)
		if began = time.Now(); added >= 100 {
			t.Errorf("%s added %.0f MB", after, added)
		}
	}
}

// download streams a result to a file.
func (s site) download(execution, format string) *os.File {
	t := s.t
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.node.URL+execution+"/result?format="+format, nil)
	must(t, err)
	request.Header = s.Header
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	e2e.Equal(t, "the download's status", response.StatusCode, http.StatusOK)
	file, err := os.Create(filepath.Join(t.TempDir(), "result"))
	must(t, err)
	t.Cleanup(func() { file.Close() })
	_, err = io.Copy(file, response.Body)
	must(t, err)
	_, err = file.Seek(0, io.SeekStart)
	must(t, err)
	return file
}

// eachRow visits the lines of a CSV file after its header, numbered from 1, and counts them.
func eachRow(t *testing.T, file io.Reader, visit func(n int, line []byte)) (rows int) {
	lines := bufio.NewScanner(file)
	for lines.Scan(); lines.Scan(); visit(rows, lines.Bytes()) {
		rows++
	}
	must(t, lines.Err())
	return rows
}

// heartbeat is a schedule that should miss no slot, whatever else the node is doing.
func (s site) heartbeat() (path string) {
	s.addSource("pulse", schedule.Postgres, testenv.Postgres(s.t))
	path = s.Create(e2e.Object{"dataSource": "pulse", "intervalMs": 100, "catchUp": "ALL", "overlap": "QUEUE", "storeResults": false})
	s.until(path+"/executions", "lastExecutionStatus", "SUCCESS")
	return path
}

// wantHeartbeats checks that each slot in a span succeeded, and that they did not all wait for its end. It logs how late they started.
func (s site) wantHeartbeats(path string, from, to time.Time) {
	t := s.t
	span := fmt.Sprintf("%s/executions?limit=1000&from=%s&to=%s", path, from.UTC().Format(time.RFC3339Nano), to.UTC().Format(time.RFC3339Nano))
	testenv.Eventually(t, "the span's slots to run", patience, func() bool {
		return s.Get(path + "/executions?status=SUCCESS&limit=1").Get("items.0.scheduledAt").Time().After(to)
	})
	var lags []time.Duration
	meanwhile := false
	for page := s.Get(span); ; page = s.Get(span + "&cursor=" + page.Text("nextCursor")) {
		for _, execution := range page.Get("items").Array() {
			e2e.Equal(t, "a heartbeat", execution.Get("status").Str, "SUCCESS")
			lags = append(lags, execution.Get("startedAt").Time().Sub(execution.Get("scheduledAt").Time()))
			meanwhile = meanwhile || execution.Get("finishedAt").Time().Before(to)
		}
		if page.Text("nextCursor") == "" {
			break
		}
	}
	if slots := int(to.Sub(from) / (100 * time.Millisecond)); len(lags) < slots || !meanwhile {
		t.Fatalf("%d heartbeats for %d slots; any finished meanwhile: %v", len(lags), slots, meanwhile)
	}
	slices.Sort(lags)
	t.Logf("start lag of %d runs meanwhile: median %v, p99 %v, worst %v", len(lags), lags[len(lags)/2], lags[len(lags)*99/100], lags[len(lags)-1])
}

func TestLargeResult(t *testing.T) {
	t.Parallel()
	s := start(t, cluster(t))
	s.addSource("warehouse", schedule.Postgres, testenv.Postgres(t))
	heartbeat := s.heartbeat()
	checkMemory, began := s.watchMemory(), time.Now()

	execution := s.succeed(e2e.Object{
		"dataSource": "warehouse", "queryText": "SELECT n, repeat(md5(n::text), 6) AS filler FROM (SELECT generate_series(1, 2000000) AS n) numbers",
	})
	checkMemory("storing")
	file := s.download(execution, "csv")
	checkMemory("downloading")
	s.wantHeartbeats(heartbeat, began, time.Now())

	e2e.Equal(t, "rows", eachRow(t, file, func(n int, line []byte) {
		number := strconv.Itoa(n)
		if want := number + "," + strings.Repeat(fmt.Sprintf("%x", md5.Sum([]byte(number))), 6); string(line) != want {
			t.Fatalf("row %d is %s", n, line)
		}
	}), 2_000_000)
}

func TestLineItemsInFlatMemory(t *testing.T) {
	if !*large {
		t.Skip("it takes a minute or so: run it with -large")
	}
	const lineItems = 6_001_215
	s := start(t, withTrino(t, cluster(t)))
	checkMemory := s.watchMemory()

	execution := s.succeed(statement("SELECT * FROM tpch.sf1.lineitem"))
	checkMemory("storing")
	csvFile := s.download(execution, "csv")
	checkMemory("downloading CSV")
	parquetFile := s.download(execution, "parquet")
	checkMemory("downloading Parquet")

	e2e.Equal(t, "rows of CSV", eachRow(t, csvFile, func(int, []byte) {}), lineItems)
	e2e.Equal(t, "rows of Parquet", parquet.NewReader(parquetFile).NumRows(), lineItems)
}
