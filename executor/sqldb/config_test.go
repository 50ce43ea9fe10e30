package sqldb

import (
	"crypto/tls"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func TestBadURLs(t *testing.T) {
	for scheme, open := range map[string]opener{"postgres": postgres, "MariaDB": mariaDB} {
		for rest, want := range map[string]string{
			"x://u:secret@h/db":                                "must start with",
			"://u:secret@/db":                                  "one host",
			"://u:secret@a:1,b:2/db":                           "the URL must",
			"://u:secret@%2Fvar%2Frun/db":                      "the URL must",
			"://u:secret@h:70000/db":                           "port",
			"://:secret@h/db":                                  "must name a user",
			"://u:secret@h/db%00":                              "NUL",
			"://u:secret%@h/db":                                "percent-encoded",
			"://u:12?secret@h/db":                              "percent-encoded",
			"://u:12/secret@h/db":                              "percent-encoded",
			"://u:12#secret@h/db":                              "percent-encoded",
			"://u@h/db?password=secret":                        `"password" is not allowed`,
			"://u:secret@h/db?host=/tmp":                       `"host" is not allowed`,
			"://u:secret@h/db?passfile=x":                      `"passfile" is not allowed`,
			"://u:secret@h/db?allowAllFiles=true":              `"allowAllFiles" is not allowed`,
			"://u:secret@h/db?sslrootcert=ca.pem":              "cannot name a file",
			"://u:secret@h/db?sslmode=secret":                  "sslmode must be",
			"://u:secret@h/db?sslmode=require&SSLMODE=disable": "twice",
		} {
			_, err := open(Config{URL: scheme + rest, MaxConnections: 1, Dial: loopback})
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s%s: got %v, want %q and no password", scheme, rest, err, want)
			}
		}
	}
}

func TestURLParts(t *testing.T) {
	s, err := mysqlURL.parse(" mysql://analyst%40corp:p%2F%3F%2500@[::1]/my%20db?SSL-MODE=REQUIRED\n")
	if err != nil || s.user != "analyst@corp" || s.password != "p/?%00" || s.address() != "[::1]:3306" || s.database != "my db" || s.tls == nil || s.optional {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestPostgresIgnoresTheNodesEnvironment(t *testing.T) {
	address := testenv.Postgres(t)
	password, _ := mustParseURL(t, address).User.Password()
	passfile := filepath.Join(t.TempDir(), "pgpass")
	if err := os.WriteFile(passfile, []byte("*:*:*:*:"+password), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"PGPASSWORD": password, "PGPASSFILE": passfile, "PGOPTIONS": "-c work_mem=77MB", "PGSSLROOTCERT": "/no/such/file",
		"PGSSLCERT": "/no/such/file", "PGTARGETSESSIONATTRS": "standby", "PGREQUIREAUTH": "gss", "PGCHANNELBINDING": "require",
	} {
		t.Setenv(name, value)
	}
	enginetest.WantRows(t, postgres.at(t, address), read("SELECT current_setting('work_mem') = '77MB'"), "[false]")
	withoutPassword := edited(t, address, func(u *url.URL) { u.User = url.User(u.User.Username()) })
	wantVerdict(t, postgres.at(t, withoutPassword).Ping(t.Context()), verdict{schedule.Permanent, "28P01", false})
}

func TestTLSIsOptionalOnlyByDefault(t *testing.T) {
	forEachServer(t, func(t *testing.T, s server, address string) {
		withOptions := func(options string) schedule.Engine {
			return s.open.at(t, edited(t, address, func(u *url.URL) { u.RawQuery = options }))
		}
		if err := withOptions("").Ping(t.Context()); err != nil {
			t.Error(err)
		}
		wantVerdict(t, withOptions("sslmode=verify-full").Ping(t.Context()), verdict{schedule.Unreachable, schedule.CodeUnreachable, false})
	})
}

func authorityOf(t *testing.T, files testenv.TLSFiles) string {
	t.Helper()
	text, err := os.ReadFile(files.CAFile)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestCertificateChecks(t *testing.T) {
	files := testenv.Certificate(t)
	certificate, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.(*tls.Conn).HandshakeContext(t.Context())
			_ = conn.Close()
		}
	}()
	ours, other := authorityOf(t, files), authorityOf(t, testenv.Certificate(t))
	for i, c := range []struct {
		host, mode, authority string
		passes                bool
	}{
		{"other.test", "require", "", true},
		{"localhost", "require", other, false},
		{"localhost", "verify-ca", "", false},
		{"other.test", "verify-ca", ours, true},
		{"localhost", "verify-full", "system", false},
		{"localhost", "", ours, true},
		{"other.test", "", ours, false},
	} {
		e, err := parseEncryption(c.host, map[string]string{"sslmode": c.mode, "sslrootcert": c.authority})
		if err != nil {
			t.Fatal(err)
		}
		var conn net.Conn
		if conn, err = (&tls.Dialer{Config: e.tls}).DialContext(t.Context(), "tcp", listener.Addr().String()); err == nil {
			_ = conn.Close()
		}
		if (err == nil) != c.passes || e.optional {
			t.Errorf("case %d: the handshake gave %v, and optional is %t", i, err, e.optional)
		}
	}
}

func TestPostgresOverTLS(t *testing.T) {
	t.Parallel()
	files, server := testenv.Certificate(t), testenv.StartPostgres(t)
	admin := postgres.at(t, server.URL)
	for name, path := range map[string]string{"server.crt": files.CertFile, "server.key": files.KeyFile} {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		// The server writes the files itself, as it accepts only a key that it owns.
		execute(t, admin, "COPY (SELECT string_to_table('"+string(text)+"', E'\\n')) TO PROGRAM 'cat > "+name+"'")
	}
	execute(t, admin, "ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()")
	engine := postgres.at(t, edited(t, server.URL, func(u *url.URL) {
		u.RawQuery = url.Values{"sslrootcert": {authorityOf(t, files)}, "channel_binding": {"require"}}.Encode()
	}))
	enginetest.Eventually(t, "the server speaks TLS", func() bool { return engine.Ping(t.Context()) == nil })
	// The sleep outlasts several read deadlines.
	enginetest.WantRows(t, engine, read("SELECT ssl FROM pg_stat_ssl, pg_sleep(0.35) WHERE pid = pg_backend_pid()"), "[true]")
}

func TestCheckSession(t *testing.T) {
	for _, d := range []dialect{postgresDialect, mysqlDialect} {
		for _, properties := range []map[string]string{{"role": "admin"}, {"work_mem": "lots"}, {"lock_wait_timeout": "1, autocommit = 0"}} {
			bad := d.CheckSession(schedule.Session{Catalog: "hive", Schema: "a\x00", Properties: properties})
			if !bad.Has("catalog") || !bad.Has("schema") || !bad.Has("sessionProperties") {
				t.Errorf("%s with %v: got %v, want all three fields blamed", d.syntax, properties, bad)
			}
		}
	}
}
