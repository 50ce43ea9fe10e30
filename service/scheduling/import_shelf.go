package scheduling

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"qsched/service/input"
	"qsched/service/manifest"
	"qsched/service/schedule"
)

// sharedKind is how export and import deal with one kind of thing that schedules share.
type sharedKind[T any] interface {
	// Key is what a name is matched by.
	Key(name string) string
	Page(ctx context.Context, store schedule.Store, tenant schedule.TenantID, after string, size int) ([]*T, error)
	Facts(thing *T) sharedFacts
	// File spells a thing as an export has it.
	File(thing *T) ([]byte, error)
	// Revise returns what an item makes of the stored thing, which may be nil. If that is no change, it returns the stored one.
	Revise(p *planner, stored *T, item manifest.Item) (*T, error)
	// Followed returns what a change means for schedules, if anything.
	Followed(stored, revised *T) *sharedEdit
	// Users yields the schedules that use a thing.
	Users(c *change, thing *T) schedules

	// Lock reads a thing again, and keeps others from changing it.
	Lock(c *change, thing *T, toChange bool) (*T, error)
	Write(c *change, stored, planned *T) error
	Delete(a *applier, thing *T) error
}

type sharedFacts struct {
	name  string
	owner schedule.UserID
	// identity lasts as long as the thing does, and version until it is edited.
	identity string
	version  int64
}

func (f sharedFacts) sameVersion(other sharedFacts) bool {
	return f.identity == other.identity && f.version == other.version
}

// shelf holds a tenant's things of one kind, as they are stored and as an import would leave them.
type shelf[T any] struct {
	sharedKind[T]
	section manifest.Section
	noun    string
	entries map[string]*shelved[T]
}

type shelved[T any] struct {
	// Stored is nil for a new thing, and planned for one that is pruned.
	stored, planned *T
	// path is that of its item, if the document has one.
	path string
	// used is set if the plan rests on it, and blamed if its item was refused.
	used, blamed bool
}

// anyShelf is a shelf of any kind.
type anyShelf interface {
	export(ctx context.Context, store schedule.Store, tenant schedule.TenantID, w *manifest.Writer) error
	load(ctx context.Context, store schedule.Store, tenant schedule.TenantID) error
	plan(p *planner, lists manifest.Lists)
	planUsers(p *planner)
	save(a *applier) error
	remove(a *applier) error
}

func newShelf[T any](kind sharedKind[T], section manifest.Section, noun string) *shelf[T] {
	return &shelf[T]{sharedKind: kind, section: section, noun: noun, entries: map[string]*shelved[T]{}}
}

func (s *shelf[T]) eachStored(ctx context.Context, store schedule.Store, tenant schedule.TenantID, do func(*T) error) error {
	page := func(after string) ([]*T, error) { return s.Page(ctx, store, tenant, after, defaultPageSize) }
	for thing, err := range every(defaultPageSize, page, func(thing *T) string { return s.Facts(thing).name }) {
		if err != nil {
			return err
		}
		if err := do(thing); err != nil {
			return err
		}
	}
	return nil
}

func (s *shelf[T]) export(ctx context.Context, store schedule.Store, tenant schedule.TenantID, w *manifest.Writer) error {
	return s.eachStored(ctx, store, tenant, func(thing *T) error {
		file, err := s.File(thing)
		if err != nil {
			return err
		}
		return w.Add(s.section, file)
	})
}

func (s *shelf[T]) load(ctx context.Context, store schedule.Store, tenant schedule.TenantID) error {
	return s.eachStored(ctx, store, tenant, func(thing *T) error {
		s.entries[s.Key(s.Facts(thing).name)] = &shelved[T]{stored: thing, planned: thing}
		return nil
	})
}

func (s *shelf[T]) inOrder() []*shelved[T] {
	entries := make([]*shelved[T], 0, len(s.entries))
	for _, key := range slices.Sorted(maps.Keys(s.entries)) {
		entries = append(entries, s.entries[key])
	}
	return entries
}

func (s *shelf[T]) member(thing *T) schedule.Member {
	return schedule.Member(s.section + "/" + s.Facts(thing).identity)
}

// find returns a thing as the import would leave it.
func (s *shelf[T]) find(name string) (*T, error) {
	switch entry := s.entries[s.Key(name)]; {
	case entry == nil:
		return nil, schedule.Errorf(schedule.NotFound, "there is no %s %q, here or in the import", s.noun, input.Excerpt(name))
	case entry.blamed:
		return nil, errBlamed
	case entry.planned == nil:
		return nil, schedule.Errorf(schedule.Conflict, "it uses the %s %q, which is no longer in the import, so prune would delete it", s.noun, name)
	default:
		entry.used = true
		return entry.planned, nil
	}
}

