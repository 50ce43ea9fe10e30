package schedule

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
)

// Tenant is what the operator allows a tenant, and what it uses. A tenant never seen before has zeros.
type Tenant struct {
	ID TenantID
	// Quotas holds zero wherever the instance's default applies.
	Quotas Amounts
	Used   Amounts
	// Share weighs the tenant against others when workers are short. Zero counts as one.
	Share int
	// Suspended tenants can read but change nothing, and their runs wait.
	Suspended bool
	// MailDomains, if there are any, are the only ones that the tenant may send mail to. They are in lower case.
	MailDomains []string
}

// MayMail reports whether the tenant may send mail to a bare address.
func (t Tenant) MayMail(address string) bool {
	domain := address[strings.LastIndexByte(address, '@')+1:]
	// Lowering would turn İ into i, and so pass another domain.
	return len(t.MailDomains) == 0 || slices.ContainsFunc(t.MailDomains, func(allowed string) bool { return strings.EqualFold(allowed, domain) })
}

// Amounts measures the things that have a quota.
type Amounts struct {
	Schedules      int64
	UnfinishedRuns int64
	ResultBytes    int64
}

// Limits fills the tenant's unset quotas from the defaults.
func (t Tenant) Limits(defaults Amounts) Amounts {
	return Amounts{
		Schedules:      cmp.Or(t.Quotas.Schedules, defaults.Schedules),
		UnfinishedRuns: cmp.Or(t.Quotas.UnfinishedRuns, defaults.UnfinishedRuns),
		ResultBytes:    cmp.Or(t.Quotas.ResultBytes, defaults.ResultBytes),
	}
}

// Room is how much more of each thing the tenant may have.
func (t Tenant) Room(defaults Amounts) Amounts {
	limits := t.Limits(defaults)
	return Amounts{
		Schedules:      limits.Schedules - t.Used.Schedules,
		UnfinishedRuns: limits.UnfinishedRuns - t.Used.UnfinishedRuns,
		ResultBytes:    limits.ResultBytes - t.Used.ResultBytes,
	}
}

// Weight is the tenant's share of workers.
func (t Tenant) Weight() int { return max(t.Share, 1) }

// Limits are the instance's bounds on what tenants ask for. Each is a setting.
type Limits struct {
	Tenant             Amounts
	SQLBytes           int64
	ResultBytes        int64
	Recipients         int
	Webhooks           int
	BackfillSlots      int
	WaitingPerSchedule int
	HistoryDays        int
	HistoryPerSchedule int64
	WorkflowSteps      int
	WorkflowNesting    int
	WorkflowPasses     int
}

// DefaultLimits are set well above real use.
var DefaultLimits = Limits{
	Tenant:             Amounts{Schedules: 1_000_000, UnfinishedRuns: 1_000_000, ResultBytes: 1 << 40},
	SQLBytes:           1 << 20,
	ResultBytes:        10 << 30,
	Recipients:         100,
	Webhooks:           10,
	BackfillSlots:      100_000,
	WaitingPerSchedule: 100_000,
	HistoryDays:        90,
	HistoryPerSchedule: 1_000_000,
	WorkflowSteps:      200,
	WorkflowNesting:    10,
	WorkflowPasses:     1000,
}

// WorkersSetting holds the worker count that an operator has set for every node.
const WorkersSetting = "workers"

// WorkerCount returns the count that an operator has set, or else the node's own.
func WorkerCount(ctx context.Context, store TenantStore, own int) (int, error) {
	set, err := store.Setting(ctx, WorkersSetting)
	if err != nil || set == "" {
		return own, err
	}
	return strconv.Atoi(set)
}
