package runs

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// tooLargeToInline is a PostgreSQL query whose result becomes a file.
const tooLargeToInline = "SELECT n, md5(n::text) AS digest FROM generate_series(1, 20000) n ORDER BY n"

// resultFiles lists the results in a cluster's folder, finished or not.
func resultFiles(t *testing.T, settings e2e.Settings) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(mustParse(t, settings["RESULTS_URL"]).Path, "*", "*", "*.qsr*"))
	must(t, err)
	return files
}

func resultObjects(t *testing.T, settings e2e.Settings) (keys []string) {
	t.Helper()
	bucket := mustParse(t, settings["RESULTS_URL"])
	secret, _ := bucket.User.Password()
	client, err := minio.New(mustParse(t, bucket.Query().Get("endpoint")).Host, &minio.Options{
		Creds: credentials.NewStaticV4(bucket.User.Username(), secret, ""), Region: bucket.Query().Get("region"),
	})
	must(t, err)
	for object := range client.ListObjects(t.Context(), bucket.Host, minio.ListObjectsOptions{Prefix: bucket.Path[1:], Recursive: true}) {
		must(t, object.Err)
		if filepath.Ext(object.Key) == ".qsr" {
			keys = append(keys, object.Key)
		}
	}
	return keys
}

func filesHolding(t *testing.T, dir string, texts []string) (paths []string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(content, []byte(text)) }) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestResultsOnS3(t *testing.T) {
	t.Parallel()
	settings := cluster(t).With(e2e.Settings{"RESULTS_URL": testenv.S3(t)})
	s := start(t, settings)
	s.addSource("warehouse", schedule.Postgres, testenv.Postgres(t))
	fields := e2e.Object{"dataSource": "warehouse", "queryText": tooLargeToInline}
	kept, doomed := s.succeed(fields), s.Create(fields)
	keptObject := e2e.Only(t, "objects", resultObjects(t, settings))
	s.run(doomed, schedule.Success)
	s.run(doomed, schedule.Success)
	e2e.Equal(t, "objects", len(resultObjects(t, settings)), 3)

	s.Do(http.MethodDelete, doomed, nil).Want(http.StatusNoContent)
	testenv.Eventually(t, "the deleted schedule's objects to go", patience, func() bool {
		return slices.Equal(resultObjects(t, settings), []string{keptObject})
	})

	s.node.Stop()
	other := start(t, settings.With(e2e.Settings{"DATA_DIR": t.TempDir()}))
	e2e.Equal(t, "the last page, from another node", other.Get(kept+"/result?offset=19998&limit=5").Text("[rowCount,rows.#.0]"), "[20000,[19999,20000]]")
	e2e.Equal(t, "lines of CSV", bytes.Count(other.Get(kept+"/result?format=csv").Body, []byte("\r\n")), 20001)
	secret, _ := mustParse(t, settings["RESULTS_URL"]).User.Password()
	lacks(t, "the log", s.node.Log(), secret)
}

func TestResultOverTheLimitFailsItsRun(t *testing.T) {
	t.Parallel()
	s := start(t, cluster(t).With(e2e.Settings{"MAX_RESULT_BYTES": "100KB"}))
	s.addSource("warehouse", schedule.Postgres, testenv.Postgres(t))
	execution := s.run(s.Create(e2e.Object{"dataSource": "warehouse", "queryText": tooLargeToInline}), schedule.Failed)
	e2e.Equal(t, "the run", execution.Text("[error.code,attempts.#]"), `["RESULT_TOO_LARGE",1]`)
	e2e.Holds(t, "the error", execution.Text("error.message"), "QSCHED_MAX_RESULT_BYTES")
	e2e.Equal(t, "files left behind", len(resultFiles(t, s.node.Settings)), 0)
}
