// Package telemetry measures a node's work for Prometheus, and traces it with OpenTelemetry.
// No label takes its value from a tenant, and no span holds SQL, a value, an address or an error's text.
package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"qsched/service/schedule"
)

// Config is what a monitor works with.
type Config struct {
	Store schedule.MonitorStore
	// TracesURL is an OTLP/HTTP receiver. If it is empty, the standard OTEL_ variables decide.
	TracesURL string
	Node      string
	Logger    *slog.Logger
}

// Monitor is one node's metrics and traces.
type Monitor struct {
	*metrics
	// tracer is nil while tracing is off.
	tracer *tracer
	scrape http.Handler
}

// New does not contact the traces' receiver.
func New(ctx context.Context, config Config) (*Monitor, error) {
	tracer, err := newTracer(ctx, config)
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		&censusTaker{store: config.Store, logger: config.Logger})
	scrape := promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
	return &Monitor{metrics: newMetrics(registry), tracer: tracer, scrape: scrape}, nil
}

// maxScrapes keeps scrapes from taking many of the store's connections.
const maxScrapes = 4

// ServeHTTP answers a scrape.
func (m *Monitor) ServeHTTP(w http.ResponseWriter, r *http.Request) { m.scrape.ServeHTTP(w, r) }

// Close sends the spans that are still waiting.
func (m *Monitor) Close() error {
	if m.tracer == nil {
		return nil
	}
	return m.tracer.close()
}

// Attempt implements [schedule.Monitor].
func (m *Monitor) Attempt(ctx context.Context, run *schedule.Run) (context.Context, func(schedule.Outcome)) {
	if due := run.DueToStart(); !due.IsZero() {
		m.startLag.Observe(max(0, time.Since(due).Seconds()))
	}
	measure := m.attemptEnded[run.Definition.Statement.Engine]
	if measure == nil { // the stored definition is spoiled
		measure = func(schedule.Outcome) {}
	}
	if m.tracer == nil {
		return ctx, measure
	}
	ctx, span := m.tracer.startAttempt(ctx, run)
	return ctx, func(outcome schedule.Outcome) {
		measure(outcome)
		endAttempt(span, outcome)
	}
}

// Committed implements [schedule.Monitor].
func (m *Monitor) Committed(writes *schedule.Writes) {
	for _, runs := range [][]*schedule.Run{writes.Added, writes.Updated} {
		for _, run := range runs {
			if !run.Status.Ended() {
				continue
			}
			m.executions[ending{run.Trigger, run.Status}].Inc()
			if m.tracer != nil {
				m.tracer.endExecution(run)
			}
		}
	}
}

// Trace implements [schedule.Monitor].
func (m *Monitor) Trace(ctx context.Context) string {
	if m.tracer == nil {
		return ""
	}
	return traceparentOf(ctx)
}

// Sending implements [schedule.DeliveryMonitor].
func (m *Monitor) Sending(delivery *schedule.Delivery) func(*schedule.Delivery) {
	if m.tracer == nil {
		return m.countDelivery
	}
	span := m.tracer.startDelivery(delivery)
	return func(after *schedule.Delivery) {
		m.countDelivery(after)
		endDelivery(span, after)
	}
}

// Executor returns one whose statements are traced.
func (m *Monitor) Executor(executor schedule.Executor) schedule.Executor {
	if m.tracer == nil {
		return executor
	}
	return tracedExecutor{executor, m.tracer}
}
