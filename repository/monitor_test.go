package repository_test

import (
	"testing"
	"time"

	"qsched/service/schedule"
)

func TestCensusCountsWhatIsWaiting(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		equal(f, "with nothing", must(f.Census(ctx)), schedule.Census{})

		f.ran(f.create(acme, "failed", mailsFailures), 0, nil, busy)
		f.ran(f.create(acme, "retrying", func(d *schedule.Definition) { d.Policy.MaxRetries = 1 }), 0, nil, busy)
		queued := f.create(acme, "queued", serial)
		f.trigger(queued, 0)
		f.trigger(queued, 0)
		f.claim(acme, 1, time.Hour)
		oldest := f.trigger(f.create(globex, "least urgent", func(d *schedule.Definition) { d.Policy.Priority = 9 }), 0)
		time.Sleep(2 * time.Millisecond) // an id tells its time to the millisecond
		f.trigger(f.create(globex, "usual"), 0)
		ours := f.trigger(f.create(acme, "usual"), 0)

		want := schedule.Census{
			Schedules: 6, Unfinished: 6, Delayed: 1, Ready: 3, Claimed: 1, PendingDeliveries: 1,
			WaitingSince: oldest.WaitingSince(), FirstSlot: minutes(1), FirstDelivery: origin,
		}
		equal(f, "census", must(f.Census(ctx)), want)

		must(f.ReadyDelayedRuns(ctx, minutes(1)))
		f.check(f.SaveTenant(ctx, schedule.Tenant{ID: globex, Suspended: true}))
		want.Delayed, want.Ready, want.WaitingSince = 0, 4, ours.WaitingSince()
		equal(f, "a retry and a suspended tenant are not kept waiting", must(f.Census(ctx)), want)
	})
}
