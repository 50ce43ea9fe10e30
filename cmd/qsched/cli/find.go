package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func schedulePath(id uuid.UUID) string  { return "/schedules/" + id.String() }
func executionPath(id uuid.UUID) string { return "/executions/" + id.String() }
func backfillPath(id uuid.UUID) string  { return "/backfills/" + id.String() }

// withID returns nil, and no error, if the text is not the id of a thing of that kind.
func withID[View any](s *session, path func(uuid.UUID) string, text string) (*View, error) {
	id, notID := uuid.Parse(strings.TrimSpace(text))
	if notID == nil {
		if view, err := fetch[*View](s, get(path(id))); schedule.CodeOf(err) != schedule.NotFound {
			return view, err
		}
	}
	return nil, nil
}

// schedule finds one by its id, or by its name in any letter case.
func (s *session) schedule(nameOrID string) (*scheduling.ScheduleView, error) {
	name := strings.TrimSpace(nameOrID)
	if name == "" {
		return nil, errors.New("the schedule's name is blank")
	}
	if found, err := withID[scheduling.ScheduleView](s, schedulePath, name); found != nil || err != nil {
		return found, err
	}
	found, _, err := fetchList[*scheduling.ScheduleView](s, request{path: "/schedules", query: map[string]string{"name": name}}, 1)
	if len(found) == 1 {
		return found[0], nil
	}
	if err != nil && schedule.CodeOf(err) != schedule.Invalid {
		return nil, err
	}
	if uuid.Validate(name) == nil {
		return nil, fmt.Errorf("nothing that this command takes has the id %s", name)
	}
	return nil, s.noSuch("schedule", "/schedules", name, "qsched list")
}

// schedules finds them all before any is changed, so that one slip changes nothing.
func (s *session) schedules(namesOrIDs []string) (found []*scheduling.ScheduleView, err error) {
	seen := map[uuid.UUID]bool{}
	// In stretches, so that a slip or an outage is told of without asking after every name.
	for names := range slices.Chunk(namesOrIDs, 4*callsAtOnce) {
		some, errs := fetchEach(names, s.schedule)
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
		for _, one := range some {
			if !seen[one.ID] {
				found, seen[one.ID] = append(found, one), true
			}
		}
	}
	return found, nil
}

// named finds, in any letter case, an item of a short list that can be searched only by text.
func named[View any](s *session, noun, path, name, listCommand string, nameOf func(View) string) (none View, err error) {
	if name = strings.TrimSpace(name); name == "" {
		return none, fmt.Errorf("the %s's name is blank", noun)
	}
	items, _, err := fetchList[View](s, request{path: path, query: map[string]string{"q": name}}, int(noLimit))
	if err != nil {
		return none, err
	}
	for _, item := range items {
		if strings.EqualFold(nameOf(item), name) {
			return item, nil
		}
	}
	return none, s.noSuch(noun, path, name, listCommand)
}

// noSuch looks for a near miss. One slip leaves one end of a name whole, so it need not read every name.
func (s *session) noSuch(noun, path, name, listCommand string) error {
	letters := []rune(input.Excerpt(name))
	var known []string
	for _, part := range []string{string(letters[:(len(letters)-1)/2]), string(letters[len(letters)/2+1:]), ""} {
		known = append(known, s.names(path, part)...)
	}
	return fmt.Errorf("there is no %s named %q%s", noun, string(letters), cmp.Or(input.DidYouMean(name, known), "; `"+listCommand+"` lists them"))
}

// names returns those of the first items of a list that mention some text. It is for suggestions, so a failure gives none.
func (s *session) names(path, text string) []string {
	items, _, _ := fetchList[struct{ Name string }](s, request{path: path, query: map[string]string{"q": text}}, 300)
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.Name
	}
	return names
}

// completeNames completes the names in a list.
func (a *app) completeNames(path string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		s, err := a.open(command)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(s.ctx, 2*time.Second)
		defer cancel()
		s.ctx = ctx
		for _, name := range s.names(path, typed) {
			if strings.HasPrefix(strings.ToLower(name), strings.ToLower(typed)) {
				names = append(names, harmless(name))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// onSchedules is calling for a command whose arguments are schedules' names.
func (a *app) onSchedules(command *cobra.Command, run func(s *session, args []string) error) *cobra.Command {
	command.ValidArgsFunction = a.completeNames("/schedules")
	return a.calling(command, run)
}

// subject is what an argument stands for. Exactly one field is set.
type subject struct {
	schedule  *scheduling.ScheduleView
	execution *scheduling.ExecutionView
	backfill  *scheduling.BackfillView
}

func (s *session) subject(nameOrID string) (found subject, err error) {
	if found.execution, err = withID[scheduling.ExecutionView](s, executionPath, nameOrID); found.execution != nil || err != nil {
		return found, err
	}
	if found.backfill, err = withID[scheduling.BackfillView](s, backfillPath, nameOrID); found.backfill != nil || err != nil {
		return found, err
	}
	found.schedule, err = s.schedule(nameOrID)
	return found, err
}
