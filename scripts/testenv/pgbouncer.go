package testenv

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// PgBouncer starts a pooler in transaction mode in front of a database, and returns it with the database's
// URL through it. Each setting is name=value, and overrides the defaults here.
func PgBouncer(t testing.TB, postgresURL string, settings ...string) *Server {
	t.Helper()
	database, err := url.Parse(postgresURL)
	must(t, err)
	password, _ := database.User.Password()
	port := FreePort(t)
	server := &Server{
		t:       t,
		command: []string{Program(t, "pgbouncer"), "pgbouncer.ini"},
		crash:   syscall.SIGKILL,
		ready:   func() bool { return listening(loopback(port)) },
	}
	server.dropRoot()
	config := fmt.Sprintf(`[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
%s
`, database.Hostname(), database.Port(), port, strings.Join(settings, "\n"))
	must(t, os.WriteFile(filepath.Join(server.dir, "pgbouncer.ini"), []byte(config), 0o644))
	must(t, os.WriteFile(filepath.Join(server.dir, "users.txt"), fmt.Appendf(nil, "%q %q\n", database.User.Username(), password), 0o644))
	database.Host = loopback(port)
	server.URL = database.String()
	return server.launch()
}
