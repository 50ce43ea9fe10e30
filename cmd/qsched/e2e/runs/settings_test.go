package runs

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
)

// credential is put wherever a setting or a source can hold one.
const credential = "hunter2hunter2"

func TestBadSettingIsNamed(t *testing.T) {
	t.Parallel()
	refuser := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer refuser.Close()
	host := refuser.Listener.Addr().String()
	signIn := "owner:" + credential + "@" + host
	unescaped := "owner:%zz/" + credential + "@" + host
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))

	for variable, values := range map[string][]string{
		"LISTEN":                {host, "127.0.0.1"},
		"PUBLIC_URL":            {signIn},
		"DATA_DIR":              {file},
		"WORKERS":               {"many", "-1"},
		"LEASE":                 {"15"},
		"LOG_LEVEL":             {"loud"},
		"DEFAULT_ROLE":          {"king"},
		"ALLOW_NETWORKS":        {"127.0.0.1/99"},
		"MAX_ATTACHMENT_BYTES":  {"big"},
		"DUCKDB_MEMORY":         {"1MB"},
		"TRINO_MAX_CONCURRENCY": {"0"},
		"JWT_SECRET":            {credential},
		"SECRET_KEY":            {credential},
		"JWKS_URL":              {"http://" + signIn},
		"MAIL_FROM":             {"not an address"},
		"DATABASE_URL":          {"mysql://" + signIn},
		"REDIS_URL":             {"http://" + signIn, "redis://" + unescaped},
		"TRINO_URL":             {signIn, "http://" + signIn, "https://" + unescaped, "https://" + signIn + "?colour=red"},
		"SMTP_URL":              {"imap://" + signIn, "smtp://" + unescaped},
		"RESULTS_URL":           {"ftp://" + signIn, "file://" + file, "s3://key:" + credential + "@bucket?region=here&endpoint=" + refuser.URL},
	} {
		t.Run(variable, func(t *testing.T) {
			for _, value := range values {
				message := refusal(t, embedded(t).With(e2e.Settings{variable: value}))
				e2e.Holds(t, "the message", message, "QSCHED_"+variable)
				lacks(t, "the message", message, credential)
			}
		})
	}
}

func TestBadSettingsAreListedTogether(t *testing.T) {
	t.Parallel()
	e2e.Holds(t, "the message", refusal(t, e2e.Settings{"WORKERS": "many", "LEASE": "soon"}), "QSCHED_WORKERS", "QSCHED_LEASE")
	e2e.Holds(t, "the message", refusal(t, e2e.Settings{"DATABASE_URL": testenv.Postgres(t)}),
		"QSCHED_JWT_SECRET", "QSCHED_SECRET_KEY", "QSCHED_RESULTS_URL", "QSCHED_SMTP_URL")
}

func TestBadDatabasePasswordIsNotShown(t *testing.T) {
	t.Parallel()
	settings := cluster(t)
	database := mustParse(t, settings["DATABASE_URL"])
	database.User = url.UserPassword("owner", credential)
	for _, address := range []string{database.String(), "postgres://owner:%zz/" + credential + "@" + database.Host, database.String() + "&connect_timeout=soon"} {
		message := refusal(t, settings.With(e2e.Settings{"DATABASE_URL": address}))
		e2e.Holds(t, "the message", message, "QSCHED_DATABASE_URL")
		lacks(t, "the message", message, credential)
	}
}

func TestMisspeltSettingIsPointedOut(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Embedded(t).With(e2e.Settings{"SECRET_KY": credential}))
	e2e.Holds(t, "the log", node.Log(), "QSCHED_SECRET_KY", "QSCHED_SECRET_KEY")
	lacks(t, "the log", node.Log(), credential)
}

func TestNodeThatDiffersFromTheClusterDoesNotStart(t *testing.T) {
	t.Parallel()
	settings := cluster(t)
	e2e.Start(t, settings)
	const otherKey = "another key that is long enough: " + credential
	for variable, value := range map[string]string{"JWT_SECRET": otherKey, "SECRET_KEY": otherKey, "RESULTS_URL": "file://" + t.TempDir()} {
		message := refusal(t, settings.With(e2e.Settings{variable: value}))
		e2e.Holds(t, "the message", message, "QSCHED_"+variable, "differs")
		lacks(t, "the message", message, credential, e2e.Secret)
	}

	// The refused nodes changed nothing, and one store may be mounted in two places.
	mount := filepath.Join(t.TempDir(), "mount")
	must(t, os.Symlink(mustParse(t, settings["RESULTS_URL"]).Path, mount))
	e2e.Start(t, settings.With(e2e.Settings{"RESULTS_URL": "file://" + mount}))
}
