package testenv

import (
	"strconv"
	"syscall"
	"testing"
)

// Redis returns the URL of an empty Redis of the test's own.
func Redis(t testing.TB) string {
	t.Helper()
	return StartRedis(t).URL
}

// StartRedis starts a Redis that the test can stop and start. It saves nothing unless it is
// sent SAVE, so it comes back empty.
func StartRedis(t testing.TB) *Server {
	t.Helper()
	port := FreePort(t)
	server := &Server{
		URL:     "redis://" + loopback(port),
		t:       t,
		command: []string{Program(t, "redis-server"), "--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", ""},
		dir:     t.TempDir(),
		crash:   syscall.SIGKILL,
		ready:   func() bool { return listening(loopback(port)) },
	}
	return server.launch()
}
