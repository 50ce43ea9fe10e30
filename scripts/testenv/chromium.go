package testenv

import (
	"os"
	"testing"
)

// Chromium returns the browser's path, and the flags that let it run on a machine with no display and no network.
func Chromium(t testing.TB) (path string, flags []string) {
	t.Helper()
	flags = []string{"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"}
	if os.Geteuid() == 0 {
		flags = append(flags, "no-sandbox") // it will not start as root otherwise
	}
	return Program(t, "chromium"), flags
}
