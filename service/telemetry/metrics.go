package telemetry

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"qsched/service/schedule"
)

// The buckets, in seconds.
var (
	lagBuckets     = []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600}
	attemptBuckets = []float64{.005, .025, .1, .5, 1, 5, 15, 60, 300, 900, 3600, 14400}
	requestBuckets = []float64{.005, .025, .1, .25, 1, 5, 30}
)

// metrics counts what this node does. A run's series are found beforehand, so that counting
// it allocates nothing, and they exist from the start, so that rate() sees the first of anything.
type metrics struct {
	startLag        prometheus.Histogram
	attemptEnded    map[schedule.EngineType]func(schedule.Outcome)
	executions      map[ending]prometheus.Counter
	deliveries      *prometheus.CounterVec
	requests        *prometheus.CounterVec
	requestDuration *prometheus.HistogramVec
}

type ending struct {
	trigger schedule.Trigger
	status  schedule.ExecutionStatus
}

func newMetrics(registry prometheus.Registerer) *metrics {
	in := promauto.With(registry)
	return &metrics{
		startLag: in.NewHistogram(prometheus.HistogramOpts{
			Name: "qsched_start_lag_seconds", Help: "Time from a slot, plus its jitter, until a worker took up its run.", Buckets: lagBuckets,
		}),
		attemptEnded: attemptTimers(in),
		executions:   executionCounters(in),
		deliveries:   deliveryCounters(in),
		requests: in.NewCounterVec(prometheus.CounterOpts{
			Name: "qsched_http_requests_total", Help: "Requests answered.",
		}, []string{"method", "route", "code"}),
		requestDuration: in.NewHistogramVec(prometheus.HistogramOpts{
			Name: "qsched_http_request_duration_seconds", Help: "Time taken to answer a request.", Buckets: requestBuckets,
		}, []string{"method", "route"}),
	}
}

func attemptTimers(in promauto.Factory) map[schedule.EngineType]func(schedule.Outcome) {
	durations := in.NewHistogramVec(prometheus.HistogramOpts{
		Name: "qsched_attempt_duration_seconds", Help: "Time that an attempt ran for. One that never reached its engine counts as 0.", Buckets: attemptBuckets,
	}, []string{"engine", "outcome"})
	timers := map[schedule.EngineType]func(schedule.Outcome){}
	for _, engine := range append(slices.Clone(schedule.EngineTypes), schedule.Workflows) {
		succeeded, failed := durations.WithLabelValues(string(engine), "SUCCESS"), durations.WithLabelValues(string(engine), "ERROR")
		timers[engine] = func(outcome schedule.Outcome) {
			attempt := &outcome.Attempt
			seconds := attempt.FinishedAt.Sub(cmp.Or(attempt.StartedAt, attempt.FinishedAt)).Seconds()
			if attempt.Error != nil {
				failed.Observe(seconds)
			} else if outcome.Succeeded() {
				succeeded.Observe(seconds)
			}
		}
	}
	return timers
}

func executionCounters(in promauto.Factory) map[ending]prometheus.Counter {
	total := in.NewCounterVec(prometheus.CounterOpts{
		Name: "qsched_executions_total", Help: "Executions that ended, each counted once, after its last attempt.",
	}, []string{"trigger", "status"})
	counters := map[ending]prometheus.Counter{}
	for _, trigger := range []schedule.Trigger{schedule.BySchedule, schedule.ByHand, schedule.ByBackfill} {
		for _, status := range schedule.ExecutionStatuses {
			if status.Ended() {
				counters[ending{trigger, status}] = total.WithLabelValues(string(trigger), string(status))
			}
		}
	}
	return counters
}

const mailChannel, webhookChannel = "MAIL", "WEBHOOK"

func channelOf(delivery *schedule.Delivery) string {
	if delivery.Webhook != nil {
		return webhookChannel
	}
	return mailChannel
}

func deliveryCounters(in promauto.Factory) *prometheus.CounterVec {
	total := in.NewCounterVec(prometheus.CounterOpts{
		Name: "qsched_delivery_attempts_total", Help: "Tries at sending a notice, by the status that they left it in. PENDING will be tried again.",
	}, []string{"channel", "status"})
	for _, status := range []schedule.DeliveryStatus{schedule.DeliverySent, schedule.DeliveryPending, schedule.DeliveryFailed} {
		total.WithLabelValues(mailChannel, string(status))
		total.WithLabelValues(webhookChannel, string(status))
	}
	return total
}

func (m *metrics) countDelivery(after *schedule.Delivery) {
	m.deliveries.WithLabelValues(channelOf(after), string(after.Status)).Inc()
}
