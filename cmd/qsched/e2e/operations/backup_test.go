package operations

import (
	"archive/tar"
	"bytes"
	"database/sql"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func backUp(t *testing.T, settings e2e.Settings) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "backup.tar.zst")
	succeeds(t, settings, "backup", file)
	return file
}

// restore returns the settings of a node on the restored folder, and what the command printed.
func restore(t *testing.T, settings e2e.Settings, args ...string) (e2e.Settings, string) {
	t.Helper()
	restored := settings.With(e2e.Settings{"DATA_DIR": filepath.Join(t.TempDir(), "new folder")})
	return restored, succeeds(t, restored, append([]string{"restore"}, args...)...)
}

func TestBackupHoldsEverything(t *testing.T) {
	t.Parallel()
	settings := embedded(t)
	s := start(t, settings)
	s.fill()
	before := s.content()
	whileRunning := backUp(t, settings)
	s.node.Stop()
	afterACrash := backUp(t, settings)

	for _, file := range []string{whileRunning, afterACrash} {
		info, err := os.Stat(file)
		must(t, err)
		e2e.Equal(t, "the archive's mode", info.Mode(), fs.FileMode(0o600))
		e2e.Equal(t, "the files beside it", len(digests(t, filepath.Dir(file))), 1)

		restored, output := restore(t, settings, file)
		e2e.Holds(t, "the output", output, "No schedule was paused")
		e2e.Equal(t, "the saved mail", digests(t, filepath.Join(restored["DATA_DIR"], "mail")), digests(t, filepath.Join(settings["DATA_DIR"], "mail")))
		copied := start(t, restored)
		copied.showsAll(before)
		copied.worksAsFilled(before)
	}
}

func TestBackupAmidWritesAgreesWithItsHistory(t *testing.T) {
	t.Parallel()
	settings := embedded(t)
	s := start(t, settings)
	s.execute("CREATE TABLE loads (run VARCHAR, n BIGINT)")
	s.Create(object{"queryText": "CHECKPOINT", "access": "WRITE", "intervalMs": 150, "maxRetries": 0, "disableAfterFailures": 0})
	var loads []string
	for range 3 {
		loads = append(loads, s.Create(object{"queryText": "INSERT INTO loads SELECT {{execution_id}}, n FROM range(1000) t(n)", "intervalMs": 100, "catchUp": "LATEST", "overlap": "SKIP"}))
	}
	var files []string
	for range 3 {
		s.awaitSuccesses(loads[0], 2)
		files = append(files, backUp(t, settings))
	}
	s.node.Stop()

	for _, file := range files {
		restored, _ := restore(t, settings, file)
		copied := start(t, restored)
		for _, load := range loads {
			copied.awaitSuccesses(load, 1)
			copied.Post(load+"/pause", nil).Want(http.StatusOK)
			copied.until(load+"/executions?status=RUNNING", "items.#", "0")
		}
		e2e.Equal(t, "runs that are in the table twice, or in part", copied.rows("SELECT run FROM loads GROUP BY run HAVING count(*) <> 1000"), "[]")
		inTable := copied.rows("SELECT DISTINCT run FROM loads")
		for _, load := range loads {
			for _, execution := range copied.Get(load + "/executions?limit=1000").Get("items").Array() {
				status, wrote := execution.Get("status").Str, strings.Contains(inTable, execution.Get("id").Str)
				if status != string(schedule.Unknown) && wrote != (status == string(schedule.Success)) {
					t.Errorf("a run is %s, and whether the table has its rows is %t", status, wrote)
				}
				inTable = strings.Replace(inTable, execution.Get("id").Str, "", 1)
			}
		}
		e2e.Equal(t, "runs in the table that the history lacks", strings.Trim(inTable, `[]",`), "")
		copied.node.Stop()
	}
}

func TestBackupGivesUpOnALongWrite(t *testing.T) {
	t.Parallel()
	settings := embedded(t)
	s := start(t, settings)
	endless := s.Trigger(s.Create(object{"queryText": "CREATE TABLE sums AS SELECT sum(hash(n)) FROM range(1e15::BIGINT) t(n)"}))
	s.until(endless, "status", string(schedule.Running))
	file := filepath.Join(t.TempDir(), "backup.tar.zst")
	testenv.Eventually(t, "the write to hold up a backup", patience, func() bool { return command(t, settings, "backup", file, "--wait", "50ms").Run() != nil })
	must(t, os.WriteFile(file, []byte("yesterday's"), 0o600))

	e2e.Holds(t, "the refusal", fails(t, settings, "backup", file, "--wait", "50ms"), "DuckDB write", "--wait")
	e2e.Equal(t, "the archive's folder", digests(t, filepath.Dir(file)), map[string]string{"backup.tar.zst": digest([]byte("yesterday's"))})
	s.in("globex").execute("CREATE TABLE others (n INTEGER)")
	s.Post(endless+"/cancel", nil)
	succeeds(t, settings, "backup", file)
}

// warehouse is a database outside qsched, with writes that add a row for each slot. One has a backfill under way, and one is quick enough to be prepared.
type warehouse struct {
	*sql.DB
	load, quick, idempotent, report string
}

