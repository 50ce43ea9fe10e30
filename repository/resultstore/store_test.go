package resultstore

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func TestAnyPageReadsBack(t *testing.T) {
	forEachBackend(t, func(t *testing.T, url string) {
		store, random := mustOpen(t, url), rand.New(rand.NewPCG(1, 2))
		for name, c := range map[string]struct {
			rows   [][]byte
			inline bool
		}{
			"empty":               {nil, true},
			"small":               {noisyRows(100, 100), true},
			"long but repetitive": {slices.Repeat([][]byte{[]byte(`[1,""]`)}, 200_000), true},
			"just past inline":    {noisyRows(17, 1000), false},
			"rows past a block":   {noisyRows(7, 400_000), false},
			"several parts":       {severalParts(), false},
		} {
			t.Run(name, func(t *testing.T) {
				data := save(t, store, c.rows)
				assertEqual(t, []bool{data.Inline != nil, data.Key == ""}, []bool{c.inline, c.inline})
				result := load(t, store, data)
				assertEqual(t, result.Columns(), sampleColumns)
				assertEqual(t, result.RowCount(), int64(len(c.rows)))
				assertPage(t, result, c.rows, 0, len(c.rows))
				for _, m := range result.(*reader).index {
					assertPage(t, result, c.rows, int(m.row)-1, 1+random.IntN(2))
					assertPage(t, result, c.rows, int(m.row), 1)
				}
				for range 30 {
					assertPage(t, result, c.rows, random.IntN(len(c.rows)+2), random.IntN(min(len(c.rows), 1000)+2))
				}
			})
		}
	})
}

func TestStatementWithoutResult(t *testing.T) {
	store := mustOpen(t, "file://"+t.TempDir())
	data, _ := store.Create(t.Context(), uuid.New(), uuid.New(), noLimit).Commit()
	result := load(t, store, data)
	assertEqual(t, result.Columns(), []schedule.Column{})
	assertEqual(t, result.RowCount(), 0)
}

func TestRemovedResultIsGone(t *testing.T) {
	forEachBackend(t, func(t *testing.T, url string) {
		store := mustOpen(t, url)
		data := save(t, store, noisyRows(100, 1000))
		must(t, store.Remove(t.Context(), data.Key))
		must(t, store.Remove(t.Context(), data.Key))
		_, err := store.Open(t.Context(), data)
		assertEqual(t, schedule.CodeOf(err), schedule.Gone)
	})
}

