package scheduling

import (
	"math"
	"reflect"
	"strings"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
)

// sharedEdit is a change to something that schedules run, and that they follow.
type sharedEdit struct {
	// kind names the thing, and field is the one of its fields to blame.
	kind, field string
	// users picks the schedules that may run it, and follows says whether one takes the change.
	users   schedule.Filter
	follows func(schedule.Statement) bool
	// supply gives a builder the thing as it has become.
	supply func(*builder)
	// copiedBytes is how much of it each schedule stores.
	copiedBytes int
}

// maxCopiedBytes bounds one edit of a saved query, as each of its schedules stores a copy of the SQL and defaults.
const maxCopiedBytes = 64 << 20

// reviseFollowers gives each schedule that follows a change a new revision. If any would be left invalid, none is changed.
func (s *Service) reviseFollowers(c *change, edit sharedEdit) error {
	followers, err := c.lockFollowers(edit)
	if err != nil {
		return err
	}
	reading := *c
	reading.tx = remembering(c.tx)
	for _, follower := range followers {
		if !edit.follows(follower.Statement) { // it was edited before the lock
			continue
		}
		definition, err := s.followerOf(&reading, follower, edit)
		if err != nil {
			return err
		}
		c.Edit(follower, definition, c.caller.User.ID)
	}
	return nil
}

// followerOf returns what a change makes of a schedule that follows it.
func (s *Service) followerOf(c *change, follower *schedule.Schedule, edit sharedEdit) (*schedule.Definition, error) {
	if err := c.mayChangeThrough(follower, edit.kind); err != nil {
		return nil, err
	}
	b := s.builderFor(c)
	b.old = follower.Definition
	edit.supply(b)
	definition, err := b.rebuild()
	if schedule.CodeOf(err) == schedule.Invalid {
		return nil, schedule.FieldErrorf(schedule.Conflict, edit.field, "the schedule %q could no longer run (%v); edit it first", follower.Name, err)
	}
	return definition, err
}

func (c *change) lockFollowers(edit sharedEdit) ([]*schedule.Schedule, error) {
	users, err := c.tx.Schedules(c.ctx, c.caller.Tenant, edit.users, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	var ids []uuid.UUID
	for _, user := range users {
		if edit.follows(user.Statement) {
			ids = append(ids, user.ID)
		}
	}
	if len(ids)*edit.copiedBytes > maxCopiedBytes {
		return nil, schedule.FieldErrorf(schedule.TooLarge, edit.field,
			"%d schedules would each store its %d bytes, and the limit for one edit is %d MB; shorten it, perhaps with a view, or move some schedules to a copy",
			len(ids), edit.copiedBytes, maxCopiedBytes>>20)
	}
	return c.lockAll(ids)
}

// mayChangeThrough keeps anyone below admin from changing what runs under another's name, by way of something that it uses.
func (c *change) mayChangeThrough(user *schedule.Schedule, kind string) error {
	if mayChange(c.caller, user.Owner.ID, "schedule") != nil {
		return schedule.Errorf(schedule.Forbidden, "the schedule %q uses this %s and runs as %s, so only an admin can change it; or save a copy", user.Name, kind, user.Owner.ID)
	}
	return nil
}

// rebuild returns the old definition as it would be saved now.
func (b *builder) rebuild() (*schedule.Definition, error) {
	draft := draftOf(b.old)
	for _, name := range b.old.Derived {
		if index, known := draftFields[name]; known {
			reflect.ValueOf(&draft).Elem().FieldByIndex(index).SetZero()
		}
	}
	return b.definition(&draft, b.old.Owner)
}

// draftFields finds a draft's fields by their names in JSON.
var draftFields = func() map[string][]int {
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Draft]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields[name] = field.Index
	}
	return fields
}()

// holdShared share-locks the saved query or workflow that a schedule runs, and the one that its edit names.
// They come before the schedule, as they do when one of them is edited.
func (c *change) holdShared(id uuid.UUID, body []byte) error {
	present, err := c.tx.Schedule(c.ctx, c.caller.Tenant, id)
	if err != nil {
		return err
	}
	var edited Draft
	_ = input.Decode[ScheduleFacts](body, &edited, new(schedule.FieldErrors))
	for _, draft := range []Draft{draftOf(present.Definition), edited} {
		// What is wrong with the body, or with what it names, is reported when the edit is read.
		if err := c.holdNamed(&draft); err != nil && schedule.CodeOf(err) != schedule.NotFound {
			return err
		}
	}
	return nil
}

func (c *change) holdNamed(draft *Draft) (err error) {
	if query, invalid := uuid.Parse(strings.TrimSpace(draft.SavedQueryID)); invalid == nil {
		_, err = c.tx.SavedQuery(c.ctx, c.caller.Tenant, query)
	} else if draft.WorkflowName != "" {
		_, err = c.tx.Workflow(c.ctx, c.caller.Tenant, strings.TrimSpace(draft.WorkflowName), schedule.WorkflowChoice{})
	}
	return err
}
