package operations

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// ownMounts is set for a test's process that may mount file systems, which end with it.
const ownMounts = "TEST_HAS_OWN_MOUNTS"

// TestFullDisk runs itself again in a namespace of its own, which needs no root.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	if os.Getenv(ownMounts) != "" {
		for name, test := range map[string]func(*testing.T){
			"results": fullResults, "mail": fullMail, "DuckDB": fullDuckDB, "everything": fullDataFolder, "backup": fullBackupDisk,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
		return
	}
	embedded(t)
	e2e.Binary(t)
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestFullDisk$", "-test.v")
	again.Env = append(os.Environ(), ownMounts+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := again.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		t.Fatalf("%s", output)
	} else if err != nil || strings.Contains(string(output), "--- SKIP") {
		t.Skipf("this user may not mount a small file system in a namespace: %v\n%s", err, output)
	}
}

// disk is a small file system.
type disk struct {
	t   *testing.T
	dir string
}

func mountDisk(t *testing.T, path ...string) disk {
	t.Helper()
	d := disk{t, filepath.Join(path...)}
	must(t, os.MkdirAll(d.dir, 0o700))
	if err := syscall.Mount("tmpfs", d.dir, "tmpfs", 0, "size=32m"); err != nil {
		t.Skip("mount: ", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(d.dir, syscall.MNT_DETACH)) })
	return d
}

