package scheduling

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/manifest"
	"qsched/service/schedule"
)

const (
	importBatch  = 1000
	scheduleKind = "schedule"
	// maxImportCopies bounds the SQL that one import's schedules copy from saved queries.
	maxImportCopies = 4 * maxCopiedBytes
)

// plannedSchedule is what becomes of one schedule. With no definition, it is deleted.
type plannedSchedule struct {
	definition *schedule.Definition
	// revised is unset if only the status changes.
	revised bool
	paused  *bool
}

// listedSchedule is an item that has been decoded.
type listedSchedule struct {
	scheduleFile
	path string
	bad  schedule.FieldErrors
}

type chosenKey struct {
	name    string
	label   input.Scalar
	version int
}

func scheduleMember(id uuid.UUID) schedule.Member {
	return schedule.Member(scheduleKind + "/" + id.String())
}

func (p *planner) planSchedules(lists manifest.Lists) {
	var batch []*listedSchedule
	names := namesGiven{}
	for item := range lists.Items(manifest.Schedules) {
		if p.givenUp() {
			return
		}
		listed := &listedSchedule{path: item.Path}
		if p.refused(item.Path, readItem[ScheduleFacts](item, &listed.scheduleFile, &listed.bad)) || p.refused(item.Path, names.add(nameKey(listed.Name))) {
			continue
		}
		if batch = append(batch, listed); len(batch) == importBatch {
			p.planBatch(batch)
			batch = batch[:0]
			p.endBatch()
		}
	}
	p.planBatch(batch)
}

func (p *planner) planBatch(batch []*listedSchedule) {
	var names []string
	for _, listed := range batch {
		if name := requiredName(&listed.bad, listed.Name); !listed.bad.Has("name") {
			names = append(names, name)
		}
	}
	found, err := p.tx.SchedulesNamed(p.ctx, p.tenant.ID, names)
	p.refused(manifest.Schedules, err)
	stored := map[string]*schedule.Schedule{}
	for _, s := range found {
		stored[nameKey(s.Name)] = s
	}
	for _, listed := range batch {
		if !p.givenUp() {
			p.refused(listed.path, p.planSchedule(listed, stored[nameKey(listed.Name)]))
		}
	}
}

// planSchedule deals with one item, and the stored schedule of its name if there is one.
func (p *planner) planSchedule(listed *listedSchedule, stored *schedule.Schedule) error {
	b := p.service.builderFor(p.change)
	if stored != nil {
		b.old = new(*stored.Definition)
		p.list(scheduleMember(stored.ID))
	}
	definition, err := p.build(b, listed)
	if err != nil {
		return err
	}
	var change *ImportChange
	if stored == nil {
		p.creations = append(p.creations, &plannedSchedule{definition: definition, paused: new(p.Paused || input.Or(listed.Paused, false))})
		change = p.report.add(ImportCreates, scheduleKind, definition.Name)
	} else if change, err = p.planEdit(stored, definition, listed.Paused); err != nil {
		return err
	} else if change == nil {
		p.report.Unchanged++
		return nil
	}
	for _, webhook := range definition.Notify.Webhooks {
		if secret := b.newSecrets[webhook.ShownURL]; secret != "" && !p.DryRun {
			change.Webhooks = append(change.Webhooks, WebhookDraft{URL: webhook.ShownURL, Secret: secret})
		}
	}
	p.countCopy(definition)
	return nil
}

