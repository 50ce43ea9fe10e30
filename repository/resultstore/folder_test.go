package resultstore

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

func TestFilesArePrivateAndOnlyForLargeResults(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my results")
	store := mustOpen(t, "file://"+dir)
	save(t, store, noisyRows(10, 10))
	entries, err := os.ReadDir(dir)
	must(t, err)
	assertEqual(t, len(entries), 0)

	data := save(t, store, noisyRows(100, 1000))
	info, err := os.Stat(filepath.Join(dir, data.Key))
	must(t, err)
	assertEqual(t, info.Mode(), 0o600)
	assertEqual(t, info.Size(), data.Size)
}

// fullDisk is a folder whose files take no bytes.
type (
	fullDisk   struct{ backend }
	fullUpload struct{ upload }
)

func (d fullDisk) create(ctx context.Context, key string) (upload, error) {
	file, err := d.backend.create(ctx, key)
	return fullUpload{file}, err
}

func (fullUpload) Write([]byte) (int, error) {
	return 0, &os.PathError{Op: "write", Path: "result", Err: syscall.ENOSPC}
}

func TestFullDisk(t *testing.T) {
	store := mustOpen(t, "file://"+t.TempDir())
	store.backend = fullDisk{store.backend}
	w := store.Create(t.Context(), uuid.New(), uuid.New(), noLimit)
	assertFailure(t, writeRows(w, noisyRows(1000, 1000)), schedule.CodeResultStorage, "the disk is full")
	assertEqual(t, listFiles(t, store), nil)
}
