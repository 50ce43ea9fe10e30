package repository_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

func recipient(d schedule.Delivery) string { return d.Recipient }

func TestDeliveryIsClaimedUntilItIsSettled(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, s := f.t.Context(), f.create(acme, "report", mailsFailures)
		f.ran(s, 0, nil, busy)
		f.ran(s, 1, nil, busy)
		oldest := must(f.ClaimDeliveries(ctx, 1, time.Hour))[0]
		equal(f, "the first claimed", oldest.CreatedAt, origin)
		stale := must(f.ClaimDeliveries(ctx, many, lapsed))[0]
		again := must(f.ClaimDeliveries(ctx, many, lapsed))[0]
		equal(f, "attempts", []int{oldest.Attempts, stale.Attempts, again.Attempts}, []int{1, 1, 2})

		again.Status, again.NextAttemptAt, again.DeliveredAt, again.LastError = schedule.DeliverySent, time.Time{}, minutes(2), awkward
		f.check(f.RecordDelivery(ctx, again))
		stale.Status = schedule.DeliveryFailed
		f.check(f.RecordDelivery(ctx, stale))
		equal(f, "after a stale report", must(f.Delivery(ctx, acme, again.ID)), &again)
		equal(f, "left to claim", must(f.ClaimDeliveries(ctx, many, time.Hour)), nil)

		oldest.NextAttemptAt, oldest.LastError = minutes(5), "NUL \x00 and \xff from a mail server"
		f.check(f.RecordDelivery(ctx, oldest))
		equal(f, "due again", len(must(f.ClaimDeliveries(ctx, many, time.Hour))), 1)
	})
}

func TestDeliveriesOfAnExecutionArePaged(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		s := f.create(acme, "report", mailsFailures, func(d *schedule.Definition) { d.Notify.Emails = []string{"a@example.com", "b@example.com"} })
		f.ran(s, 0, nil, busy)
		run := f.ran(s, 1, nil, busy)
		first := must(f.Deliveries(f.t.Context(), &run.Execution, uuid.Nil, 1))
		rest := must(f.Deliveries(f.t.Context(), &run.Execution, first[0].ID, many))
		equal(f, "recipients", each(append(first, rest...), func(d *schedule.Delivery) string { return d.Recipient }), s.Notify.Emails)
	})
}

func TestOutageIsToldOnceToEachRecipient(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx := f.t.Context()
		ours, theirs := schedule.SourceKey{Tenant: acme, Name: "@TRINO"}, schedule.SourceKey{Tenant: globex, Name: "@TRINO"}
		patient := f.create(acme, "patient", mailsFailures)
		fragile := f.create(acme, "fragile", func(d *schedule.Definition) {
			d.Policy.DisableAfterFailures, d.Notify.Emails = 1, []string{"owner@example.com", "team@example.com"}
		})
		for _, s := range []*schedule.Schedule{patient, patient, fragile, f.create(globex, "theirs", mailsFailures)} {
			f.ran(s, 0, nil, refused)
		}
		told := func() []string { return each(must(f.ClaimDeliveries(ctx, many, time.Hour)), recipient) }
		sameSet(f, "told, in the two tenants", told(), "owner@example.com", "team@example.com", "owner@example.com")
		sameSet(f, "outages", must(f.Outages(ctx)), ours, theirs)
		sameSet(f, "ours awaiting", must(f.SchedulesAwaiting(ctx, ours, many)), fragile.ID)
		sameSet(f, "theirs awaiting", must(f.SchedulesAwaiting(ctx, theirs, many)))

		f.check(f.EndOutage(ctx, ours))
		sameSet(f, "outages while a schedule waits", must(f.Outages(ctx)), ours, theirs)
		f.change(fragile, func(c *schedule.Changes, s *schedule.Schedule) { c.SourceAnswers(s, ours.Name) })
		sameSet(f, "outages afterwards", must(f.Outages(ctx)), theirs)
		f.ran(patient, 0, nil, refused)
		sameSet(f, "told of the next", told(), "owner@example.com")
	})
}

func TestRequestIsRememberedUntilItExpires(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		ctx, reply := f.t.Context(), []byte("\x00\xff reply")
		reserve := func(digest string, minute int) *schedule.Request {
			return must(f.ReserveRequest(ctx, schedule.Request{Key: awkward, Digest: digest, ExpiresAt: minutes(minute + 10)}, minutes(minute)))
		}
		equal(f, "the first", reserve("first", 0), nil)
		f.check(f.SaveReply(ctx, awkward, reply))
		earlier := reserve("second", 9)
		equal(f, "digest", earlier.Digest, "first")
		equal(f, "reply", earlier.Reply, reply)
		equal(f, "once expired", reserve("third", 10), nil)
		equal(f, "its replacement", reserve("fourth", 11).Digest, "third")
	})
}