func TestReadingStopsWithItsContext(t *testing.T) {
	forEachBackend(t, func(t *testing.T, url string) {
		store := mustOpen(t, url)
		ctx, cancel := context.WithCancel(t.Context())
		result, err := store.Open(ctx, save(t, store, noisyRows(100, 1000)))
		cancel()
		must(t, err)
		defer result.Close()
		if _, err := readPage(result, 0, 1); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestEndedWritesLeaveNothing(t *testing.T) {
	forEachBackend(t, func(t *testing.T, url string) {
		store, rows := mustOpen(t, url), severalParts()

		ctx, cancel := context.WithCancel(t.Context())
		cancelled := store.Create(ctx, uuid.New(), uuid.New(), noLimit)
		assertEqual(t, writeRows(cancelled, rows), nil)
		cancel()
		cancelled.Abort()

		for _, limit := range []int64{100, partBytes + 1<<20} {
			tooLarge := store.Create(t.Context(), uuid.New(), uuid.New(), limit)
			assertFailure(t, writeRows(tooLarge, rows), schedule.CodeResultTooLarge, "QSCHED_MAX_RESULT_BYTES")
			_, failure := tooLarge.Commit()
			assertFailure(t, failure, schedule.CodeResultTooLarge, "QSCHED_MAX_RESULT_BYTES")
			tooLarge.Abort()
		}
		assertEqual(t, listFiles(t, store), nil)
	})
}

func TestLimitIsExact(t *testing.T) {
	store, rows := mustOpen(t, "file://"+t.TempDir()), noisyRows(3, 10)
	size := save(t, store, rows).Size
	for limit, fits := range map[int64]bool{size: true, size - 1: false} {
		w := store.Create(t.Context(), uuid.New(), uuid.New(), limit)
		assertEqual(t, writeRows(w, rows), nil)
		_, failure := w.Commit()
		assertEqual(t, failure == nil, fits)
	}
}

func TestRowLimits(t *testing.T) {
	store, row := mustOpen(t, "file://"+t.TempDir()), bytes.Repeat([]byte{' '}, maxRowBytes+1)
	largest := [][]byte{row[1:]}
	assertPage(t, load(t, store, save(t, store, largest)), largest, 0, 1)
	assertFailure(t, begin(t, store, noisyRows(2, 1)).Row(row), schedule.CodeResultTooLarge, "row 3 is larger than 64 MiB")
	assertFailure(t, begin(t, store, nil).Row([]byte("[1,\n2]")), schedule.CodeInternal, "several lines")
}

func TestSweepFindsOnlyOurFiles(t *testing.T) {
	forEachBackend(t, func(t *testing.T, url string) {
		store := mustOpen(t, url)
		finished := begin(t, store, noisyRows(100, 1000)).(*writer)
		data, _ := finished.Commit()
		crashed := begin(t, store, severalParts()).(*writer)
		defer crashed.Abort()

		foreign := []string{identityKey, "notes.txt", data.Key + ".bak", data.Key[3:], data.Key[:3] + strings.ToUpper(data.Key[3:])}
		for _, key := range foreign {
			must(t, store.backend.writeOnce(t.Context(), key, []byte("theirs")))
		}
		files := listFiles(t, store)
		assertEqual(t, len(files), 2)
		for _, w := range []*writer{finished, crashed} {
			i := slices.IndexFunc(files, func(f schedule.ResultFile) bool { return f.Execution == w.execution && f.Token == w.token })
			if i < 0 {
				t.Fatalf("%v lacks execution %s", files, w.execution)
			}
			must(t, store.Remove(t.Context(), files[i].Key))
			must(t, store.Remove(t.Context(), files[i].Key))
		}
		assertEqual(t, listFiles(t, store), nil)

		if _, failure := crashed.Commit(); failure == nil {
			t.Error("a write was committed after the sweep took it")
		}
		for _, key := range append(foreign, "../"+data.Key) {
			if err := store.Remove(t.Context(), key); !errors.Is(err, errForeignKey) {
				t.Errorf("removing %q: got %v", key, err)
			}
		}
	})
}

func TestNodesAgreeOnIdentity(t *testing.T) {
	forEachBackend(t, func(t *testing.T, url string) {
		ids, errs := make([]string, 4), make([]error, 4)
		var nodes sync.WaitGroup
		for i := range ids {
			store := mustOpen(t, url)
			nodes.Go(func() { ids[i], errs[i] = store.Identity(t.Context()) })
		}
		nodes.Wait()
		must(t, errors.Join(errs...))
		assertEqual(t, len(slices.Compact(ids)), 1)

		other, err := mustOpen(t, "file://"+t.TempDir()).Identity(t.Context())
		must(t, err)
		if other == ids[0] {
			t.Errorf("two stores share the identity %q", other)
		}
	})
}

func TestBadURLsAreExplainedWithoutSecrets(t *testing.T) {
	const local = "?endpoint=http://127.0.0.1:1"
	for url, mend := range map[string]string{
		"/var/results":                                          "file:///",
		"file://results":                                        "absolute path",
		"gs://key:hunter2@bucket":                               "s3://bucket/prefix",
		"s3://hunter2@bucket" + local:                           "KEY:SECRET@",
		"s3://key:hunter2%@bucket" + local:                      "%25",
		"s3://key:hunter2@127.0.0.1:9000/bucket" + local:        "bucket's name",
		"s3://key:hunter2@bucket" + local + "&secret=hunter2":   "endpoint and region",
		"s3://key:hunter2@bucket?endpoint=127.0.0.1:9000":       "https://host:port",
		"s3://key:hunter2@bucket?endpoint=http://a:hunter2@[::": "https://host:port",
	} {
		_, err := Open(t.Context(), url)
		if err == nil || !strings.Contains(err.Error(), mend) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want a mention of %q", url, err, mend)
		}
	}
}

func TestSecretMayHoldSlashes(t *testing.T) {
	for _, written := range []string{"a/b+c", "a%2Fb%2Bc"} {
		b, err := openBucket("key:" + written + "@results/team/a/?endpoint=http://127.0.0.1:1")
		must(t, err)
		keys, err := b.client.GetCreds()
		must(t, err)
		assertEqual(t, []string{keys.SecretAccessKey, b.name, b.prefix}, []string{"a/b+c", "results", "team/a/"})
	}
}

func TestRefusedKeyIsAStorageFailure(t *testing.T) {
	store := mustOpen(t, strings.Replace(testenv.S3(t), "@", "hunter2@", 1))
	_, failure := begin(t, store, noisyRows(100, 1000)).Commit()
	assertFailure(t, failure, schedule.CodeResultStorage, "refused")
	if _, err := store.Identity(t.Context()); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want an error without the secret", err)
	}
}
