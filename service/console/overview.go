package console

import (
	"time"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

type overviewPage struct {
	scheduling.Overview
	Active int64
	Chart  chart
}

func showOverview(r *request) (reply, error) {
	overview, err := r.Overview(r.ctx, r.caller)
	data := overviewPage{overview, overview.ByStatus[schedule.Active], loadChart(overview.Load)}
	return page{template: "overview", Title: "Overview", Live: true, Data: data}, err
}

func loadChart(load scheduling.LoadView) chart {
	bars := make([]bar, len(load.Buckets))
	for i, bucket := range load.Buckets {
		start := time.Time(bucket.Start).UTC()
		bars[i] = bar{value: float64(bucket.Runs), At: bucket.Start, Tip: counted(bucket.Runs, "run"), Marked: start.Minute() == 0 && start.Hour()%4 == 0}
	}
	return newChart("Runs in each quarter hour of the next 24 hours", bars, 0, 1, compact)
}
