package telemetry

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"qsched/service/schedule"
)

// censusTimeout is half of Prometheus's own default, so that a scrape still brings the node's other metrics.
const censusTimeout = 5 * time.Second

var (
	storeUp           = gauge("store_up", "1 if the state database answered this scrape. The cluster's gauges are left out if not.")
	schedules         = gauge("schedules", "Schedules in the cluster.")
	unfinished        = gauge("unfinished_executions", "Executions in the cluster that are waiting or running.")
	queueDepth        = gauge("queue_depth", "Runs in the cluster that are delayed, ready for a worker, or claimed by a node. Each count stops at 100,000.", "stage")
	oldestWaiting     = gauge("oldest_waiting_run_seconds", "How long the cluster's oldest run that is ready has waited for its first attempt.")
	oldestOverdueSlot = gauge("oldest_overdue_slot_seconds", "How long ago the cluster's oldest slot that has not been fired was due.")
	pendingDeliveries = gauge("pending_deliveries", "Notices in the cluster's outbox that are still to be sent. The count stops at 100,000.")
	oldestDueDelivery = gauge("oldest_due_delivery_seconds", "How long ago the cluster's most overdue notice should have been tried.")
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("qsched_"+name, help, labels, nil)
}

// censusTaker reads the cluster's gauges from the store at each scrape.
type censusTaker struct {
	store  schedule.MonitorStore
	logger *slog.Logger
}

// Describe implements [prometheus.Collector]. It says nothing, which lets Collect leave gauges out.
func (*censusTaker) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (t *censusTaker) Collect(out chan<- prometheus.Metric) {
	set := func(gauge *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), censusTimeout)
	defer cancel()
	census, err := t.store.Census(ctx)
	if err != nil {
		t.logger.Warn("cannot read the cluster's gauges", "error", err)
		set(storeUp, 0)
		return
	}
	set(storeUp, 1)
	set(schedules, float64(census.Schedules))
	set(unfinished, float64(census.Unfinished))
	set(queueDepth, float64(census.Delayed), "delayed")
	set(queueDepth, float64(census.Ready), "ready")
	set(queueDepth, float64(census.Claimed), "claimed")
	set(pendingDeliveries, float64(census.PendingDeliveries))
	set(oldestWaiting, secondsPast(census.WaitingSince))
	set(oldestOverdueSlot, secondsPast(census.FirstSlot))
	set(oldestDueDelivery, secondsPast(census.FirstDelivery))
}

func secondsPast(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return max(0, time.Since(t).Seconds())
}
