package resultstore

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const noLimit = math.MaxInt64

var sampleColumns = []schedule.Column{{Name: "n", Type: "bigint"}, {Name: "noise", Type: "varbinary"}}

func forEachBackend(t *testing.T, test func(t *testing.T, url string)) {
	t.Run("folder", func(t *testing.T) { test(t, "file://"+t.TempDir()) })
	t.Run("s3", func(t *testing.T) { test(t, testenv.S3(t)) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func mustOpen(t testing.TB, url string) *Store {
	t.Helper()
	store, err := Open(t.Context(), url)
	must(t, err)
	return store
}

// noisyRows returns numbered rows that each take about size bytes when stored.
func noisyRows(count, size int) [][]byte {
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, size)
	rows := make([][]byte, count)
	for i := range rows {
		_, _ = random.Read(noise)
		rows[i] = fmt.Appendf(nil, `[%d,"%s"]`, i, base64.StdEncoding.EncodeToString(noise))
	}
	return rows
}

// severalParts is enough for a multipart upload.
func severalParts() [][]byte { return noisyRows(2*partBytes/1000+500, 1000) }

func writeRows(w schedule.ResultWriter, rows [][]byte) *schedule.Failure {
	failure := w.Columns(sampleColumns)
	for i := 0; i < len(rows) && failure == nil; i++ {
		failure = w.Row(rows[i])
	}
	return failure
}

func begin(t testing.TB, store *Store, rows [][]byte) schedule.ResultWriter {
	t.Helper()
	w := store.Create(t.Context(), uuid.New(), uuid.New(), noLimit)
	if failure := writeRows(w, rows); failure != nil {
		t.Fatal(failure)
	}
	return w
}

func save(t testing.TB, store *Store, rows [][]byte) schedule.ResultData {
	t.Helper()
	data, failure := begin(t, store, rows).Commit()
	if failure != nil {
		t.Fatal(failure)
	}
	return data
}

func load(t testing.TB, store *Store, data schedule.ResultData) schedule.ResultReader {
	t.Helper()
	result, err := store.Open(t.Context(), data)
	must(t, err)
	t.Cleanup(func() { must(t, result.Close()) })
	return result
}

func readPage(result schedule.ResultReader, offset, limit int64) (page []byte, err error) {
	for chunk, err := range result.Rows(offset, limit) {
		if err != nil {
			return nil, err
		}
		page = append(page, chunk...)
	}
	return page, nil
}

func assertPage(t testing.TB, result schedule.ResultReader, rows [][]byte, offset, limit int) {
	t.Helper()
	got, err := readPage(result, int64(offset), int64(limit))
	must(t, err)
	var want []byte
	for _, row := range rows[min(offset, len(rows)):min(offset+limit, len(rows))] {
		want = append(append(want, row...), '\n')
	}
	if !bytes.Equal(got, want) {
		t.Fatalf("%d rows from %d: got %d bytes %.40q, want %d bytes %.40q", limit, offset, len(got), got, len(want), want)
	}
}

func listFiles(t testing.TB, store *Store) (files []schedule.ResultFile) {
	t.Helper()
	for file, err := range store.Files(t.Context()) {
		must(t, err)
		files = append(files, file)
	}
	return files
}

func assertFailure(t testing.TB, failure *schedule.Failure, code, mention string) {
	t.Helper()
	if failure == nil || failure.Code != code || !bytes.Contains([]byte(failure.Message), []byte(mention)) {
		t.Fatalf("got %v, want %s mentioning %q", failure, code, mention)
	}
}
