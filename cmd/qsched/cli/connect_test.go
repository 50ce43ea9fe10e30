package cli

import (
	"strings"
	"testing"
)

// Connect sends nothing, so no host here is ever called.
func TestNoLocalTokenIsSignedForAnotherHost(t *testing.T) {
	t.Setenv("QSCHED_TOKEN", "")
	for _, address := range []string{"https://qsched.invalid", "http://localhost.invalid", "http://127.0.0.1.invalid", "http://192.0.2.1:8080"} {
		t.Setenv("QSCHED_URL", address)
		_, err := Connect(func(string) (string, error) {
			t.Errorf("a token was signed for %s", address)
			return "", nil
		})
		if err == nil || !strings.Contains(err.Error(), "set QSCHED_TOKEN") {
			t.Errorf("%s: got %v, want to be asked for a token", address, err)
		}
	}
}

func TestLocalhostMustResolveToLoopback(t *testing.T) {
	for address, allowed := range map[string]bool{"127.0.0.1:8080": true, "[::1]:8080": true, "192.0.2.1:8080": false} {
		if err := stayOnLoopback("tcp", address, nil); (err == nil) != allowed {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