func (s *shelf[T]) plan(p *planner, lists manifest.Lists) {
	names := namesGiven{}
	for item := range lists.Items(s.section) {
		if p.givenUp() {
			return
		}
		var named struct {
			Name string `json:"name"`
		}
		// All else that is wrong is found when the item is read in full.
		if p.refused(item.Path, readItem[input.Nothing](item, &named, new(schedule.FieldErrors))) {
			continue
		}
		if key := s.Key(named.Name); !p.refused(item.Path, names.add(key)) {
			entry := cmp.Or(s.entries[key], &shelved[T]{})
			s.entries[key], entry.path = entry, item.Path
			entry.blamed = p.refused(item.Path, s.planItem(p, entry, item))
		}
	}
	if p.Prune && len(p.bad) == 0 {
		s.prune(p)
	}
}

func (s *shelf[T]) planItem(p *planner, entry *shelved[T], item manifest.Item) (err error) {
	if entry.stored != nil {
		p.list(s.member(entry.stored))
	}
	switch entry.planned, err = s.Revise(p, entry.stored, item); {
	case err != nil:
		return err
	case entry.stored == nil:
		p.report.add(ImportCreates, s.noun, s.Facts(entry.planned).name)
		return nil
	case entry.planned == entry.stored:
		p.report.Unchanged++
		return nil
	}
	before, err := s.File(entry.stored)
	after, otherErr := s.File(entry.planned)
	change := p.report.add(ImportUpdates, s.noun, s.Facts(entry.planned).name)
	if change.compare(before, after); len(change.Fields) == 0 {
		change.Note = secretChanges
	}
	return cmp.Or(err, otherErr, mayChange(p.change.caller, s.Facts(entry.stored).owner, s.noun))
}

func (s *shelf[T]) prune(p *planner) {
	for _, entry := range s.inOrder() {
		if entry.stored == nil || !p.unlisted[s.member(entry.stored)] {
			continue
		}
		facts := s.Facts(entry.stored)
		if !p.refused("prune", mayChange(p.change.caller, facts.owner, fmt.Sprintf("%s %q", s.noun, facts.name))) {
			entry.planned = nil
			p.report.add(ImportDeletes, s.noun, facts.name)
		}
	}
}

// planUsers deals with the schedules that are not in the document, but use something that it changes or prunes.
func (s *shelf[T]) planUsers(p *planner) {
	for _, entry := range s.inOrder() {
		if entry.planned == nil {
			p.refused("prune", p.eachUnseen(s.Users(p.change, entry.stored), func(user *schedule.Schedule) error {
				return schedule.Errorf(schedule.Conflict, "it would delete the %s %q, which the schedule %q uses", s.noun, s.Facts(entry.stored).name, user.Name)
			}))
		} else if edit := s.editOf(entry); edit != nil {
			p.refused(entry.path, p.eachUnseenFollower(p.change, edit, func(follower *schedule.Schedule) error {
				return cmp.Or(p.planFollower(follower, *edit), p.fatal)
			}))
		}
	}
}

func (s *shelf[T]) editOf(entry *shelved[T]) *sharedEdit {
	if entry.stored == nil || entry.planned == nil || entry.planned == entry.stored {
		return nil
	}
	return s.Followed(entry.stored, entry.planned)
}

// eachUnseen visits those of some schedules that the plan has not dealt with as they now are.
func (p *ImportPlan) eachUnseen(some schedules, visit func(*schedule.Schedule) error) error {
	for user, err := range some {
		if err == nil && p.seen[user.ID] != user.Revision {
			err = visit(user)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *ImportPlan) eachUnseenFollower(c *change, edit *sharedEdit, visit func(*schedule.Schedule) error) error {
	return p.eachUnseen(everySchedule(c.ctx, c.tx, c.tenant.ID, edit.users), func(user *schedule.Schedule) error {
		if edit.follows(user.Statement) {
			return visit(user)
		}
		return nil
	})
}

func (s *shelf[T]) save(a *applier) error {
	for _, entry := range s.inOrder() {
		if err := s.hold(a, entry); err != nil {
			return err
		}
		if entry.planned == nil || entry.planned == entry.stored {
			continue
		}
		if entry.stored == nil {
			a.made = append(a.made, s.member(entry.planned))
		}
		if err := s.Write(a.outer, entry.stored, entry.planned); err != nil {
			return err
		}
	}
	return nil
}

// hold locks a thing that the plan changes or rests on, and checks that it and its followers are as the plan saw them.
func (s *shelf[T]) hold(a *applier, entry *shelved[T]) error {
	changes := entry.planned != entry.stored
	if entry.stored == nil || !changes && !entry.used {
		return nil
	}
	seen := s.Facts(entry.stored)
	present, err := s.Lock(a.outer, entry.stored, changes)
	if schedule.CodeOf(err) == schedule.NotFound || err == nil && !seen.sameVersion(s.Facts(present)) {
		return changedMeanwhile(s.noun, seen.name)
	}
	if edit := s.editOf(entry); err == nil && edit != nil {
		return a.eachUnseenFollower(a.outer, edit, func(user *schedule.Schedule) error { return changedMeanwhile(scheduleKind, user.Name) })
	}
	return err
}

func (s *shelf[T]) remove(a *applier) error {
	for _, entry := range s.inOrder() {
		if entry.planned == nil {
			if err := s.Delete(a, entry.stored); err != nil {
				return err
			}
		}
	}
	return nil
}
