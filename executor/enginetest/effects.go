package enginetest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"qsched/service/schedule"
)

func (s Subject) errors(t *testing.T) {
	syntax := withValue(Read("SELECT {{n}},\r\n  'é', {{ n }} FROM ) AS t"), schedule.DateValue, "2027-03-01")
	if failure := MustFail(t, s.Engine, syntax); failure.Kind != schedule.Permanent || failure.Line != 2 || failure.Column != 21 {
		t.Errorf("syntax error: got %#v, want a permanent failure at line 2, column 21", failure)
	}
	for _, query := range []schedule.Query{
		Read("SELECT * FROM no_such_table"),
		Read("SELECT 1; SELECT 2"),
		Read("SELECT {{missing}}"),
		Write("INSERT INTO " + s.newTable(t) + " VALUES ('not a number')"),
	} {
		if failure := MustFail(t, s.Engine, query); failure.Kind != schedule.Permanent || failure.Uncertain || failure.Code == "" || failure.Message == "" {
			t.Errorf("%s: got %#v, want a certain, permanent failure", query.SQL, failure)
		}
		WantRows(t, s.Engine, Read("SELECT 1"), `[1]`)
	}
}

func (s Subject) writes(t *testing.T) {
	table := s.newTable(t)
	insert := withValue(Write("INSERT INTO "+table+" VALUES (1), (2), ({{n}});"), schedule.IntegerValue, "3")
	if count, err := s.Engine.Run(t.Context(), insert, &Recorder{}); count != 3 || err != nil {
		t.Errorf("INSERT: got %d rows, %v; want 3", count, err)
	}
	WantRows(t, s.Engine, Read("SELECT n FROM "+table+" ORDER BY n"), `[1] [2] [3]`)
}

func (s Subject) readOnly(t *testing.T) {
	table := s.newTable(t)
	for _, sql := range []string{"INSERT INTO " + table + " VALUES (1)", "DROP TABLE " + table, "CREATE TABLE " + table + "_copy AS SELECT 1 AS n"} {
		if failure := MustFail(t, s.Engine, Read(sql)); failure.Kind != schedule.Permanent || failure.Code != schedule.CodeReadOnly || failure.Uncertain {
			t.Errorf("%s: got %#v, want %s", sql, failure, schedule.CodeReadOnly)
		}
	}
	WantRows(t, s.Engine, Read("SELECT count(*) FROM "+table), `[0]`)
}

func (s Subject) sendingRefused(t *testing.T) {
	table := s.newTable(t)
	refusal := schedule.Failuref(schedule.Interrupted, schedule.CodeInterrupted, "the claim was lost")
	recorder := &Recorder{OnSending: func() *schedule.Failure { return refusal }}
	_, err := s.Engine.Run(t.Context(), Write("INSERT INTO "+table+" VALUES (1)"), recorder)
	if failure := AsFailure(t, err); failure.Code != refusal.Code || failure.Kind != refusal.Kind || failure.Uncertain {
		t.Errorf("got %#v, want the observer's refusal", failure)
	}
	WantRows(t, s.Engine, Read("SELECT count(*) FROM "+table), `[0]`)
}

func (s Subject) observerFails(t *testing.T) {
	const accepted = 100
	recorder := &Recorder{}
	recorder.OnRow = func() *schedule.Failure {
		if len(recorder.Rows) < accepted {
			return nil
		}
		return schedule.Failuref(schedule.Permanent, schedule.CodeResultTooLarge, "the result is too large")
	}
	_, err := s.Engine.Run(t.Context(), s.series(10_000), recorder)
	if failure := AsFailure(t, err); failure.Code != schedule.CodeResultTooLarge || failure.Uncertain || len(recorder.Rows) != accepted {
		t.Errorf("got %#v after %d rows, want the observer's failure after %d", failure, len(recorder.Rows), accepted)
	}
	WantRows(t, s.Engine, Read("SELECT 1"), `[1]`)
}

func (s Subject) contextEnds(t *testing.T) {
	wantStopped := func(how string, err error) {
		if failure := AsFailure(t, err); failure.Code != schedule.CodeStopped || failure.Uncertain {
			t.Errorf("%s: got %#v, want a certain %s", how, failure, schedule.CodeStopped)
		}
		if s.Running != nil {
			Eventually(t, "the statement has stopped", func() bool { return !s.Running(t) })
		}
		WantRows(t, s.Engine, Read("SELECT 1"), `[1]`)
	}

	timed, release := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer release()
	wantStopped("deadline", Start(timed, t, s.Engine, Read(s.Slow), &Recorder{})())

	cancelled, cancel := context.WithCancel(t.Context())
	defer cancel()
	wait := Start(cancelled, t, s.Engine, Read(s.Slow), &Recorder{})
	if s.Running != nil {
		Eventually(t, "the statement runs", func() bool { return s.Running(t) })
	}
	cancel()
	wantStopped("cancel", wait())

	table := s.newTable(t)
	_, err := s.Engine.Run(cancelled, Write("INSERT INTO "+table+" VALUES (1)"), &Recorder{})
	wantStopped("ended beforehand", err)
	WantRows(t, s.Engine, Read("SELECT count(*) FROM "+table), `[0]`)
}

func (s Subject) cancelByID(t *testing.T) {
	if s.Running == nil {
		return
	}
	ended := Read("SELECT 1")
	endedID := MustRun(t, s.Engine, ended).ID()

	slow, recorder := Read(s.Slow), &Recorder{}
	wait := Start(t.Context(), t, s.Engine, slow, recorder)
	Eventually(t, "the statement runs and has an id", func() bool { return recorder.ID() != "" && s.Running(t) })

	if err := s.Engine.Cancel(t.Context(), ended, endedID); err != nil {
		t.Errorf("cancel a statement that has ended: %v", err)
	}
	time.Sleep(200 * time.Millisecond) // a stray cancel needs a moment to land
	if !s.Running(t) {
		t.Fatal("cancelling an earlier statement stopped a later one")
	}

	if err := s.Engine.Cancel(t.Context(), slow, recorder.ID()); err != nil {
		t.Fatal(err)
	}
	_ = AsFailure(t, wait())
	Eventually(t, "the statement has stopped", func() bool { return !s.Running(t) })
	WantRows(t, s.Engine, Read("SELECT 1"), `[1]`)
}

func (s Subject) leaks(t *testing.T) {
	outcome := func(query schedule.Query) string {
		recorder := &Recorder{}
		_, err := s.Engine.Run(t.Context(), query, recorder)
		return fmt.Sprint(recorder.Rows, err)
	}
	accesses := []func(string) schedule.Query{Read, Write}
	for _, leak := range s.Leaks {
		for _, setAs := range accesses {
			for _, probeAs := range accesses {
				set, probe := setAs(leak.Set), probeAs(leak.Probe)
				before := outcome(probe)
				outcome(set)
				if after := outcome(probe); after != before {
					t.Errorf("after the %s %q, the %s %q gives %s instead of %s", set.Access, set.SQL, probe.Access, probe.SQL, after, before)
				}
			}
		}
	}
}
