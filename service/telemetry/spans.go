package telemetry

import (
	"context"
	"strings"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"qsched/service/schedule"
)

// execution starts the span that an execution's attempts and deliveries hang from.
// Any node starts it to learn its context, and only the one that records the execution's end also ends it.
func (t *tracer) execution(id uuid.UUID, requestTrace string, options ...trace.SpanStartOption) trace.Span {
	_, span := t.Start(context.WithValue(under(requestTrace), executionKey{}, id), "execution", options...)
	return span
}

func (t *tracer) endExecution(run *schedule.Run) {
	options := []trace.SpanStartOption{trace.WithTimestamp(run.WaitingSince())}
	if run.Trigger == schedule.ByBackfill && run.Trace != "" {
		options = append(options, trace.WithLinks(trace.LinkFromContext(under(run.Trace))))
	}
	span := t.execution(run.ID, run.RequestTrace(), options...)
	identify(span, run.Tenant, run.Schedule, run.ID)
	span.SetAttributes(attribute.String("qsched.trigger", string(run.Trigger)), attribute.String("qsched.status", string(run.Status)))
	blame(span, run.Failure())
	span.End(trace.WithTimestamp(schedule.Later(run.WaitingSince(), run.FinishedAt)))
}

func (t *tracer) startAttempt(ctx context.Context, run *schedule.Run) (context.Context, trace.Span) {
	ctx, span := t.Start(trace.ContextWithSpanContext(ctx, t.execution(run.ID, run.RequestTrace()).SpanContext()), "attempt")
	identify(span, run.Tenant, run.Schedule, run.ID)
	return ctx, span
}

func endAttempt(span trace.Span, outcome schedule.Outcome) {
	if id := outcome.Attempt.EngineQueryID; id != "" {
		span.SetAttributes(attribute.String("qsched.engine_query.id", id))
	}
	blame(span, outcome.Attempt.Error)
	span.End()
}

func (t *tracer) startDelivery(delivery *schedule.Delivery) trace.Span {
	ctx, notice := context.Background(), &delivery.Notice
	if id := notice.ExecutionID(); id != uuid.Nil {
		var requestTrace string
		if notice.Execution != nil {
			requestTrace = notice.Execution.Trace
		}
		ctx = trace.ContextWithSpanContext(ctx, t.execution(id, requestTrace).SpanContext())
	}
	_, span := t.Start(ctx, strings.ToLower(channelOf(delivery)), trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.Stringer("qsched.delivery.id", delivery.ID), attribute.String("qsched.event", string(notice.Event))))
	identify(span, notice.Tenant, notice.ScheduleID, notice.ExecutionID())
	return span
}

func endDelivery(span trace.Span, after *schedule.Delivery) {
	span.SetAttributes(attribute.String("qsched.status", string(after.Status)))
	if after.LastError != "" {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

type tracedExecutor struct {
	schedule.Executor
	tracer *tracer
}

// systems spells engines as OpenTelemetry's conventions do.
var systems = map[schedule.EngineType]string{schedule.Trino: "trino", schedule.DuckDB: "duckdb", schedule.Postgres: "postgresql", schedule.MySQL: "mysql"}

// Run implements [schedule.Executor].
func (e tracedExecutor) Run(ctx context.Context, source *schedule.Source, query schedule.Query, observer schedule.Observer) (int64, *schedule.Failure) {
	ctx, span := e.tracer.Start(ctx, "query", trace.WithSpanKind(trace.SpanKindClient))
	defer span.End()
	rows, failure := e.Executor.Run(ctx, source, query, observer)
	if source != nil {
		span.SetAttributes(attribute.String("db.system.name", systems[source.Engine]), attribute.String("qsched.source", source.Name.Label()))
	}
	span.SetAttributes(attribute.String("qsched.access", string(query.Access)), attribute.Int64("qsched.rows", rows))
	blame(span, failure)
	return rows, failure
}

func identify(span trace.Span, tenant schedule.TenantID, of, execution uuid.UUID) {
	span.SetAttributes(attribute.String("qsched.tenant.id", string(tenant)), attribute.Stringer("qsched.schedule.id", of))
	if execution != uuid.Nil {
		span.SetAttributes(attribute.Stringer("qsched.execution.id", execution))
	}
}

// blame gives a failure's code alone, as its message may quote SQL and values.
func blame(span trace.Span, failure *schedule.Failure) {
	if failure != nil {
		span.SetAttributes(attribute.String("error.type", failure.Code))
		span.SetStatus(codes.Error, "")
	}
}
