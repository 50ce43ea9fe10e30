package schedule

import "slices"

// audience is who gets a notice.
type audience struct {
	emails   []string
	webhooks []Webhook
}

// readers are told of results.
func (d *Definition) readers() audience {
	readers := audience{emails: d.Notify.Emails, webhooks: d.Notify.Webhooks}
	if len(readers.emails) == 0 && len(readers.webhooks) == 0 {
		readers.emails = d.ownerEmail()
	}
	return readers
}

// failureAudience is told when something goes wrong.
func (d *Definition) failureAudience() audience {
	for _, emails := range [][]string{d.Notify.FailureEmails, d.Notify.Emails} {
		if len(emails) > 0 {
			return audience{emails: emails, webhooks: d.Notify.Webhooks}
		}
	}
	return audience{emails: d.ownerEmail(), webhooks: d.Notify.Webhooks}
}

func (d *Definition) ownerEmail() []string {
	if d.Owner.Email == "" {
		return nil
	}
	return []string{d.Owner.Email}
}

// split divides the audience into those who are also in another, and the rest.
func (a audience) split(other audience) (shared, rest audience) {
	shared.emails, rest.emails = partition(a.emails, other.emails)
	shared.webhooks, rest.webhooks = partition(a.webhooks, other.webhooks)
	return shared, rest
}

func partition[T comparable](items, by []T) (in, out []T) {
	for _, item := range items {
		if slices.Contains(by, item) {
			in = append(in, item)
		} else {
			out = append(out, item)
		}
	}
	return in, out
}

// notice takes down the facts of an event. The run may be nil.
func (s *Schedule) notice(event Event, run *Run) Notice {
	notice := Notice{
		Event: event, Tenant: s.Tenant, ScheduleID: s.ID, ScheduleName: s.Name,
		Timezone: s.Timing.Zone, Source: s.Statement.Source().Label(),
		ScheduleStatus: s.Status, StatusReason: s.StatusReason, NextScheduledAt: s.nextOpenSlot(),
		ConsecutiveFailures: s.ConsecutiveFailures, DisableAfterFailures: s.Policy.DisableAfterFailures,
	}
	if workflow := s.Statement.Workflow; workflow != nil {
		notice.Source, notice.Workflow = "", workflow.Name
	}
	if run != nil {
		notice.Execution = &ExecutionFacts{
			ID: run.ID, Status: run.Status, Trigger: run.Trigger, Reason: run.Reason,
			ScheduledAt: run.ScheduledAt, SkippedThrough: run.SkippedThrough,
			StartedAt: run.StartedAt, FinishedAt: run.FinishedAt, Attempts: len(run.Attempts),
			RowCount: run.RowCount, ResultExpiresAt: run.ResultExpiresAt, Error: run.Failure(), Trace: run.RequestTrace(),
		}
	}
	return notice
}

// resultNotice is a notice for readers. Rows that were read with a former owner's rights stay out of it,
// since the present owner chooses the readers.
func (s *Schedule) resultNotice(event Event, run *Run) Notice {
	notice := s.notice(event, run)
	if !run.ResultExpiresAt.IsZero() && run.RunAs == s.Owner.ID {
		notice.ShowsResult, notice.Attach = true, s.Notify.Attach
	}
	return notice
}

// notify adds a delivery for each member of the audience.
func (c *Changes) notify(s *Schedule, notice Notice, to audience) {
	if s.Deleted {
		return
	}
	delivery := Delivery{Notice: notice}
	if notice.Event == EventSourceDown {
		delivery.Outage = s.Statement.Source()
	}
	for _, email := range to.emails {
		delivery.Recipient = email
		c.Deliver(delivery)
	}
	for _, webhook := range to.webhooks {
		delivery.Recipient, delivery.Webhook = webhook.ShownURL, &webhook
		c.Deliver(delivery)
	}
}

// Deliver puts a notice in the outbox, as a new delivery to the given one's recipient.
func (c *Changes) Deliver(like Delivery) Delivery {
	delivery := Delivery{
		ID: NewID(), Recipient: like.Recipient, Webhook: like.Webhook, Notice: like.Notice, Outage: like.Outage,
		Status: DeliveryPending, CreatedAt: c.Now, NextAttemptAt: c.Now,
	}
	c.Deliveries = append(c.Deliveries, delivery)
	c.Signals[MailWaiting] = true
	return delivery
}

func (c *Changes) notifyFailure(s *Schedule, run *Run, event Event) {
	s.FailureNotified = true
	c.notify(s, s.notice(event, run), s.failureAudience())
}

func (c *Changes) notifyOutage(s *Schedule, run *Run) {
	c.notify(s, s.notice(EventSourceDown, run), s.failureAudience())
}

// notifySuccess sends a reader one message for the success, even if it is also a recovery or raised an alert.
func (c *Changes) notifySuccess(s *Schedule, run *Run, alerted bool) {
	var readers, recovered audience
	if s.Notify.OnSuccess && !alerted {
		readers = s.readers()
	}
	if s.FailureNotified {
		s.FailureNotified, recovered = false, s.failureAudience()
		both, others := recovered.split(readers)
		c.notify(s, s.resultNotice(EventRecovered, run), both)
		c.notify(s, s.notice(EventRecovered, run), others)
	}
	if _, rest := readers.split(recovered); len(rest.emails)+len(rest.webhooks) > 0 {
		c.notify(s, s.resultNotice(EventSucceeded, run), rest)
	}
}

// notifySkipped tells of a skipped write, since it leaves a gap in someone's data.
// A stretch of skips sends one notice, and lasts until a run ends.
func (c *Changes) notifySkipped(s *Schedule, run *Run) {
	if run.Definition.Statement.Access == Write && !s.SkipNotified {
		s.SkipNotified = true
		c.notify(s, s.notice(EventSkipped, run), s.failureAudience())
	}
}
