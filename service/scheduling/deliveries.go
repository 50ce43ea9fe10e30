package scheduling

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// DeliveryView is one notice to one recipient.
type DeliveryView struct {
	ID            uuid.UUID               `json:"id"`
	Event         schedule.Event          `json:"event"`
	Channel       string                  `json:"channel"`
	Recipient     string                  `json:"recipient"`
	Status        schedule.DeliveryStatus `json:"status"`
	Attempts      int                     `json:"attempts"`
	LastError     *string                 `json:"lastError"`
	CreatedAt     Time                    `json:"createdAt"`
	NextAttemptAt Time                    `json:"nextAttemptAt"`
	DeliveredAt   Time                    `json:"deliveredAt"`
}

func viewDelivery(d *schedule.Delivery) DeliveryView {
	view := DeliveryView{
		ID: d.ID, Event: d.Notice.Event, Channel: "MAIL", Recipient: d.Recipient, Status: d.Status,
		Attempts: d.Attempts, LastError: optional(d.LastError),
		CreatedAt: Time(d.CreatedAt), NextAttemptAt: Time(d.NextAttemptAt), DeliveredAt: Time(d.DeliveredAt),
	}
	if d.Webhook != nil {
		view.Channel = string(d.Webhook.Format)
	}
	return view
}

// Deliveries lists what was sent about an execution, oldest first.
func (s *Service) Deliveries(ctx context.Context, caller schedule.Caller, id uuid.UUID, paging Paging) (Page[DeliveryView], error) {
	return listDeliveries(ctx, caller, id, paging, s.Store.Execution, s.Store.Deliveries)
}

// BackfillDeliveries lists the summaries that were sent when a backfill ended, oldest first.
func (s *Service) BackfillDeliveries(ctx context.Context, caller schedule.Caller, id uuid.UUID, paging Paging) (Page[DeliveryView], error) {
	return listDeliveries(ctx, caller, id, paging, s.Store.Backfill, s.Store.BackfillDeliveries)
}

func listDeliveries[Subject any](ctx context.Context, caller schedule.Caller, id uuid.UUID, paging Paging,
	find func(context.Context, schedule.TenantID, uuid.UUID) (Subject, error),
	list func(ctx context.Context, about Subject, after uuid.UUID, limit int) ([]*schedule.Delivery, error),
) (Page[DeliveryView], error) {
	var bad schedule.FieldErrors
	size, cursor := paging.read(&bad)
	after := optionalID(&bad, "cursor", cursor, badCursor)
	if err := mayList(caller, bad); err != nil {
		return Page[DeliveryView]{}, err
	}
	subject, err := find(ctx, caller.Tenant, id)
	if err != nil {
		return Page[DeliveryView]{}, err
	}
	deliveries, err := list(ctx, subject, after, size+1)
	return pageOf(deliveries, size, func(d *schedule.Delivery) string { return d.ID.String() }, viewDelivery), err
}

// Resend makes a new delivery of the same notice to the same recipient. A webhook must still be the schedule's.
func (s *Service) Resend(ctx context.Context, caller schedule.Caller, id uuid.UUID, body []byte) (view DeliveryView, err error) {
	err = s.change(ctx, caller, schedule.Editor, func(c *change) error {
		delivery, err := c.tx.Delivery(ctx, caller.Tenant, id)
		if err != nil {
			return err
		}
		of, err := c.lock(delivery.Notice.ScheduleID)
		if err := cmp.Or(err, refuseFields(body)); err != nil {
			return err
		}
		if delivery.Status == schedule.DeliveryPending {
			return schedule.Errorf(schedule.Conflict, "the delivery is still being tried, next at %s", Time(delivery.NextAttemptAt))
		}
		if delivery.Webhook != nil {
			i := slices.IndexFunc(of.Notify.Webhooks, func(w schedule.Webhook) bool { return w.ShownURL == delivery.Recipient })
			if i < 0 {
				return schedule.Errorf(schedule.Conflict, "the webhook has been removed from the schedule")
			}
			delivery.Webhook = &of.Notify.Webhooks[i]
		}
		delivery.Outage = ""
		view = viewDelivery(new(c.Deliver(*delivery)))
		return nil
	})
	return view, err
}

// MailAllowed implements [schedule.Postroom].
func (s *Service) MailAllowed(ctx context.Context, id schedule.TenantID, address string) (bool, error) {
	tenant, err := tenantOf(ctx, s.Store, id)
	return err == nil && tenant.MayMail(address), err
}

// OpenWebhook implements [schedule.Postroom].
func (s *Service) OpenWebhook(tenant schedule.TenantID, webhook schedule.Webhook) (url, secret string, err error) {
	if url, err = s.Box.Open(string(tenant), webhook.SealedURL); err == nil {
		secret, err = s.Box.Open(string(tenant), webhook.SealedSecret)
	}
	return url, secret, err
}
