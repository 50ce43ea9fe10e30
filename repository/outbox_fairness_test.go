package repository_test

import (
	"fmt"
	"testing"
	"time"

	"qsched/service/schedule"
)

// post adds deliveries that are due now.
func (f *fixture) post(count int, tenant schedule.TenantID, webhook *schedule.Webhook, recipient string) {
	f.check(f.try(func(_ schedule.Store, changes *schedule.Changes) error {
		for range count {
			changes.Deliver(schedule.Delivery{Recipient: recipient, Webhook: webhook, Notice: schedule.Notice{Tenant: tenant, ScheduleID: schedule.NewID()}})
		}
		return nil
	}))
}

func TestBacklogOfDeliveriesHoldsUpNoOtherTenantOrChannel(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		f.post(500, acme, &schedule.Webhook{}, "our webhook")
		f.now = minutes(1)
		f.post(500, acme, nil, "our mail")
		f.now = minutes(2)
		f.post(2, globex, nil, "their mail")
		claimed := map[string]int{}
		for _, delivery := range must(f.ClaimDeliveries(f.t.Context(), 30, time.Hour)) {
			claimed[delivery.Recipient]++
		}
		equal(f, "a third each, and what is left to the oldest", claimed, map[string]int{"our webhook": 18, "our mail": 10, "their mail": 2})
	})
}

func TestMoreBacklogsThanAClaimHoldsAllGetTurns(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		const tenants, claims = 6, 100
		for i := range tenants {
			f.now = minutes(i)
			f.post(claims*tenants, schedule.TenantID(fmt.Sprint("tenant-", i)), nil, fmt.Sprint(i))
		}
		served := map[string]bool{}
		for i := 0; i < claims && len(served) < tenants; i++ {
			for _, delivery := range must(f.ClaimDeliveries(f.t.Context(), tenants-1, time.Hour)) {
				served[delivery.Recipient] = true
			}
		}
		equal(f, "tenants served", len(served), tenants)
	})
}
