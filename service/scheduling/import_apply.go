package scheduling

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// Import carries out a plan in one transaction, unless it is a dry run. That uses the plan up.
// It returns a Conflict error, and changes nothing, if something that the plan rests on has changed since.
func (s *Service) Import(ctx context.Context, plan *ImportPlan) (ImportReport, error) {
	if plan.DryRun || len(plan.report.Changes)+len(plan.released) == 0 {
		return plan.report, nil
	}
	err := s.change(ctx, plan.caller, schedule.Editor, func(c *change) error {
		c.adds.Schedules = plan.growth()
		a := &applier{ImportPlan: plan, outer: c, ledger: s.Ledger}
		a.ledger.Store = usageDeferred{c.tx, &c.Writes}
		for _, step := range []func() error{a.saveShared, a.editSchedules, a.createSchedules, a.removeShared, a.saveSet} {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	})
	return plan.report, err
}

// applier writes a plan in batches, so that its transaction is never long idle. It locks as single edits do:
// what is shared, then schedules in order of id, then the tenant.
type applier struct {
	*ImportPlan
	outer  *change
	ledger schedule.Ledger
	made   []schedule.Member
}

// usageDeferred is a transaction that adds tenants' usage to a later write. Every run of a tenant wants that row.
type usageDeferred struct {
	schedule.Store
	later *schedule.Writes
}

func (u usageDeferred) Atomically(_ context.Context, work func(schedule.Store) error) error {
	return work(u)
}

func (u usageDeferred) Write(ctx context.Context, writes *schedule.Writes) error {
	for tenant, amounts := range writes.Usage {
		total := u.later.UsageOf(tenant)
		total.Schedules += amounts.Schedules
		total.UnfinishedRuns += amounts.UnfinishedRuns
		total.ResultBytes += amounts.ResultBytes
	}
	writes.Usage = nil
	return u.Store.Write(ctx, writes)
}

func inBatches[T any](a *applier, items []T, decide func(*change, []T) error) error {
	for batch := range slices.Chunk(items, importBatch) {
		c := *a.outer
		err := a.ledger.Apply(c.ctx, func(_ schedule.Store, changes *schedule.Changes) error {
			c.Changes = changes
			return decide(&c, batch)
		})
		if err != nil {
			return err
		}
		c.Shed()
		a.endBatch()
	}
	return nil
}

func changedMeanwhile(kind, name string) error {
	return schedule.Errorf(schedule.Conflict, "the %s %q changed while the import was being checked, so nothing was applied; try again", kind, name)
}

func (a *applier) saveShared() error {
	for _, shelf := range a.shelves.all() {
		if err := shelf.save(a); err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) removeShared() error {
	for _, shelf := range a.shelves.all() {
		if err := shelf.remove(a); err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) editSchedules() error {
	return inBatches(a, slices.SortedFunc(maps.Keys(a.edits), schedule.CompareIDs), func(c *change, ids []uuid.UUID) error {
		locked, err := c.lockAll(ids)
		if err != nil {
			return err
		}
		if len(locked) < len(ids) {
			return schedule.Errorf(schedule.Conflict, "a schedule was deleted while the import was being checked, so nothing was applied; try again")
		}
		for _, s := range locked {
			if s.Revision != a.seen[s.ID] {
				return changedMeanwhile(scheduleKind, s.Name)
			}
			if err := a.edits[s.ID].applyTo(c, s); err != nil {
				return err
			}
			delete(a.edits, s.ID)
		}
		return nil
	})
}

func (e *plannedSchedule) applyTo(c *change, s *schedule.Schedule) error {
	if e.definition == nil {
		c.Delete(s)
		return nil
	}
	if e.revised {
		c.Edit(s, e.definition, c.caller.User.ID)
	}
	switch {
	case e.pauses(s):
		return c.Halt(s, schedule.Paused, schedule.PausedByImport)
	case e.resumes(s):
		return c.Resume(s)
	default:
		return nil
	}
}

func (a *applier) createSchedules() error {
	// In one order, two imports of the same names wait for each other and do not deadlock.
	slices.SortFunc(a.creations, func(x, y *plannedSchedule) int { return strings.Compare(x.definition.Name, y.definition.Name) })
	return inBatches(a, a.creations, func(c *change, batch []*plannedSchedule) error {
		for _, planned := range batch {
			created := c.Create(c.tenant.ID, planned.definition, c.caller.User.ID, *planned.paused)
			if *planned.paused {
				created.StatusReason = schedule.PausedByImport
			}
			a.made = append(a.made, scheduleMember(created.ID))
		}
		clear(batch)
		return nil
	})
}

func (a *applier) saveSet() error {
	if a.Set == "" {
		return nil
	}
	c := a.outer
	// Of an import that prunes a thing and one that lists it under another set, the later finds it gone.
	switch count, err := c.tx.ReleaseSetMembers(c.ctx, c.tenant.ID, a.released); {
	case err != nil:
		return err
	case count < len(a.released):
		return schedule.Errorf(schedule.Conflict, "another import changed a set while this one was being checked, so nothing was applied; try again")
	}
	return c.tx.AddSetMembers(c.ctx, a.set(), a.made)
}
