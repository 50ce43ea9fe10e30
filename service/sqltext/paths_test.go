package sqltext

import (
	"fmt"
	"slices"
	"testing"
)

func TestNamesMayHavePaths(t *testing.T) {
	parsed, err := Parse(Postgres, `SELECT {{ Steps.a.row["Big"] }}, {{$.p1}}, {{x?}}`)
	if want := []string{`steps.a.row["Big"]`, "$.p1", "x?"}; err != nil || !slices.Equal(parsed.Names(), want) {
		t.Errorf("got %v, %v; want %v", parsed, err, want)
	}
}

func TestNameMarkers(t *testing.T) {
	named, count, err := NameMarkers(`SELECT ?, '?', "?" /* ? */ LIMIT ?`, func(n int) string { return fmt.Sprint("p", n) })
	if want := `SELECT {{p0}}, '?', "?" /* ? */ LIMIT {{p1}}`; named != want || count != 2 || err != nil {
		t.Errorf("got %s, %d, %v; want %s", named, count, err, want)
	}
}
