package scheduling

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
)

// planEdit returns no change for a schedule that is already as it should be, whoever owns it.
func (p *planner) planEdit(stored *schedule.Schedule, definition *schedule.Definition, paused *bool) (*ImportChange, error) {
	p.seen[stored.ID] = stored.Revision
	if p.Paused && !input.Or(paused, false) {
		paused = nil
	}
	// An owner's token may have changed since, which is no change to the schedule.
	asStored := *definition
	if asStored.Owner.ID == stored.Owner.ID {
		asStored.Owner = stored.Owner
	}
	edit := &plannedSchedule{definition: definition, revised: !sameDefinition(asStored, *stored.Definition, false), paused: paused}
	pauses, resumes := edit.pauses(stored), edit.resumes(stored)
	if !edit.revised && !pauses && !resumes {
		return nil, nil
	}
	if err := mayChange(p.change.caller, stored.Owner.ID, scheduleKind); err != nil {
		return nil, err
	}
	p.edits[stored.ID] = edit
	change := p.report.add(ImportUpdates, scheduleKind, definition.Name)
	return change, p.describeEdit(change, stored.Definition, definition, resumes, pauses)
}

func (p *planner) describeEdit(change *ImportChange, old, definition *schedule.Definition, wasPaused, isPaused bool) error {
	before, err := p.exporter.file(old, wasPaused)
	after, otherErr := p.exporter.file(definition, isPaused)
	change.compare(encode(before), encode(after))
	switch was, is := old.Statement, definition.Statement; {
	case len(change.Fields) > 0:
	case input.Or(is.Workflow, schedule.WorkflowRef{}) != input.Or(was.Workflow, schedule.WorkflowRef{}):
		change.Note = "it follows its workflow"
	case is.SQL != was.SQL || !maps.Equal(is.Defaults, was.Defaults):
		change.Note = "it follows its saved query"
	default:
		change.Note = secretChanges
	}
	return cmp.Or(err, otherErr)
}

// goesOn reports whether a schedule runs again with nobody's help, as one does that is waiting out an outage.
func goesOn(s *schedule.Schedule) bool { return s.Status == schedule.Active || s.AwaitedSource != "" }

// pauses holds also for an ended schedule that a new timing is about to start again.
func (e *plannedSchedule) pauses(s *schedule.Schedule) bool {
	return input.Or(e.paused, false) && (goesOn(s) || !s.Status.Halted() && e.definition.Timing != s.Timing)
}

// resumes holds only for what an import paused: a person, or the service, had a reason that the file does not know of.
func (e *plannedSchedule) resumes(s *schedule.Schedule) bool {
	return !input.Or(e.paused, true) && s.Status == schedule.Paused && s.StatusReason == schedule.PausedByImport
}

func (p *planner) countCopy(d *schedule.Definition) {
	if d.Statement.SavedQuery != uuid.Nil {
		p.copiedBytes += len(d.Statement.SQL) + len(encode(d.Statement.Defaults))
	}
	if p.copiedBytes > maxImportCopies {
		p.fatal = schedule.Errorf(schedule.TooLarge,
			"each schedule stores the SQL of its saved query, and these come to over %d MB, the limit for one import; import them in parts", maxImportCopies>>20)
	}
}

func (p *planner) pruneSchedules() {
	var ids []uuid.UUID
	for member := range p.unlisted {
		if id, ok := strings.CutPrefix(string(member), scheduleKind+"/"); ok {
			ids = append(ids, uuid.MustParse(id))
		}
	}
	first := len(p.report.Changes)
	for batch := range slices.Chunk(ids, importBatch) {
		unlisted, err := p.tx.SchedulesAmong(p.ctx, p.tenant.ID, batch)
		if p.refused("prune", err) {
			return
		}
		for _, s := range unlisted {
			if p.refused("prune", mayChange(p.change.caller, s.Owner.ID, fmt.Sprintf("schedule %q", s.Name))) {
				return
			}
			p.seen[s.ID], p.edits[s.ID] = s.Revision, &plannedSchedule{}
			p.report.add(ImportDeletes, scheduleKind, s.Name)
		}
	}
	slices.SortFunc(p.report.Changes[first:], func(a, b *ImportChange) int { return strings.Compare(a.Name, b.Name) })
}

// planFollower revises a schedule that is not in the document, but runs something that the document changes.
func (p *planner) planFollower(follower *schedule.Schedule, edit sharedEdit) error {
	definition, err := p.service.followerOf(p.change, follower, edit)
	if err != nil {
		return err
	}
	p.countCopy(definition)
	_, err = p.planEdit(follower, definition, nil)
	return err
}