// fill takes all of the space but so many bytes.
func (d disk) fill(spare int64) {
	d.t.Helper()
	path := filepath.Join(d.dir, "ballast")
	if err := os.WriteFile(path, make([]byte, 33<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("the disk should have filled: %v", err)
	}
	ballast, err := os.Stat(path)
	must(d.t, err)
	must(d.t, os.Truncate(path, ballast.Size()-spare))
}

func (d disk) free() { must(d.t, os.Remove(filepath.Join(d.dir, "ballast"))) }

func fullResults(t *testing.T) {
	settings := embedded(t)
	d := mountDisk(t, settings["DATA_DIR"], "results")
	s := start(t, settings)
	earlier := s.execute(largeOnDuckDB)
	large := s.Create(object{"queryText": "SELECT md5(n::text) FROM range(50000) t(n)", "maxRetries": 0})

	d.fill(64 << 10)
	failed := s.Get(s.run(large, schedule.Failed))
	e2e.Holds(t, "the error", failed.Text("error"), "RESULT_STORAGE", "the disk is full")
	e2e.Equal(t, "result files", len(glob(t, d.dir, "*", "*", "*.qsr*")), 1)
	e2e.Equal(t, "an earlier result", s.Get(earlier+"/result").Text("rows.#"), "1500")
	e2e.Equal(t, "a small result", s.rows("SELECT 1"), "[[1]]")

	d.free()
	e2e.Equal(t, "the result, once there is space", s.Get(s.run(large, schedule.Success)+"/result").Text("rows.#"), "50000")
}

func fullMail(t *testing.T) {
	settings := embedded(t)
	d := mountDisk(t, settings["DATA_DIR"], "mail")
	s := start(t, settings)
	d.fill(4 << 10)
	execution := s.run(s.Create(object{"queryText": largeOnDuckDB, "notificationEmails": "readers@example.com", "attachResult": "CSV"}), schedule.Success)
	delivery := func() string { return s.Get(execution + "/deliveries").Text("items.0.[status,lastError]") }
	testenv.Eventually(t, "the mail to be refused", patience, func() bool { return strings.Contains(delivery(), "could not be saved") })
	e2e.Holds(t, "the delivery", delivery(), "PENDING", "the disk is full")
	e2e.Equal(t, "saved mail", glob(t, d.dir, "*.eml"), nil)

	d.free()
	s.until(execution+"/deliveries", "items.0.status", "SAVED_LOCALLY")
	e2e.Holds(t, "the mail", string(read(t, e2e.Only(t, "files", glob(t, d.dir, "*")))), "readers@example.com", ".csv")
}

func fullDuckDB(t *testing.T) {
	settings := embedded(t)
	d := mountDisk(t, settings["DATA_DIR"], "duckdb")
	s := start(t, settings)
	s.execute("CREATE TABLE orders AS SELECT md5(n::text) AS id FROM range(1000) t(n)")
	once := func(statement string) string { return s.Create(object{"queryText": statement, "maxRetries": 0}) }
	toLog, toBlocks := once("INSERT INTO orders SELECT md5(n::text) FROM range(5000) t(n)"), once("INSERT INTO orders SELECT md5(n::text) FROM range(200000) t(n)")
	saysFull := func(s site, path string, status schedule.ExecutionStatus) {
		t.Helper()
		e2e.Holds(t, "the error", s.Get(s.run(path, status)).Text("error.message"), "the disk is full")
	}

	d.fill(16 << 10)
	saysFull(s, toLog, schedule.Failed)
	saysFull(s, toBlocks, schedule.Failed)
	saysFull(s, once("COPY (SELECT md5(n::text) FROM range(50000) t(n)) TO 'part.csv'"), schedule.Unknown)
	e2e.Equal(t, "rows while it is full", s.rows("SELECT count(*) FROM orders"), "[[1000]]")
	d.fill(0)
	newcomer := s.in("globex")
	first := newcomer.Create(object{"maxRetries": 0})
	saysFull(newcomer, first, schedule.Failed)
	s.shutDown()
	s.node.Start()
	e2e.Equal(t, "rows after a restart", s.rows("SELECT count(*) FROM orders"), "[[1000]]")

	d.free()
	newcomer.run(first, schedule.Success)
	s.run(toLog, schedule.Success)
	s.run(toBlocks, schedule.Success)
	s.node.Stop()
	s.node.Start()
	e2e.Equal(t, "rows in the end", s.rows("SELECT count(*), count(DISTINCT id) FROM orders"), "[[206000,200000]]")
}

func fullDataFolder(t *testing.T) {
	settings := embedded(t)
	d := mountDisk(t, settings["DATA_DIR"])
	s := start(t, settings)
	s.execute("CREATE TABLE slots (slot TIMESTAMPTZ)")
	load := s.Create(object{"queryText": "INSERT INTO slots VALUES ({{scheduled_time}})", "intervalMs": 200, "maxRetries": 100, "retryDelaySeconds": 1})
	s.awaitSuccesses(load, 2)
	saved := s.Get("/v1/schedules").Get("items.#").Int()
	refuses := func() bool {
		reply := s.Post("/v1/schedules", object{"name": schedule.NewID().String(), "queryText": "SELECT 1", "intervalSeconds": 86400})
		if reply.Status == http.StatusCreated {
			saved++
			return false
		}
		e2e.Holds(t, "the refusal", reply.Want(http.StatusServiceUnavailable).Text("detail"), "disk is full")
		return true
	}

	// First the node stays up, and then it is killed while the disk is full.
	for _, killed := range []bool{false, true} {
		logged := len(s.node.Log())
		d.fill(0)
		testenv.Eventually(t, "a change to be refused", patience, refuses)
		testenv.Eventually(t, "the log to say why runs wait", patience, func() bool { return strings.Contains(s.node.Log()[logged:], "disk is full") })
		e2e.Equal(t, "schedules while it is full", s.Get("/v1/schedules").Get("items.#").Int(), saved)
		if killed {
			s.node.Stop()
		}
		d.free()
		s.node.Start()
		s.awaitSuccesses(load, 3)
	}

	s.Post(load+"/pause", nil).Want(http.StatusOK)
	s.until(load+"/executions?status=RUNNING", "items.#", "0")
	e2e.Equal(t, "schedules", s.Get("/v1/schedules").Get("items.#").Int(), saved)
	history := s.Get(load + "/executions?limit=1")
	counts := s.Get(s.execute("SELECT count(*), count(DISTINCT slot) FROM slots") + "/result").Get("rows.0").Array()
	successes, unknown := history.Get("successCount").Int(), history.Get("failureCount").Int()
	if rows := counts[0].Int(); rows != counts[1].Int() || rows < successes || rows > successes+unknown || unknown > 1 {
		t.Errorf("%d successes and %d failures left %d rows for %d slots", successes, unknown, rows, counts[1].Int())
	}
	s.shutDown()
	d.fill(0)
	e2e.Holds(t, "the refusal to start", fails(t, settings, "serve"), "QSCHED_DATA_DIR", "the disk is full")
	d.free()
	e2e.Equal(t, "the state's integrity", value(t, stateOf(t, settings), "PRAGMA integrity_check"), "ok")
}

func fullBackupDisk(t *testing.T) {
	settings, d := embedded(t), mountDisk(t, t.TempDir())
	s := start(t, settings)
	s.execute("SELECT md5(n::text) FROM range(200000) t(n)")
	file := filepath.Join(d.dir, "backup.tar.zst")
	succeeds(t, settings, "backup", file)

	d.fill(1 << 20)
	before := digests(t, d.dir)
	e2e.Holds(t, "the backup's refusal", fails(t, settings, "backup", file), "no space left")
	e2e.Equal(t, "the backups' folder", digests(t, d.dir), before)
	restored := settings.With(e2e.Settings{"DATA_DIR": filepath.Join(d.dir, "data")})
	e2e.Holds(t, "the restore's refusal", fails(t, restored, "restore", file), "no space left")

	d.free()
	succeeds(t, restored, "restore", file)
}