func (s site) newWarehouse() warehouse {
	s.t.Helper()
	url := testenv.Postgres(s.t)
	w := warehouse{DB: openDatabase(s.t, "pgx", url)}
	change(s.t, w.DB, "CREATE TABLE slots (slot timestamptz, writer text); CREATE TABLE marks (slot timestamptz PRIMARY KEY)")
	s.add("/v1/data-sources", object{"name": "warehouse", "engineType": "POSTGRES", "url": url})
	every := func(name, statement string, idempotent bool) string {
		return s.Create(object{"name": name, "dataSource": "warehouse", "queryText": statement, "intervalMs": 500, "catchUp": "ALL", "idempotent": idempotent})
	}
	w.load = every("load", "INSERT INTO slots SELECT {{scheduled_time}}, 'load' FROM pg_sleep(0.05)", false)
	w.quick = every("quick", "INSERT INTO slots VALUES ({{scheduled_time}}, 'quick')", false)
	w.idempotent = every("mark", "INSERT INTO marks VALUES ({{scheduled_time}}) ON CONFLICT DO NOTHING", true)
	w.report = every("report", "SELECT n, md5(n::text) FROM generate_series(1, 1500) n", false)
	s.awaitSuccesses(w.report, 1)
	s.awaitSuccesses(w.quick, 2)
	s.Post(w.load+"/backfill", object{"from": "2026-03-01T00:00:00Z", "to": "2026-03-01T00:02:00Z"}).Want(http.StatusAccepted)
	return w
}

// checkRestored is for a node whose original went on writing after the backup.
func (w warehouse) checkRestored(s site, output string) {
	t := s.t
	t.Helper()
	e2e.Holds(t, "the output", output, `"load"`, `"quick"`, "acme")
	if strings.Contains(output, `"mark"`) || strings.Contains(output, `"report"`) {
		t.Errorf("what is harmless to repeat was paused:\n%s", output)
	}
	load := s.Get(w.load)
	e2e.Equal(t, "the write's status", load.Text("status"), "PAUSED")
	e2e.Holds(t, "its reason", load.Text("statusReason"), "restored from a backup")
	e2e.Holds(t, "the record of the slots since", s.Get(w.load+"/executions?status=SKIPPED").Text("items.0.reason"), "may have run after the backup")
	unknown := s.Get(w.load + "/executions?status=UNKNOWN&limit=1000")
	if count := unknown.Get("items.#").Int(); count == 0 || count != unknown.Get("failureCount").Int() {
		t.Errorf("%d runs are UNKNOWN, and %s are counted as failures", count, unknown.Text("failureCount"))
	}
	s.awaitSuccesses(w.idempotent, 2)
	s.awaitSuccesses(w.report, 2)
	first := s.Get(w.report + "/executions?status=SUCCESS&limit=1000").Text("items|@reverse|0.id")
	e2e.Equal(t, "a result from before", s.Get("/v1/executions/"+first+"/result?offset=1499").Text("rows.0.0"), "1500")

	for _, write := range []string{w.load, w.quick} {
		s.Post(write+"/resume", nil).Want(http.StatusOK)
		s.awaitSuccesses(write, 2)
	}
	e2e.Equal(t, "slots that were written twice", value(t, w.DB, "SELECT count(*) - count(DISTINCT (slot, writer)) FROM slots"), "0")
}

func TestRestoreSendsNoWriteTwice(t *testing.T) {
	t.Parallel()
	settings := e2e.Embedded(t)
	s := start(t, settings)
	w := s.newWarehouse()
	file := backUp(t, settings)
	s.awaitSuccesses(w.report, 3)
	s.node.Stop()

	restored, output := restore(t, settings, file)
	w.checkRestored(start(t, restored), output)
}

func TestMoveLosesNoWrite(t *testing.T) {
	t.Parallel()
	settings := e2e.Embedded(t)
	s := start(t, settings)
	w := s.newWarehouse()
	s.shutDown()

	restored, _ := restore(t, settings, backUp(t, settings), "--no-pause")
	moved := start(t, restored)
	moved.awaitSuccesses(w.report, 3)
	moved.awaitSuccesses(w.load, 3)
	e2e.Equal(t, "the write's status", moved.Get(w.load).Text("status"), "ACTIVE")
	for _, status := range []string{"SKIPPED", "UNKNOWN"} {
		e2e.Equal(t, "its runs that are "+status, moved.Get(w.load+"/executions?status="+status).Text("items.#"), "0")
	}
	e2e.Equal(t, "slots that were written twice", value(t, w.DB, "SELECT count(*) - count(DISTINCT (slot, writer)) FROM slots"), "0")
}

