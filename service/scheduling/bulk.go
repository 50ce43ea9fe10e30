package scheduling

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
)

const (
	maxBulkIDs = 10_000
	bulkBatch  = 1000
)

type bulkRequest struct {
	Action string          `json:"action"`
	IDs    []string        `json:"ids"`
	Filter *ScheduleSearch `json:"filter"`
	// Owner is the new one, for a transfer.
	Owner string `json:"owner"`
	reasoned
}

// BulkOutcome counts the schedules that a bulk action picked, and those of them that it changed.
type BulkOutcome struct {
	Action  Action `json:"action"`
	Matched int    `json:"matched"`
	Count   int    `json:"count"`
}

type bulk struct {
	BulkOutcome
	filter   schedule.Filter
	reason   string
	newOwner schedule.User
	// atOnce is set inside a transaction, where a second batch would lock schedules after the tenant's row, and out of order.
	atOnce bool
}

// Bulk does one thing to many schedules. Ids that are unknown, or not the caller's to change, refuse it all.
// A filter picks only what the caller may change. It commits in batches, so as not to hold up runs, and is safe to repeat.
func (s *Service) Bulk(ctx context.Context, caller schedule.Caller, body []byte) (BulkOutcome, error) {
	b, err := s.readBulk(ctx, caller, body)
	b.atOnce = s.inTransaction
	for more := err == nil; more && err == nil; {
		err = s.change(ctx, caller, schedule.Editor, func(c *change) (err error) {
			more, err = b.applyToNext(c)
			return err
		})
	}
	return b.BulkOutcome, err
}

func (s *Service) readBulk(ctx context.Context, caller schedule.Caller, body []byte) (b bulk, err error) {
	var request bulkRequest
	var bad schedule.FieldErrors
	if err := cmp.Or(caller.Require(schedule.Editor), input.Decode[input.Nothing](body, &request, &bad)); err != nil {
		return b, err
	}
	if b.Action = input.Choice(&bad, "action", request.Action, "", Pause, Resume, Disable, Enable, Delete, Transfer); b.Action == "" {
		bad.Addf("action", "it is required: pause, resume, disable, enable, delete or transfer")
	}
	b.reason = input.Text(&bad, "reason", request.Reason, maxReason)
	b.filter = request.pick(&bad, b.Action)
	owner := schedule.UserID(input.Line(&bad, "owner", request.Owner, maxID))
	if (owner != "") != (b.Action == Transfer) {
		bad.Addf("owner", "it names the new owner, for a transfer and nothing else; to pick by owner, use filter.owner")
	}
	if err := bad.As(schedule.Invalid); err != nil || b.Action != Transfer {
		return b, err
	}
	if err := caller.Require(schedule.Admin); err != nil {
		return b, err
	}
	b.newOwner, err = s.Store.User(ctx, caller.Tenant, owner)
	return b, err
}

func (r *bulkRequest) pick(bad *schedule.FieldErrors, action Action) (filter schedule.Filter) {
	switch {
	case bad.Has("ids", "filter"):
	case r.IDs == nil && r.Filter == nil:
		bad.Addf("ids", "it is required, unless filter picks the schedules")
	case r.IDs != nil && r.Filter != nil:
		bad.Addf("ids", "give it or filter, but not both")
	case len(r.IDs) > maxBulkIDs:
		bad.Addf("ids", "there are %d, and the most is %d; use a filter", len(r.IDs), maxBulkIDs)
	case r.Filter != nil:
		filter = r.Filter.filter(bad, "filter.")
		if action == Delete && reflect.ValueOf(filter).IsZero() {
			bad.Addf("filter", "it is empty, and would delete every schedule; name what to pick")
		}
	default:
		filter.IDs = []uuid.UUID{}
		var faults input.Faults
		for _, text := range r.IDs {
			id, err := uuid.Parse(strings.TrimSpace(text))
			if err != nil {
				faults.Addf("%q is not a schedule's id", input.Excerpt(text))
			}
			filter.IDs = append(filter.IDs, id)
		}
		faults.Blame(bad, "ids", "")
	}
	return filter
}

func (b *bulk) applyToNext(c *change) (more bool, err error) {
	ids, more, err := b.next(c)
	if err != nil {
		return false, err
	}
	locked, err := c.lockAll(ids)
	for _, s := range locked {
		if refusal := mayChange(c.caller, s.Owner.ID, "schedule "+s.ID.String()); refusal != nil {
			if b.filter.IDs != nil {
				return false, refusal
			}
			continue
		}
		if b.Matched++; b.apply(c, s) {
			b.Count++
		}
	}
	return more, err
}

// next returns the next batch of a filter's schedules, or all of those that were named.
func (b *bulk) next(c *change) (ids []uuid.UUID, more bool, err error) {
	limit := max(bulkBatch, len(b.filter.IDs)+1)
	if b.atOnce {
		limit = maxBulkIDs + 1
	}
	found, err := c.tx.Schedules(c.ctx, c.caller.Tenant, b.filter, limit)
	if err != nil {
		return nil, false, err
	}
	if len(found) > maxBulkIDs {
		return nil, false, schedule.FieldErrorf(schedule.Invalid, "filter",
			"it picks over %d schedules, the most with an Idempotency-Key; narrow it, or leave the key out, as the call is safe to repeat", maxBulkIDs)
	}
	known := map[uuid.UUID]bool{}
	for _, s := range found {
		ids, known[s.ID], b.filter.AfterName = append(ids, s.ID), true, s.Name
	}
	if i := slices.IndexFunc(b.filter.IDs, func(id uuid.UUID) bool { return !known[id] }); i >= 0 {
		return nil, false, schedule.FieldErrorf(schedule.NotFound, "ids", "there is no schedule %s", b.filter.IDs[i])
	}
	return ids, len(found) == limit, nil
}

// apply reports whether the schedule changed. One that the action does not suit, such as a completed one, is left alone.
func (b *bulk) apply(c *change, s *schedule.Schedule) bool {
	switch before := s.Status; b.Action {
	case Delete:
		c.Delete(s)
		return true
	case Transfer:
		if s.Owner.ID == b.newOwner.ID || s.Defect != "" {
			return false
		}
		definition := *s.Definition
		definition.Owner = b.newOwner
		c.Edit(s, &definition, c.caller.User.ID)
		return true
	default:
		return c.setStatus(s, b.Action, b.reason) == nil && s.Status != before
	}
}
