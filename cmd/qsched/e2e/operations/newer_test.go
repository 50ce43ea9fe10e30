package operations

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// newerSchema also takes away the newest known version, which a binary must not go on to apply.
const newerSchema = `UPDATE schema_versions SET version_id = 9000 WHERE version_id = (SELECT max(version_id) FROM schema_versions)`

func TestNewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	for name, newSettings := range map[string]func(*testing.T) e2e.Settings{"embedded": embedded, "cluster": cluster} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings := newSettings(t)
			start(t, settings).shutDown()
			db := stateOf(t, settings)
			change(t, db, newerSchema)
			files, rows := digests(t, settings["DATA_DIR"]), everyValue(t, settings)

			commands := [][]string{{"serve"}, {"rotate-keys"}, {"accept-restore"}}
			if name == "embedded" {
				commands = append(commands, []string{"backup", filepath.Join(t.TempDir(), "backup")})
			}
			for _, args := range commands {
				e2e.Holds(t, args[0]+"'s refusal", fails(t, settings, args...), "schema version 9000", "run a newer qsched")
			}
			e2e.Equal(t, "the database", everyValue(t, settings), rows)
			after := digests(t, settings["DATA_DIR"])
			for name, before := range files {
				e2e.Equal(t, name, after[name], before)
			}
		})
	}
}

func TestNewerResultIsRefused(t *testing.T) {
	t.Parallel()
	s := start(t, embedded(t))
	execution := s.execute(largeOnDuckDB)
	file := e2e.Only(t, "results", glob(t, s.node.Settings["DATA_DIR"], "results", "*", "*", "*.qsr"))
	newer := read(t, file)
	newer[len(newer)-1]++
	must(t, os.WriteFile(file, newer, 0o600))

	refusal := s.Do(http.MethodGet, execution+"/result?format=csv", nil).Want(http.StatusServiceUnavailable)
	e2e.Holds(t, "the refusal", refusal.Text("detail"), "format version 2", "newer qsched")
	e2e.Equal(t, "the file", digest(read(t, file)), digest(newer))
}

func TestUnreadableDuckDBFileIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := start(t, embedded(t))
	s.execute("CREATE TABLE orders AS SELECT 7 AS id")
	count := s.Create(object{"queryText": "SELECT count(*) FROM orders", "maxRetries": 0})
	s.shutDown()
	file := e2e.Only(t, "databases", glob(t, s.node.Settings["DATA_DIR"], "duckdb", "*", "*.duckdb"))
	good := read(t, file)

	newer := withFormat(good, 9000)
	s.node.Start()
	for says, content := range map[string][]byte{"a newer qsched": newer, "damaged": good[:5000], "backup": []byte("name,total\n")} {
		must(t, os.WriteFile(file, content, 0o600))
		e2e.Holds(t, "the error", s.Get(s.run(count, schedule.Failed)).Text("error.message"), "DuckDB database", says)
		e2e.Equal(t, "the file", digest(read(t, file)), digest(content))
	}
	s.in("globex").execute("SELECT 1")
	must(t, os.WriteFile(file, good, 0o600))
	s.run(count, schedule.Success)
}

// withFormat gives a DuckDB file another version. Its first 4 KiB are a checksum of the rest of them, "DUCK", and that number.
func withFormat(file []byte, version uint64) []byte {
	changed := bytes.Clone(file)
	binary.LittleEndian.PutUint64(changed[12:], version)
	checksum := uint64(5381)
	for word := range slices.Chunk(changed[8:4096], 8) {
		checksum ^= binary.LittleEndian.Uint64(word) * 0xbf58476d1ce4e5b9
	}
	binary.LittleEndian.PutUint64(changed, checksum)
	return changed
}
