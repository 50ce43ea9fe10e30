// Package testenv gives tests real services on loopback.
//
// Postgres, Trino, MariaDB and S3 use the servers that "scripts/services start" runs for all
// tests. The other functions start a private server that ends with the test. When a service
// cannot be had the test is skipped, or under CI=true it fails.
package testenv

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"
)

// cacheDir is where scripts/services keeps its programs and addresses. It is read at start-up
// because a test may change HOME.
var cacheDir = filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache")), "qsched")

// Program returns the path of an installed program. It looks where scripts/services does.
func Program(t testing.TB, name string) string {
	t.Helper()
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	for _, dir := range []string{"/usr/sbin", "/usr/lib/postgresql/*/bin", filepath.Join(cacheDir, "programs/*/bin")} {
		if paths, _ := filepath.Glob(filepath.Join(dir, name)); len(paths) > 0 {
			return paths[0]
		}
	}
	unavailable(t, name+" is not installed")
	return ""
}

// unavailable ends a test that lacks a service, and notes it for the summary of scripts/test.
func unavailable(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s, and CI=true requires it: see docs/development.md", reason)
	}
	if path := os.Getenv("QSCHED_TEST_SKIP_LOG"); path != "" {
		suite, err := os.Getwd()
		must(t, err)
		log, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		must(t, err)
		defer log.Close()
		fmt.Fprintf(log, "%s: %s\n", suite, reason)
	}
	t.Skipf("%s: run scripts/services start, or see docs/development.md", reason)
}

// Free ports come from below those of scripts/services and those that the system picks by itself,
// so that no outgoing connection takes one while its server is down.
const lowestPort, highestPort = 10000, 26999

var portsInUse sync.Map

// FreePort returns a loopback port that nothing listens on, and that no other running test of
// this process was given.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 1000 {
		port := lowestPort + rand.IntN(highestPort-lowestPort+1)
		if _, taken := portsInUse.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			must(t, listener.Close())
			t.Cleanup(func() { portsInUse.Delete(port) })
			return port
		}
	}
	t.Fatalf("no free port from %d to %d", lowestPort, highestPort)
	return 0
}

// Eventually polls until done reports true, and fails the test if the timeout comes first.
func Eventually(t testing.TB, what string, timeout time.Duration, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", timeout, what)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// patience bounds the waits of this package. It is long because machines under test are busy.
const patience = time.Minute

func loopback(port int) string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
}

func listening(addr string) bool {
	conn, err := net.DialTimeout("tcp", addr, patience)
	if err != nil {
		return false
	}
	conn.Close()
	return true
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
