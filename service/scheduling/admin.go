package scheduling

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"qsched/service/input"
	"qsched/service/schedule"
)

// MaxWorkers is the most that a node may have.
const MaxWorkers = 10_000

// WorkerCount is the number of executions that each node runs at once.
type WorkerCount struct {
	Count *int `json:"count"`
}

// WorkerCount returns the count that is in force.
func (s *Service) WorkerCount(ctx context.Context, caller schedule.Caller) (WorkerCount, error) {
	if err := caller.Require(schedule.Operator); err != nil {
		return WorkerCount{}, err
	}
	count, err := schedule.WorkerCount(ctx, s.Store, s.Workers)
	return WorkerCount{&count}, err
}

// SetWorkerCount sets the count on every node, now and after restarts. Zero starts nothing more.
func (s *Service) SetWorkerCount(ctx context.Context, caller schedule.Caller, body []byte) (WorkerCount, error) {
	var request WorkerCount
	var bad schedule.FieldErrors
	if err := cmp.Or(caller.Require(schedule.Operator), input.Decode[input.Nothing](body, &request, &bad)); err != nil {
		return request, err
	}
	count := input.Within(&bad, "count", request.Count, 0, 0, MaxWorkers)
	if request.Count == nil {
		bad.Addf("count", "it is required")
	}
	if err := bad.As(schedule.Invalid); err != nil {
		return request, err
	}
	defer s.Signals.Send(schedule.WorkersSet)
	return request, s.Store.SaveSetting(ctx, schedule.WorkersSetting, strconv.Itoa(count))
}

// TenantDraft is what the operator allows a tenant. A quota that is null is the instance's default.
type TenantDraft struct {
	Share                *int     `json:"share"`
	Suspended            bool     `json:"suspended"`
	MaxSchedules         *int64   `json:"maxSchedules"`
	MaxWaitingExecutions *int64   `json:"maxWaitingExecutions"`
	MaxResultBytes       *int64   `json:"maxResultBytes"`
	AllowedMailDomains   []string `json:"allowedMailDomains"`
}

// TenantFacts are the fields of a tenant that cannot be set.
type TenantFacts struct {
	ID     schedule.TenantID `json:"id"`
	Limits AmountsView       `json:"limits"`
	Usage  AmountsView       `json:"usage"`
}

// AmountsView measures the things that have a quota.
type AmountsView struct {
	Schedules      int64 `json:"schedules"`
	UnfinishedRuns int64 `json:"waitingExecutions"`
	ResultBytes    int64 `json:"resultBytes"`
}

// TenantView is a tenant as operators see it.
type TenantView struct {
	TenantFacts
	TenantDraft
}

// Tag changes with the tenant's settings, and not with its usage.
func (v TenantView) Tag() int { return tagOf(v.TenantDraft) }

// Tenant returns any tenant's settings and usage.
func (s *Service) Tenant(ctx context.Context, caller schedule.Caller, id schedule.TenantID) (TenantView, error) {
	if err := caller.Require(schedule.Operator); err != nil {
		return TenantView{}, err
	}
	t, err := tenantOf(ctx, s.Store, id)
	return TenantView{
		TenantFacts{ID: id, Limits: AmountsView(t.Limits(s.Limits.Tenant)), Usage: AmountsView(t.Used)},
		TenantDraft{
			Share: new(t.Weight()), Suspended: t.Suspended, AllowedMailDomains: append([]string{}, t.MailDomains...),
			MaxSchedules: optional(t.Quotas.Schedules), MaxWaitingExecutions: optional(t.Quotas.UnfinishedRuns), MaxResultBytes: optional(t.Quotas.ResultBytes),
		},
	}, err
}

// mailDomain takes milliseconds to compile, which every command would otherwise pay.
var mailDomain = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN-]{1,63}(\.[\pL\pN-]{1,63})*$`) })

// SetTenant replaces any tenant's settings.
func (s *Service) SetTenant(ctx context.Context, caller schedule.Caller, id schedule.TenantID, body []byte, when Precondition) (view TenantView, err error) {
	var draft TenantDraft
	var bad schedule.FieldErrors
	if err := cmp.Or(caller.Require(schedule.Operator), input.Decode[TenantFacts](body, &draft, &bad)); err != nil {
		return TenantView{}, err
	}
	tenant := schedule.Tenant{
		ID: id, Share: input.Within(&bad, "share", draft.Share, 1, 1, 1000), Suspended: draft.Suspended,
		Quotas: schedule.Amounts{
			Schedules:      input.Within(&bad, "maxSchedules", draft.MaxSchedules, 0, 1, math.MaxInt64),
			UnfinishedRuns: input.Within(&bad, "maxWaitingExecutions", draft.MaxWaitingExecutions, 0, 1, math.MaxInt64),
			ResultBytes:    input.Within(&bad, "maxResultBytes", draft.MaxResultBytes, 0, 1, math.MaxInt64),
		},
	}
	var faults input.Faults
	for _, domain := range draft.AllowedMailDomains {
		if domain = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(domain), "@")); !mailDomain().MatchString(domain) {
			faults.Addf("%q is not a domain", input.Excerpt(domain))
		}
		tenant.MailDomains = append(tenant.MailDomains, domain)
	}
	faults.Blame(&bad, "allowedMailDomains", "; write example.com, and list each subdomain in full")
	if err := bad.As(schedule.Invalid); err != nil {
		return TenantView{}, err
	}
	defer s.Signals.Send(schedule.RunsReady) // its suspension may have been lifted
	// It takes no turn, so that a tenant that has used them all can still be suspended.
	err = s.Store.Atomically(ctx, func(tx schedule.Store) error {
		if err := tx.HoldTenant(ctx, id); err != nil {
			return err
		}
		present, err := s.within(tx).Tenant(ctx, caller, id)
		if err := cmp.Or(err, when.checkTag(present.Tag())); err != nil {
			return err
		}
		if err := tx.SaveTenant(ctx, tenant); err != nil {
			return err
		}
		view, err = s.within(tx).Tenant(ctx, caller, id)
		return err
	})
	return view, err
}
