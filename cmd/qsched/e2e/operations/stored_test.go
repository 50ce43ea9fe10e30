package operations

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qsched/cmd/qsched/archive"
	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

var (
	keepAs   = flag.String("keep", "", "add stored state to testdata, under this name")
	keptFrom = flag.String("keep-from", "", "the binary that makes it (default: this checkout's)")
)

const dumpFile = "state.dump"

// lasting settings keep the history however old it grows, and the machine's name and address out of it.
var lasting = e2e.Settings{"HISTORY_DAYS": fmt.Sprint(forGood), "NODE_NAME": "node", "PUBLIC_URL": "https://qsched.example.com"}

// TestStoredStateOpensWhole holds every version to the state that earlier ones left. Never remake or remove what it reads.
func TestStoredStateOpensWhole(t *testing.T) {
	t.Parallel()
	kept := glob(t, "testdata", "*", "*.tar.zst")
	if len(kept) == 0 {
		t.Fatal("there is no stored state")
	}
	for _, file := range kept {
		name := strings.TrimSuffix(file, ".tar.zst")
		t.Run(strings.TrimPrefix(name, "testdata/"), func(t *testing.T) {
			t.Parallel()
			var earlier content
			must(t, json.Unmarshal(read(t, name+".json"), &earlier))
			s := start(t, settingsFor(t, file))
			s.showsAll(earlier)
			s.worksAsFilled(earlier)

			live := s.in("live")
			live.awaitSuccesses(live.named("ticking"), 2)
			waiting := s.in("waiting")
			s.Do(http.MethodPut, "/v1/admin/tenants/waiting", object{"suspended": false}).Want(http.StatusOK)
			waiting.until(waiting.named("queued")+"/executions", "successCount", "1")
		})
	}
}

// settingsFor unpacks stored state as it is, so that the node finds it as it would after an upgrade.
func settingsFor(t *testing.T, file string) e2e.Settings {
	t.Helper()
	dir := t.TempDir()
	_, err := archive.Extract(t.Context(), bytes.NewReader(read(t, file)), dir)
	must(t, err)
	if !strings.HasPrefix(filepath.Base(file), "cluster") {
		return embedded(t).With(lasting).With(e2e.Settings{"DATA_DIR": dir})
	}
	settings := cluster(t).With(lasting).With(e2e.Settings{"RESULTS_URL": "file://" + filepath.Join(dir, "results"), "TRINO_URL": testenv.Trino(t)})
	tool(t, "pg_restore", "--no-owner", "--single-transaction", "--dbname", settings["DATABASE_URL"], filepath.Join(dir, dumpFile))
	succeeds(t, settings, "accept-restore", "--no-pause")
	return settings
}

func TestKeepStoredState(t *testing.T) {
	if *keepAs == "" {
		t.Skip("-keep NAME adds stored state to testdata")
	}
	dir := filepath.Join("testdata", *keepAs)
	if glob(t, dir) != nil {
		t.Fatalf("%s is there already; give another name", dir)
	}
	must(t, os.MkdirAll(dir, 0o750))

	settings := embedded(t).With(lasting)
	fillAndStop(t, settings, filepath.Join(dir, "embedded.json"))
	succeeds(t, settings, "backup", filepath.Join(dir, "embedded.tar.zst"))

	scratch := t.TempDir()
	settings = cluster(t).With(lasting).With(e2e.Settings{"RESULTS_URL": "file://" + filepath.Join(scratch, "results"), "TRINO_URL": testenv.Trino(t)})
	fillAndStop(t, settings, filepath.Join(dir, "cluster.json"))
	tool(t, "pg_dump", "--format=custom", "--compress=0", "--no-owner", "--file", filepath.Join(scratch, dumpFile), settings["DATABASE_URL"])
	var packed bytes.Buffer
	writer, err := archive.NewWriter(t.Context(), &packed)
	must(t, err)
	must(t, writer.Add(scratch, "*"))
	must(t, writer.Close())
	must(t, os.WriteFile(filepath.Join(dir, "cluster.tar.zst"), packed.Bytes(), 0o600))
}

// fillAndStop also leaves work in hand, in tenants of its own: a schedule that is due, and a run that is queued.
func fillAndStop(t *testing.T, settings e2e.Settings, contentPath string) {
	t.Helper()
	s := startBinary(t, cmp.Or(*keptFrom, e2e.Binary(t)), settings)
	s.fill()

	waiting := s.in("waiting")
	queued := waiting.Create(object{"name": "queued", "intervalSeconds": 5, "maxRuns": 1})
	s.Do(http.MethodPut, "/v1/admin/tenants/waiting", object{"suspended": true}).Want(http.StatusOK)
	waiting.until(queued+"/executions", "items.0.status", string(schedule.Queued))
	live := s.in("live")
	live.awaitSuccesses(live.Create(object{"name": "ticking", "intervalSeconds": 1, "storeResults": false}), 2)

	text, err := json.MarshalIndent(s.content(), "", " ")
	must(t, err)
	must(t, os.WriteFile(contentPath, append(text, '\n'), 0o600))
	s.shutDown()
}

func startBinary(t *testing.T, binary string, settings e2e.Settings) site {
	t.Helper()
	address := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
	node := &e2e.Node{Settings: settings.With(e2e.Settings{"LISTEN": address})}
	node.Server = testenv.StartProgram(t, []string{binary, "serve"}, node.Settings.Environment(), nil, func() bool {
		response, err := http.Get("http://" + address + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	node.URL = "http://" + address
	return site{t: t, node: node, checker: lenient{t}}.in("acme")
}

// lenient does not hold an earlier binary to today's openapi.yaml.
type lenient struct{ testing.TB }

func (lenient) Errorf(string, ...any) {}
