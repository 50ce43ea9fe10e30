//go:build cgo && (linux || darwin)

package child

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"
	"github.com/gofrs/flock"

	"qsched/executor/duckdb/internal/turnstile"
	"qsched/executor/duckdb/internal/wire"
	"qsched/service/durable"
)

// SpillFactor bounds a tenant's temporary files, as a multiple of its memory.
const SpillFactor = 10

const (
	catalog         = "tenant_db"
	memoryPerThread = 256 << 20
	// lockPatience covers the process of a node that has died, which exits within wire.Grace.
	lockPatience = 5 * wire.Grace
)

// database is a tenant's folder, which holds the database, the files that SQL may name, and temporary files.
type database struct {
	handle capi.Database
	lock   *flock.Flock
	// root holds every tenant's folder, and the turnstile that a backup shuts.
	root string
	// paths removes the folder's place on the node from a message.
	paths *strings.Replacer
}

func threadsFor(memory int64) int {
	return min(runtime.GOMAXPROCS(0), max(1, int(memory/memoryPerThread)))
}

func openDatabase(settings wire.Settings) (*database, error) {
	if err := os.MkdirAll(filepath.Join(settings.Dir, "files"), 0o700); err != nil {
		return nil, err
	}
	dir, err := filepath.EvalSymlinks(settings.Dir)
	if err != nil {
		return nil, err
	}
	files, spill := filepath.Join(dir, "files"), filepath.Join(dir, "spill")
	db := &database{
		root:  filepath.Dir(settings.Dir),
		lock:  flock.New(filepath.Join(dir, "lock")),
		paths: strings.NewReplacer(files+"/", "", files, ".", dir, "..", filepath.Dir(dir), "../.."),
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if _, err := db.lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("wait for another process to leave %s: %w", dir, err)
	}
	if err := errors.Join(os.RemoveAll(spill), os.Chdir(files)); err != nil {
		return nil, err
	}
	leave, err := turnstile.Enter(context.Background(), db.root) // opening may rewrite the log
	if err != nil {
		return nil, err
	}
	defer leave()
	path := filepath.Join(dir, catalog+".duckdb")
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		err = db.create(path, spill, settings.MemoryBytes)
	}
	if err == nil {
		err = db.open(path, spill, settings.MemoryBytes)
	}
	if err != nil {
		return nil, err
	}
	return db, db.confine(files)
}

// create puts a new database in place whole. DuckDB would never open one that a full disk or a crash had cut short.
func (db *database) create(path, spill string, memory int64) error {
	draft := filepath.Join(filepath.Dir(path), "draft.duckdb")
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := db.open(draft, spill, memory); err != nil {
		return err
	}
	capi.Close(&db.handle)
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}

// open passes the options that must hold while the write-ahead log is replayed.
func (db *database) open(path, spill string, memory int64) error {
	threads := strconv.Itoa(threadsFor(memory))
	var config capi.Config
	capi.CreateConfig(&config)
	defer capi.DestroyConfig(&config)
	for name, value := range map[string]string{
		// DuckDB spills at this limit, but counts only part of what it allocates.
		"memory_limit":                 fmt.Sprint(memory/2, "B"),
		"max_temp_directory_size":      fmt.Sprint(memory*SpillFactor, "B"),
		"temp_directory":               spill,
		"threads":                      threads,
		"async_threads":                threads,
		"autoinstall_known_extensions": "false",
		"autoload_known_extensions":    "false",
		"allow_persistent_secrets":     "false",
	} {
		if capi.SetConfig(config, name, value) == capi.StateError {
			return fmt.Errorf("DuckDB refused %s=%s", name, value)
		}
	}
	var message string
	if capi.OpenExt(path, &db.handle, config, &message) == capi.StateError {
		return errors.New(message)
	}
	return nil
}

// confine leaves SQL with the files folder and what a session has to set. The order matters.
func (db *database) confine(files string) error {
	s, failure := db.connect()
	if failure != nil {
		return errors.New(failure.Message)
	}
	defer s.close()
	if failure := s.exec(`
		SET allowed_directories = [` + quote(files, `'`) + `];
		SET enable_external_access = false;
		SET GLOBAL errors_as_json = true;
		SET allowed_configs = ['TimeZone', 'max_streaming_buffer_size'];
		SET lock_configuration = true`); failure != nil {
		return errors.New(failure.Message)
	}
	return nil
}

// close moves the log into the database, unless a backup holds that up for longer than the process has.
func (db *database) close() {
	if leave, err := turnstile.Enter(context.Background(), db.root); err == nil {
		capi.Close(&db.handle)
		leave()
	}
	db.lock.Close()
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }
