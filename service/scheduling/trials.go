package scheduling

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"qsched/service/input"
	"qsched/service/schedule"
)

// A trial runs at once, outside the queue, so it is kept small.
const (
	trialTimeout  = time.Minute
	maxTrialBytes = 8 << 20
)

// Trial is how an attempt to use a source went.
type Trial struct {
	OK         bool              `json:"ok"`
	DurationMs int64             `json:"durationMs"`
	Error      *schedule.Failure `json:"error"`
}

func (s *Service) try(ctx context.Context, tenant schedule.TenantID, source *schedule.Source, attempt func(context.Context) *schedule.Failure) (Trial, error) {
	end, err := s.trials.begin(tenant, source)
	if err != nil {
		return Trial{}, err
	}
	defer end()
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	began := time.Now()
	failure := attempt(ctx)
	if failure != nil && ctx.Err() != nil {
		failure = schedule.Failuref(schedule.Transient, schedule.CodeTimeout, "a test is stopped after %s; save a schedule and trigger it to run for longer", trialTimeout)
	}
	return Trial{OK: failure == nil, DurationMs: time.Since(began).Milliseconds(), Error: failure}, nil
}

// TestSource connects to a data source and runs a trivial statement.
func (s *Service) TestSource(ctx context.Context, caller schedule.Caller, name string, body []byte) (Trial, error) {
	if _, err := admit(ctx, s.Store, caller, schedule.Admin); err != nil {
		return Trial{}, err
	}
	source, err := s.sourceNamed(ctx, caller.Tenant, name)
	if err := cmp.Or(err, refuseFields(body)); err != nil {
		return Trial{}, err
	}
	return s.try(ctx, caller.Tenant, source, func(ctx context.Context) *schedule.Failure { return s.Executor.Ping(ctx, source) })
}

type queryTrialRequest struct {
	StatementDraft
	Timezone    string `json:"timezone"`
	ScheduledAt string `json:"scheduledAt"`
	Limit       *int   `json:"limit"`
}

// QueryTrial is a statement's first rows, or its error.
type QueryTrial struct {
	Trial
	Columns []schedule.Column `json:"columns"`
	Rows    []json.RawMessage `json:"rows"`
	// RowCount counts Rows. Truncated is set if there were more.
	RowCount  int  `json:"rowCount"`
	Truncated bool `json:"truncated"`
}

// TestQuery runs a statement now, as the caller, and read-only.
func (s *Service) TestQuery(ctx context.Context, caller schedule.Caller, body []byte) (QueryTrial, error) {
	tenant, err := admit(ctx, s.Store, caller, schedule.Editor)
	if err != nil {
		return QueryTrial{}, err
	}
	var request queryTrialRequest
	b := s.newBuilder(ctx, tenant, schedule.Now())
	if err := input.Decode[input.Nothing](body, &request, &b.bad); err != nil {
		return QueryTrial{}, err
	}
	zone := input.Zone(&b.bad, "timezone", request.Timezone)
	slot := cmp.Or(input.Time(&b.bad, "scheduledAt", request.ScheduledAt, zone), b.now)
	rows := &firstRows{limit: input.Within(&b.bad, "limit", request.Limit, defaultPageSize, 1, maxPageSize)}
	statement, source := b.statement(&request.StatementDraft, zone)
	if b.unknownVerb != "" {
		statement.Access = schedule.Read // so that the engine can report its syntax error
	} else if statement.Access == schedule.Write {
		b.bad.Addf("queryText", "a test only reads, and this statement writes; test its SELECT, or save a schedule and trigger it")
	}
	if err := b.err(); err != nil {
		return QueryTrial{}, err
	}
	query, err := trialRun(caller, statement, zone, slot).Query(b.now)
	if err != nil {
		return QueryTrial{}, err
	}
	trial, err := s.try(ctx, caller.Tenant, source, func(ctx context.Context) *schedule.Failure {
		switch _, failure := s.Executor.Run(ctx, source, query, rows); {
		case rows.truncated:
			return nil
		case failure != nil && failure.Code == schedule.CodeReadOnly && b.unknownVerb != "":
			// Some engines are sent only what is known to be a read.
			return schedule.Failuref(schedule.Permanent, "SYNTAX_ERROR", "%s", unknownVerb(b.unknownVerb))
		default:
			return failure
		}
	})
	return QueryTrial{
		Trial: trial, Columns: append([]schedule.Column{}, rows.columns...), Rows: append([]json.RawMessage{}, rows.rows...),
		RowCount: len(rows.rows), Truncated: rows.truncated,
	}, err
}

// trialRun gives a trial the slot values of a daily schedule that succeeded the day before.
func trialRun(caller schedule.Caller, statement schedule.Statement, zone *time.Location, slot time.Time) *schedule.Run {
	return &schedule.Run{
		Execution: schedule.Execution{ID: schedule.NewID(), Tenant: caller.Tenant, Tick: 1, ScheduledAt: slot, LastSuccess: slot.In(zone).AddDate(0, 0, -1)},
		Definition: &schedule.Definition{
			Owner: caller.User, Statement: statement, Timing: schedule.Timing{Type: schedule.Daily, Zone: zone.String(), Start: slot},
		},
	}
}

// firstRows keeps the start of a result, and then stops its statement.
type firstRows struct {
	limit, bytes int
	columns      []schedule.Column
	rows         []json.RawMessage
	truncated    bool
}

func (*firstRows) Sending() *schedule.Failure { return nil }
func (*firstRows) Identified(string)          {}

func (f *firstRows) Columns(columns []schedule.Column) *schedule.Failure {
	f.columns = slices.Clone(columns)
	return nil
}

func (f *firstRows) Row(row []byte) *schedule.Failure {
	if f.bytes += len(row); len(f.rows) == f.limit || f.bytes > maxTrialBytes {
		f.truncated = true
		return schedule.Failuref(schedule.Permanent, schedule.CodeStopped, "enough rows have been read")
	}
	f.rows = append(f.rows, slices.Clone(row))
	return nil
}