func TestClusterIsRestoredFromADump(t *testing.T) {
	t.Parallel()
	settings, saved := cluster(t), t.TempDir()
	s := start(t, settings)
	w := s.newWarehouse()
	tool(t, "pg_dump", "--format=custom", "--file", filepath.Join(saved, dumpFile), settings["DATABASE_URL"])
	s.awaitSuccesses(w.report, 3)
	s.node.Stop()
	must(t, os.CopyFS(filepath.Join(saved, "results"), os.DirFS(strings.TrimPrefix(settings["RESULTS_URL"], "file://"))))

	restored := cluster(t).With(e2e.Settings{"RESULTS_URL": "file://" + filepath.Join(saved, "results")})
	tool(t, "pg_restore", "--no-owner", "--single-transaction", "--dbname", restored["DATABASE_URL"], filepath.Join(saved, dumpFile))
	e2e.Holds(t, "a node's refusal", fails(t, restored, "serve"), "restored from a dump", "qsched accept-restore")
	output := succeeds(t, restored, "accept-restore")

	change(t, stateOf(t, restored), "VACUUM (FULL, FREEZE) settings") // which is no restore
	w.checkRestored(start(t, restored), output)
	e2e.Holds(t, "the refusal to back a cluster up", fails(t, restored, "backup", filepath.Join(saved, "file")), "pg_dump")
}

func TestBadBackupIsRefused(t *testing.T) {
	t.Parallel()
	settings := e2e.Embedded(t)
	start(t, settings).shutDown()
	good := read(t, backUp(t, settings))
	flipped := func(at int) []byte {
		changed := slices.Clone(good)
		changed[at] ^= 0x10
		return changed
	}
	const label = "qsched-backup-format-1"
	change(t, stateOf(t, settings), newerSchema)
	newerState := string(read(t, filepath.Join(settings["DATA_DIR"], "state.db")))

	for name, c := range map[string]struct {
		archive []byte
		says    string
	}{
		"empty":              {nil, "not an archive"},
		"another file":       {[]byte("name,total\n"), "not an archive"},
		"cut in half":        {good[:len(good)/2], "damaged"},
		"without its end":    {good[:len(good)-1], "damaged"},
		"a changed bit":      {flipped(len(good) / 2), "damaged"},
		"a changed checksum": {flipped(len(good) - 2), "damaged"},
		"a newer format":     {pack(t, entry{name: "qsched-backup-format-2"}), "newer qsched"},
		"a newer schema":     {pack(t, entry{name: label}, entry{name: "state.db", content: newerState}), "newer qsched"},
		"no state":           {pack(t, entry{name: label}, entry{name: "secret-key"}), "no state.db"},
		"a spoiled state":    {pack(t, entry{name: label}, entry{name: "state.db", content: strings.Repeat("x", 4096)}), "not a database"},
		"a path upwards":     {pack(t, entry{name: label}, entry{name: "../../escaped"}), "outside the data folder"},
		"an absolute path":   {pack(t, entry{name: label}, entry{name: filepath.Join(t.TempDir(), "escaped")}), "outside the data folder"},
		"a link":             {pack(t, entry{name: label}, entry{name: "mail", link: "../.."}), "neither a file nor a folder"},
	} {
		t.Run(name, func(t *testing.T) {
			file, parent := filepath.Join(t.TempDir(), "backup"), t.TempDir()
			must(t, os.WriteFile(file, c.archive, 0o600))
			e2e.Holds(t, "the refusal", fails(t, e2e.Settings{"DATA_DIR": filepath.Join(parent, "data")}, "restore", file), "was not restored", c.says)
			e2e.Equal(t, "what is left", digests(t, parent), map[string]string{"data/lock": digest(nil)})
		})
	}
}

func TestWrongFoldersAreRefused(t *testing.T) {
	t.Parallel()
	settings := e2e.Embedded(t)
	start(t, settings).shutDown()
	file, data := backUp(t, settings), settings["DATA_DIR"]
	before := digests(t, data)
	e2e.Holds(t, "the refusal", fails(t, settings, "restore", file), "not empty")
	e2e.Holds(t, "the refusal", fails(t, settings, "backup", filepath.Join(data, "state.db")), "in the data folder")
	e2e.Holds(t, "the refusal", fails(t, settings, "backup", filepath.Join(data, "results", "backup")), "in the data folder")
	e2e.Holds(t, "the refusal", fails(t, settings, "backup", t.TempDir()), "not a file")
	e2e.Equal(t, "the data folder", digests(t, data), before)

	empty := t.TempDir()
	for _, args := range [][]string{{"backup", file}, {"rotate-keys"}, {"accept-restore"}} {
		e2e.Holds(t, fmt.Sprint(args), fails(t, e2e.Settings{"DATA_DIR": empty}, args...), "--data-dir")
	}
	e2e.Equal(t, "the wrong folder", digests(t, empty), map[string]string{})

	must(t, os.Mkdir(filepath.Join(empty, ".restoring"), 0o700))
	e2e.Holds(t, "a start after a restore was killed", fails(t, e2e.Settings{"DATA_DIR": empty}, "serve"), "did not finish")
}

type entry struct{ name, content, link string }

func pack(t *testing.T, entries ...entry) []byte {
	t.Helper()
	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed)
	must(t, err)
	writer := tar.NewWriter(compressor)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Size: int64(len(e.content)), Linkname: e.link}
		if e.link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		must(t, writer.WriteHeader(header))
		_, err := writer.Write([]byte(e.content))
		must(t, err)
	}
	must(t, writer.Close())
	must(t, compressor.Close())
	return packed.Bytes()
}
