package recurrence

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"
	"time"
)

// TestConformanceVectors compares with firings recorded from Vixie cron, Spring and Quartz.
// They are kept outside the repository.
func TestConformanceVectors(t *testing.T) {
	data, err := os.ReadFile("../../../shared/cron/vectors.jsonl")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the conformance vectors are not present")
	}
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range bytes.Lines(data) {
		var vector struct {
			Dialect              Dialect
			Expression, Timezone string
			After                time.Time
			Next                 []time.Time
			Invalid              bool
		}
		if err := json.Unmarshal(line, &vector); err != nil {
			t.Fatal(err)
		}
		checked++
		if vector.Invalid {
			if _, err := ParseCron(vector.Expression, vector.Dialect, time.UTC); err == nil {
				t.Errorf("%s %q was accepted", vector.Dialect, vector.Expression)
			}
			continue
		}
		cron := mustCron(t, vector.Expression, vector.Dialect, vector.Timezone)
		if got := slots(cron, vector.After, 5); !slices.EqualFunc(got, vector.Next, time.Time.Equal) {
			t.Errorf("%s got %v", line, got)
		}
	}
	t.Logf("checked %d vectors", checked)
}