// build makes a definition as a PUT would, but for what files do otherwise.
func (p *planner) build(b *builder, listed *listedSchedule) (*schedule.Definition, error) {
	draft := &listed.Draft
	b.bad, draft.Name = listed.bad, listed.Name
	if draft.WorkflowName == "" {
		for name, value := range draft.Parameters {
			draft.Parameters[name] = input.Recase[typedValue](value)
		}
	}
	// A file means the same on every instance, so one that names no data source does not keep the present one.
	if b.old.Statement.DataSource != "" {
		b.old.Statement.DataSource, b.old.Statement.Engine = "", ""
	}
	// One that has ended is exported as paused, and is let in as if it already had its timing.
	if input.Or(draft.Paused, false) {
		b.old.Timing, _ = b.timing(&draft.TimingDraft)
		b.derived = nil
	}
	b.revealWebhooks(draft.Webhooks)
	p.findSavedQuery(b, listed)
	owner, err := b.owner(p.change.caller, draft.Owner)
	if err != nil {
		return nil, err
	}
	choice := chosenKey{draft.WorkflowName, draft.WorkflowLabel, input.Or(draft.WorkflowVersion, 0)}
	b.chosen = p.chosen[choice]
	p.findVersion(b, &draft.WorkflowChoiceDraft)
	definition, _ := b.definition(draft, owner)
	p.chosen[choice] = b.chosen
	for i := range b.bad {
		if b.bad[i].Field == "savedQueryId" && listed.SavedQuery != "" {
			b.bad[i].Field = "savedQuery"
		}
	}
	return definition, b.err()
}

// findVersion has a number that the document gives to a version stand for that version, whatever its number is here.
func (p *planner) findVersion(b *builder, draft *WorkflowChoiceDraft) {
	if input.Or(draft.WorkflowVersion, 0) < 1 {
		return
	}
	newest, err := p.shelves.workflows.find(draft.WorkflowName)
	if err != nil {
		return // the builder meets the same error
	}
	if version := p.shelves.versions.of(newest.ID).numbered[*draft.WorkflowVersion]; version != nil {
		draft.WorkflowVersion, b.chosen = &version.Version, cmp.Or(b.chosen, &chosenWorkflow{Workflow: version})
	}
}

func (p *planner) findSavedQuery(b *builder, listed *listedSchedule) {
	if listed.SavedQuery == "" {
		return
	}
	if listed.SavedQueryID != "" {
		b.bad.Addf("savedQueryId", "give it or savedQuery, not both")
	}
	query, err := p.shelves.savedQueries.find(listed.SavedQuery)
	if err != nil {
		b.found(err, "savedQueryId", input.DidYouMean(listed.SavedQuery, slices.Sorted(maps.Keys(p.shelves.savedQueries.entries))))
		return
	}
	if p.parsed[query.ID] == nil {
		p.parsed[query.ID], p.exporter.queryNames[query.ID] = parsedSQL{}, query.Name // it may not be stored yet
	}
	if listed.SavedQueryID, b.saved = query.ID.String(), query; listed.QueryText == "" {
		b.parsed = p.parsed[query.ID]
	}
}

// revealWebhooks has each hidden URL stand for the stored webhook at its host. Several at one host are paired in order.
func (b *builder) revealWebhooks(drafts []WebhookDraft) {
	hidden := map[string][]int{}
	for i, draft := range drafts {
		if origin, ok := strings.CutSuffix(strings.TrimSpace(draft.URL), hiddenWebhook); ok {
			hidden[origin] = append(hidden[origin], i)
		}
	}
	for _, origin := range slices.Sorted(maps.Keys(hidden)) {
		stored := slices.DeleteFunc(slices.Clone(b.old.Notify.Webhooks), func(w schedule.Webhook) bool {
			whole, _ := b.Box.Open(string(b.tenant.ID), w.SealedURL)
			return originOf(w.ShownURL) != origin || slices.ContainsFunc(drafts, func(d WebhookDraft) bool { return d.URL == whole || d.URL == w.ShownURL })
		})
		for n, i := range hidden[origin] {
			if len(stored) == len(hidden[origin]) {
				drafts[i].URL = stored[n].ShownURL
				continue
			}
			b.bad.Addf(fmt.Sprintf("webhooks[%d].url", i),
				"it is redacted, and does not pick out a webhook that the schedule has here; give the whole URL, or write ${var.NAME} and pass it with --var")
		}
	}
}
