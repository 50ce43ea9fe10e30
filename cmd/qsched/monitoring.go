package main

import (
	"context"
	"net/http"

	"qsched/service/httpapi"
	"qsched/service/schedule"
	"qsched/service/telemetry"
)

func (n *node) openMonitor(ctx context.Context) (err error) {
	n.monitor, err = telemetry.New(ctx, telemetry.Config{Store: n.store, TracesURL: n.tracesURL, Node: n.name(), Logger: n.logger})
	if err != nil {
		return err
	}
	n.closers = append(n.closers, n.monitor)
	return nil
}

// mountMetrics serves /metrics to operators and, if it is given a listener of its own, to whoever can reach that.
func (n *node) mountMetrics(context.Context) error {
	n.api.GET("/metrics", httpapi.Guard(n.apiConfig, schedule.Operator, func(w http.ResponseWriter, r *http.Request, _ schedule.Caller) {
		n.monitor.ServeHTTP(w, r)
	}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", n.monitor)
	return blame("QSCHED_METRICS_LISTEN", n.serveAside(n.metricsListen, routes))
}
