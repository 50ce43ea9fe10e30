package testenv

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// StartPostgres starts a PostgreSQL that the test can stop and start. What was committed survives
// that. It takes a second or two, so tests that need no outage use [Postgres].
// Each setting is name=value.
func StartPostgres(t testing.TB, settings ...string) *Server {
	t.Helper()
	initdb, port, password := Program(t, "initdb"), FreePort(t), rand.Text()
	url := fmt.Sprintf("postgres://qsched:%s@%s/postgres?sslmode=disable", password, loopback(port))
	server := &Server{
		URL: url,
		t:   t,
		command: []string{
			filepath.Join(filepath.Dir(initdb), "postgres"), "-D", "db", "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "",
			"-c", "max_connections=200",
			"-c", "fsync=off", // only the process crashes, so the system's cache is as good as the disk
		},
		crash: syscall.SIGQUIT, // an immediate stop: no checkpoint, and recovery at the next start
		ready: func() bool {
			conn, err := pgconn.Connect(t.Context(), url)
			return err == nil && conn.Close(t.Context()) == nil
		},
	}
	for _, setting := range settings {
		server.command = append(server.command, "-c", setting)
	}
	server.dropRoot()
	must(t, os.WriteFile(filepath.Join(server.dir, "password"), []byte(password), 0o644))
	output, err := server.newProcess(initdb, "--pgdata", "db", "--username", "qsched", "--pwfile", "password",
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C.UTF-8", "--no-sync").CombinedOutput()
	if err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	return server.launch()
}
