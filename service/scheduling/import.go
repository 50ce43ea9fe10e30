package scheduling

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/manifest"
	"qsched/service/schedule"
)

// ImportOptions say how a document is imported.
type ImportOptions struct {
	DryRun bool
	// Paused has new schedules start paused.
	Paused bool
	// Set names the import. With Prune, what earlier ones of that name made, and this one lacks, is deleted.
	Set   string
	Prune bool
}

// ImportPlan is a document that has been checked against what the tenant has. It is made outside any transaction,
// which would hold up runs, and remembers the revisions that it saw.
type ImportPlan struct {
	ImportOptions
	caller  schedule.Caller
	shelves shelves
	// creations and edits are the schedules that change. Seen has the revision of each stored one that was dealt with.
	creations []*plannedSchedule
	edits     map[uuid.UUID]*plannedSchedule
	seen      map[uuid.UUID]int
	// released are to be taken out of their sets.
	released []schedule.Member
	report   ImportReport
	batches  int
}

// planner makes a plan, blaming every field that is wrong. Its change only reads, and sees the shelves as planned.
type planner struct {
	*ImportPlan
	*change
	service  *Service
	exporter *exporter
	// unlisted holds the set's members that the document has not named so far.
	unlisted map[schedule.Member]bool
	// parsed and chosen keep a saved query or a workflow from being read again for each of its schedules.
	parsed map[uuid.UUID]parsedSQL
	chosen map[chosenKey]*chosenWorkflow
	// copiedBytes counts the SQL that changed schedules copy from saved queries.
	copiedBytes int

	bad schedule.FieldErrors
	// code is that of the first refusal that is more than a bad field, and fatal ends the planning.
	code  schedule.Code
	fatal error
}

// PlanImport reads a YAML or JSON document, and works out what [Service.Import] is to do. It changes nothing.
func (s *Service) PlanImport(ctx context.Context, caller schedule.Caller, document []byte, options ImportOptions) (*ImportPlan, error) {
	tenant, err := admit(ctx, s.Store, caller, schedule.Editor)
	if err = cmp.Or(err, options.check()); err != nil {
		return nil, err
	}
	lists, err := manifest.Split(document)
	if collectAfterReading(document); err != nil {
		return nil, err
	}
	p := &planner{unlisted: map[schedule.Member]bool{}, parsed: map[uuid.UUID]parsedSQL{}, chosen: map[chosenKey]*chosenWorkflow{}, ImportPlan: &ImportPlan{
		ImportOptions: options, caller: caller, shelves: newShelves(),
		edits: map[uuid.UUID]*plannedSchedule{}, seen: map[uuid.UUID]int{}, report: ImportReport{DryRun: options.DryRun, Changes: []*ImportChange{}},
	}}
	view := newPlannedStore(s.Store, p.shelves)
	p.change = &change{Changes: schedule.NewChanges(schedule.Now(), s.Limits), ctx: ctx, tx: view, caller: caller, tenant: tenant}
	p.service, p.exporter = s, s.newExporter(ctx, caller.Tenant)
	if err := p.load(s.Store); err != nil {
		return nil, err
	}
	p.plan(lists)
	if err := cmp.Or(p.fatal, p.bad.As(cmp.Or(p.code, schedule.Invalid))); err != nil {
		return nil, err
	}
	p.adds.Schedules = p.growth()
	return p.ImportPlan, p.checkQuotas(p.adds)
}

func (o *ImportOptions) check() error {
	var bad schedule.FieldErrors
	if o.Set = input.Line(&bad, "set", o.Set, maxName); o.Set == "" && o.Prune {
		bad.Addf("prune", "it needs set, a name for these files, as it deletes only what was imported under that name")
	}
	return bad.As(schedule.Invalid)
}

func (p *ImportPlan) set() schedule.Set { return schedule.Set{Tenant: p.caller.Tenant, Name: p.Set} }

// growth is how many more schedules the tenant will have.
func (p *ImportPlan) growth() int64 {
	growth := int64(len(p.creations))
	for _, edit := range p.edits {
		if edit.definition == nil {
			growth--
		}
	}
	return growth
}

func (p *planner) load(store schedule.Store) error {
	for _, shelf := range p.shelves.all() {
		if err := shelf.load(p.ctx, store, p.tenant.ID); err != nil {
			return err
		}
	}
	if p.Set == "" {
		return nil
	}
	members, err := store.SetMembers(p.ctx, p.set())
	for _, member := range members {
		p.unlisted[member] = true
	}
	return err
}

func (p *planner) plan(lists manifest.Lists) {
	for _, shelf := range p.shelves.all() {
		shelf.plan(p, lists)
	}
	p.planSchedules(lists)
	if len(p.bad) > 0 || p.fatal != nil {
		return // what is missing from the plan may be so only because it was refused
	}
	p.keepSetMembers()
	if p.Prune {
		p.pruneSchedules()
		for member := range p.unlisted {
			p.released = append(p.released, member)
		}
	}
	slices.Sort(p.released) // so that two imports do not deadlock
	for _, shelf := range p.shelves.all() {
		shelf.planUsers(p)
	}
}

// list notes that the document names something that exists. If another set made it, that set must no longer prune it.
func (p *planner) list(member schedule.Member) {
	if p.Set != "" && !p.unlisted[member] {
		p.released = append(p.released, member)
		p.report.OutsideSet++
	}
	delete(p.unlisted, member)
}

// keepSetMembers leaves in released only what is in a set.
func (p *planner) keepSetMembers() {
	var err error
	p.released, err = p.tx.SetMembersAmong(p.ctx, p.tenant.ID, p.released)
	p.refused("set", err)
}

func (p *planner) givenUp() bool { return p.fatal != nil || len(p.bad) >= input.MaxComplaints }

// errBlamed is the lookup of something whose own entry in the document is at fault.
var errBlamed = errors.New("it has been blamed already")

// refused blames an item for an error, if there is one.
func (p *planner) refused(path string, err error) bool {
	refusal, coded := errors.AsType[*schedule.Error](err)
	switch {
	case err == nil || errors.Is(err, errBlamed):
		return err != nil
	case !coded || refusal.Code == schedule.Unavailable:
		p.fatal = cmp.Or(p.fatal, err)
		return true
	case len(refusal.Fields) == 0:
		p.bad.Addf(path, "%s", refusal.Message)
	}
	for _, blame := range refusal.Fields {
		p.bad.Addf(path+"."+blame.Field, "%s", blame.Message)
	}
	if refusal.Code != schedule.Invalid {
		p.code = cmp.Or(p.code, refusal.Code)
	}
	return true
}

// readItem decodes an item as people write it in files.
func readItem[ReadOnly, T any](item manifest.Item, into *T, bad *schedule.FieldErrors) error {
	if item.JSON[0] != '{' {
		return schedule.Errorf(schedule.Invalid, "it must be an object, with a name and other fields")
	}
	return input.Decode[ReadOnly](input.Recase[T](item.JSON), into, bad)
}

// nameKey is what schedules, saved queries and workflows are matched by.
func nameKey(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// namesGiven finds the names that a section has twice.
type namesGiven map[string]bool

func (n namesGiven) add(key string) error {
	if n[key] && key != "" {
		return schedule.FieldErrorf(schedule.Invalid, "name", "%q is also the name of an earlier one; keep one, or rename it", input.Excerpt(key))
	}
	n[key] = true
	return nil
}
