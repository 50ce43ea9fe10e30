package scheduling

import (
	"net/url"
	"testing"
)

func TestPasswordThatWasNotEncodedIsNoticed(t *testing.T) {
	for text, want := range map[string]bool{
		"postgres://reader:12#34@db/shop":                 true,
		"postgres://reader:12/34@db/shop":                 true,
		"postgres://reader:a@b?c@db/shop?sslmode=require": true,
		"postgres://reader:a@b%23c@db/shop%40eu":          false,
		"https://trino:8443?user=reader@example.com":      false,
	} {
		address, err := url.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := spillsPassword(address); got != want {
			t.Errorf("%s, which would be shown as %s: got %v", text, redact(*address), got)
		}
	}
}
