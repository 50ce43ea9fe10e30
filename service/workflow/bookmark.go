package workflow

import (
	"context"
	"errors"
	"strings"

	"github.com/google/uuid"

	"qsched/service/schedule"
)

// A run that waits leaves a bookmark, so that it wakes without reading or walking the finished passes of its loops.
// The first commit after that clears it. So a run that crashed or failed has none, and reads everything.

// readJournal reads only what the bookmark lists, if there is one.
func (in *Interpreter) readJournal(ctx context.Context, execution uuid.UUID, definition *Definition, host schedule.StepHost) (*journal, error) {
	bookmark, err := in.findBookmark(ctx, execution, definition)
	if err != nil {
		return nil, err
	}
	if bookmark == nil {
		records, err := in.Store.Steps(ctx, execution)
		return newJournal(host, records), err
	}
	records, err := in.Store.StepsByKey(ctx, execution, bookmark.Keys...)
	if err != nil {
		return nil, err
	}
	j := newJournal(host, records)
	j.fromBookmark, j.unread = true, bookmark.Rest
	j.readAll = func() ([]schedule.Step, error) {
		records, err := in.Store.Steps(context.WithoutCancel(ctx), execution)
		if err != nil {
			in.Logger.Warn("a loop's earlier passes could not be read", "execution", execution, "error", err)
			return nil, errUnread
		}
		return records, nil
	}
	steps := definition.ByName()
	for _, record := range records {
		if name, _ := SplitKey(record.Key); steps[name] != nil && isOver(record) {
			j.publish(steps[name], place(record.Key[len(name):]))
		}
	}
	j.note(schedule.Step{Key: schedule.BookmarkKey})
	return j, nil
}

func (in *Interpreter) findBookmark(ctx context.Context, execution uuid.UUID, definition *Definition) (*schedule.Bookmark, error) {
	if !definition.has(func(step *Step) bool { return step.Repeat != nil }) {
		return nil, nil
	}
	found, err := in.Store.StepsByKey(ctx, execution, schedule.BookmarkKey)
	if len(found) == 0 {
		return nil, err
	}
	return found[0].Bookmark, err
}

func (j *journal) leaveBookmark() {
	if bookmark := j.bookmark(); bookmark.Rest.Records > 0 {
		j.note(schedule.Step{Key: schedule.BookmarkKey, Bookmark: &bookmark})
	}
}

// bookmark lists all but the finished steps of loops that have a later output.
func (j *journal) bookmark() schedule.Bookmark {
	j.mu.Lock()
	defer j.mu.Unlock()
	bookmark := schedule.Bookmark{Rest: j.unread}
	for key, record := range j.records {
		name, _, inLoop := strings.Cut(key, passMark)
		switch latest, walked := j.latest[name]; {
		case !inLoop || !isOver(record) || walked && latest.key() == key:
			bookmark.Keys = append(bookmark.Keys, key)
		case !walked: // a retry inherited the loop, and has yet to come to it
			return schedule.Bookmark{}
		default:
			bookmark.Rest.Records++
			bookmark.Rest.Bytes += len(record.Output)
		}
	}
	return bookmark
}

var errUnread = errors.New("a loop's earlier passes could not be read")

// recall reads what the bookmark left out, for an expression that wants it. The lock must be held.
func (j *journal) recall() error {
	if j.unread.Records == 0 {
		return nil
	}
	records, err := j.readAll()
	if err != nil {
		return err
	}
	for _, record := range records {
		if _, known := j.records[record.Key]; !known {
			j.keep(record)
		}
	}
	j.unread = schedule.StepTally{}
	return nil
}
