package resultstore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"qsched/service/schedule"
)

// golden returns a result of ten rows in four blocks, two of them indexed. It was written
// once and must never be written again: users' stored results look like it.
func golden(t *testing.T) (file []byte, rows [][]byte) {
	file, err := os.ReadFile("testdata/version1.qsr")
	must(t, err)
	for i := range 10 {
		rows = append(rows, fmt.Appendf(nil, `[%d,"cXNjaGVk"]`, i))
	}
	return file, rows
}

func readAll(file []byte, offset int64) ([]byte, error) {
	r, err := newReader(inline(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	return readPage(r, offset, noLimit)
}

func TestVersion1StillOpens(t *testing.T) {
	file, rows := golden(t)
	result := load(t, new(Store), schedule.ResultData{Inline: file})
	assertEqual(t, result.Columns(), sampleColumns)
	assertEqual(t, result.RowCount(), 10)
	for offset := range 11 {
		for limit := range 11 {
			assertPage(t, result, rows, offset, limit)
		}
	}
}

func TestPlainZstdPrintsTheRows(t *testing.T) {
	rows := noisyRows(2000, 1000)
	dir := t.TempDir()
	file, err := os.ReadFile(dir + "/" + save(t, mustOpen(t, "file://"+dir), rows).Key)
	must(t, err)
	plain, err := zstd.NewReader(bytes.NewReader(file))
	must(t, err)
	defer plain.Close()
	got, err := io.ReadAll(plain)
	must(t, err)
	assertEqual(t, bytes.Equal(got, append(bytes.Join(rows, []byte("\n")), '\n')), true)
}

func TestDamageNeverChangesRows(t *testing.T) {
	file, _ := golden(t)
	for offset := range int64(10) {
		want, err := readAll(file, offset)
		must(t, err)
		for bit := range 8 * len(file) {
			spoilt := slices.Clone(file)
			spoilt[bit/8] ^= 1 << (bit % 8)
			// A later page need not touch the damage.
			if got, err := readAll(spoilt, offset); err == nil && (offset == 0 || !bytes.Equal(got, want)) {
				t.Fatalf("with bit %d flipped, the rows from %d on read as %q", bit, offset, got)
			}
		}
	}
	for size := range len(file) {
		if _, err := readAll(file[:size], 0); !errors.Is(err, errDamaged) {
			t.Fatalf("cut to %d bytes: got %v", size, err)
		}
	}
}

func TestTruncatedFileIsAnError(t *testing.T) {
	forEachBackend(t, func(t *testing.T, url string) {
		store := mustOpen(t, url)
		data := save(t, store, noisyRows(1000, 1000))
		file, err := store.backend.read(t.Context(), data.Key)
		must(t, err)
		for _, size := range []int{len(file) - 1, len(file) / 2} {
			must(t, store.Remove(t.Context(), data.Key))
			must(t, store.backend.writeOnce(t.Context(), data.Key, file[:size]))
			if _, err := store.Open(t.Context(), data); !errors.Is(err, errDamaged) {
				t.Errorf("cut to %d bytes: got %v", size, err)
			}
		}
	})
}

func TestLaterVersionIsNamed(t *testing.T) {
	file, _ := golden(t)
	file[len(file)-1] = 2
	if _, err := readAll(file, 0); err == nil || !strings.Contains(err.Error(), "newer qsched") {
		t.Fatalf("got %v", err)
	}
}

func TestFooterLargerThanTheFirstRead(t *testing.T) {
	want := footer{columns: sampleColumns, index: make([]mark, tailBytes)}
	file := want.appendTo(nil)
	r, err := newReader(inline(file), int64(len(file)))
	must(t, err)
	assertEqual(t, len(r.index), len(want.index))
}
