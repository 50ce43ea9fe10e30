package testenv

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1"
	"database/sql"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	_ "github.com/trinodb/trino-go-client/trino" // registers the driver "trino"
)

// SecuredTrino is a Trino set up as docs/trino.md advises: TLS, a sign-in for the user qsched,
// and the access rules of docs/trino-rules.json. It has the catalogs tpch and memory. The tenants
// acme and globex may each create, and use, the schema of their own name in memory.
//
// For the users "queued" and "stalled", a statement that is not a SELECT never leaves the queue.
// For "stalled", nor does the START TRANSACTION before a read.
type SecuredTrino struct {
	// PasswordURL and TokenURL are sources that sign in by password and by JWT.
	// Each names the certificate's authority with SSLCertPath.
	PasswordURL, TokenURL string
	TLS                   TLSFiles
}

// StartSecuredTrino starts a SecuredTrino of the test's own, which takes 15 seconds or more.
func StartSecuredTrino(t testing.TB) SecuredTrino {
	t.Helper()
	prefix := filepath.Join(cacheDir, "programs", "trino-server")
	home := filepath.Join(prefix, "opt", "trino-server")
	if _, err := os.Stat(home); err != nil {
		unavailable(t, "trino is not installed")
	}

	setup := trinoSetup{
		dir: t.TempDir(), tls: Certificate(t), internalPort: FreePort(t), port: FreePort(t),
		password: rand.Text(), jwtKey: []byte(rand.Text() + rand.Text()),
	}
	setup.install(t, home)
	trino := setup.sources(t)
	ready := func() bool { return scansTables(trino.PasswordURL) }
	server := &Server{t: t, dir: setup.dir, crash: syscall.SIGKILL, ready: ready, command: []string{
		filepath.Join(prefix, "bin", "java"), "-Xmx512m", "-XX:+UseG1GC", "-XX:+ExitOnOutOfMemoryError",
		"-XX:TieredStopAtLevel=1", // starts sooner, and lives too briefly to gain from more
		"-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties",
		"-cp", filepath.Join(home, "lib", "*"), "io.trino.server.TrinoServer",
	}}
	server.launch()
	return trino
}

type trinoSetup struct {
	dir                string
	tls                TLSFiles
	internalPort, port int
	password           string
	jwtKey             []byte
}

const trinoConfig = `coordinator=true
node-scheduler.include-coordinator=true
node.environment=test
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
plugin.dir=plugin
discovery.uri=http://127.0.0.1:%[1]d
internal-communication.shared-secret=%[3]s
http-server.log.enabled=false
http-server.http.port=%[1]d
http-server.https.enabled=true
http-server.https.port=%[2]d
http-server.https.keystore.path=etc/server.pem
http-server.authentication.type=PASSWORD,JWT
http-server.authentication.jwt.key-file=etc/jwt.key
`

const trinoResourceGroups = `{
  "rootGroups": [
    {"name": "open", "softMemoryLimit": "100%", "maxQueued": 1000, "hardConcurrencyLimit": 1000},
    {"name": "closed", "softMemoryLimit": "100%", "maxQueued": 1000, "hardConcurrencyLimit": 0}
  ],
  "selectors": [
    {"queryType": "SELECT", "group": "open"},
    {"user": "stalled@.*", "group": "closed"},
    {"clientTags": ["qsched-housekeeping"], "group": "open"},
    {"user": "queued@.*", "group": "closed"},
    {"group": "open"}
  ]
}`

func (s trinoSetup) install(t testing.TB, home string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Join(s.dir, "etc", "catalog"), 0o700))
	must(t, os.Mkdir(filepath.Join(s.dir, "plugin"), 0o700))
	for _, plugin := range []string{"tpch", "memory", "password-authenticators", "resource-group-managers"} {
		must(t, os.Symlink(filepath.Join(home, "plugin", plugin), filepath.Join(s.dir, "plugin", plugin)))
	}
	for name, content := range map[string]string{
		"config.properties":                 fmt.Sprintf(trinoConfig, s.internalPort, s.port, rand.Text()),
		"catalog/tpch.properties":           "connector.name=tpch",
		"catalog/memory.properties":         "connector.name=memory",
		"server.pem":                        fileText(t, s.tls.KeyFile) + fileText(t, s.tls.CertFile),
		"jwt.key":                           base64.StdEncoding.EncodeToString(s.jwtKey),
		"password-authenticator.properties": "password-authenticator.name=file\nfile.password-file=etc/passwords",
		"passwords":                         "qsched:" + trinoPasswordHash(t, s.password),
		"access-control.properties":         "access-control.name=file\nsecurity.config-file=etc/rules.json",
		"rules.json":                        fileText(t, filepath.Join(moduleRoot(t), "docs", "trino-rules.json")),
		"resource-groups.properties":        "resource-groups.configuration-manager=file\nresource-groups.config-file=etc/groups.json",
		"groups.json":                       trinoResourceGroups,
	} {
		must(t, os.WriteFile(filepath.Join(s.dir, "etc", name), []byte(content), 0o600))
	}
}

func (s trinoSetup) sources(t testing.TB) SecuredTrino {
	t.Helper()
	claims := jwt.RegisteredClaims{Subject: "qsched", ExpiresAt: jwt.NewNumericDate(time.Now().Add(24 * time.Hour))}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(s.jwtKey)
	must(t, err)
	rest := "@" + loopback(s.port) + "?catalog=memory&SSLCertPath=" + url.QueryEscape(s.tls.CAFile)
	return SecuredTrino{
		PasswordURL: "https://qsched:" + s.password + rest,
		TokenURL:    "https://qsched" + rest + "&accessToken=" + token,
		TLS:         s.tls,
	}
}

// scansTables is the test of readiness, as Trino accepts queries a little before it has a node to run them.
func scansTables(address string) bool {
	time.Sleep(200 * time.Millisecond) // a query at every poll would slow the start
	db, err := sql.Open("trino", address+"&request_retry_max_attempts=1&query_timeout=30s")
	if err != nil {
		return false
	}
	defer db.Close()
	_, err = db.Exec("SELECT * FROM tpch.tiny.region")
	return err == nil
}

// trinoPasswordHash is in the PBKDF2 form of Trino's password file.
func trinoPasswordHash(t testing.TB, password string) string {
	t.Helper()
	const iterations = 1000 // the fewest that Trino accepts
	salt := []byte(rand.Text())
	hash, err := pbkdf2.Key(sha1.New, password, salt, iterations, 64)
	must(t, err)
	return fmt.Sprintf("%d:%x:%x", iterations, salt, hash)
}

func fileText(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// moduleRoot is the nearest directory, from the test's own upwards, that has a go.mod.
func moduleRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test's directory is not inside the module")
	return ""
}
