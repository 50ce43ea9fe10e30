package enginetest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// patience bounds every wait, generously enough for a busy machine.
const patience = 30 * time.Second

// Read returns a read-only query in UTC, for the tenant and user that the suite runs as.
func Read(sql string) schedule.Query {
	return schedule.Query{
		Tenant: "acme", Execution: uuid.New(), RunAs: schedule.User{ID: "analyst"},
		SQL: sql, Zone: time.UTC, Access: schedule.Read,
	}
}

// Write is Read with the right to change things.
func Write(sql string) schedule.Query {
	query := Read(sql)
	query.Access = schedule.Write
	return query
}

// MustRun runs a query that has to succeed.
func MustRun(t testing.TB, engine schedule.Engine, query schedule.Query) *Recorder {
	t.Helper()
	recorder := &Recorder{}
	count, err := engine.Run(t.Context(), query, recorder)
	if err != nil {
		t.Fatalf("%s: %v", query.SQL, err)
	}
	if recorder.Sends != 1 {
		t.Errorf("%s: Sending was called %d times", query.SQL, recorder.Sends)
	}
	if query.Access == schedule.Read && count != int64(len(recorder.Rows)) {
		t.Errorf("%s: Run counted %d rows, and gave %d", query.SQL, count, len(recorder.Rows))
	}
	return recorder
}

// WantRows runs a query and compares its rows, written one after another with a blank between.
func WantRows(t testing.TB, engine schedule.Engine, query schedule.Query, want string) {
	t.Helper()
	if got := strings.Join(MustRun(t, engine, query).Rows, " "); got != want {
		t.Errorf("%s: got %s, want %s", query.SQL, got, want)
	}
}

// MustFail runs a query that has to fail.
func MustFail(t testing.TB, engine schedule.Engine, query schedule.Query) *schedule.Failure {
	t.Helper()
	_, err := engine.Run(t.Context(), query, &Recorder{})
	return AsFailure(t, err)
}

// AsFailure returns err as the *schedule.Failure that it has to be.
func AsFailure(t testing.TB, err error) *schedule.Failure {
	t.Helper()
	failure, ok := errors.AsType[*schedule.Failure](err)
	if !ok || failure == nil {
		t.Fatalf("got the error %#v, want a *schedule.Failure", err)
	}
	return failure
}

// Eventually waits until the condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Start runs a query in the background. The function that it returns waits for Run's error.
func Start(ctx context.Context, t testing.TB, engine schedule.Engine, query schedule.Query, recorder *Recorder) (wait func() error) {
	done := make(chan error, 1)
	go func() {
		_, err := engine.Run(ctx, query, recorder)
		done <- err
	}()
	return func() error {
		t.Helper()
		select {
		case err := <-done:
			return err
		case <-time.After(patience):
			t.Fatalf("%s: Run did not return", query.SQL)
			return nil
		}
	}
}

// withValue gives the query's one placeholder, {{n}}, a value.
func withValue(query schedule.Query, valueType schedule.ValueType, text string) schedule.Query {
	query.Values = map[string]schedule.Value{"n": {Type: valueType, Text: text}}
	return query
}

func inZone(t *testing.T, query schedule.Query, name string) schedule.Query {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	query.Zone = zone
	return query
}

// asking returns a query whose row is [1] if the condition holds. Not every engine has a boolean type.
func asking(condition string) schedule.Query {
	return Read("SELECT CASE WHEN " + condition + " THEN 1 ELSE 0 END")
}

// newTable creates an empty table with one integer column, n, and returns its name.
func (s Subject) newTable(t *testing.T) string {
	t.Helper()
	name := "conformance_" + strings.ReplaceAll(uuid.NewString(), "-", "")
	MustRun(t, s.Engine, Write("CREATE TABLE "+name+" (n INTEGER)"))
	t.Cleanup(func() {
		if _, err := s.Engine.Run(context.Background(), Write("DROP TABLE "+name), &Recorder{}); err != nil {
			t.Errorf("drop %s: %v", name, err)
		}
	})
	return name
}
