package scheduling

import (
	"cmp"
	"context"
	"regexp"

	"qsched/service/input"
	"qsched/service/schedule"
)

// SourceDraft is a data source as people write it. It is read back with its secrets redacted.
type SourceDraft struct {
	Name           string `json:"name"`
	EngineType     string `json:"engineType"`
	URL            string `json:"url"`
	MaxConcurrency *int   `json:"maxConcurrency"`
}

// Stamps are the times of a thing's making and of its last change.
type Stamps struct {
	CreatedAt Time `json:"createdAt"`
	UpdatedAt Time `json:"updatedAt"`
}

// SourceView is a data source as callers see it.
type SourceView struct {
	SourceDraft
	Stamps
}

// Tag changes with every edit.
func (v SourceView) Tag() int { return tagOf(v.Stamps) }

func viewSource(s *schedule.Source) SourceView {
	return SourceView{
		SourceDraft{Name: string(s.Name), EngineType: string(s.Engine), URL: s.ShownURL, MaxConcurrency: &s.MaxConcurrency},
		Stamps{Time(s.CreatedAt), Time(s.UpdatedAt)},
	}
}

// pathName is a name that needs no escaping in a URL.
var pathName = regexp.MustCompile(`^[\pL\pN][\pL\pN._ -]*$`)

// readPathName reads the name of a thing that is known by it, and so cannot be renamed.
func readPathName(bad *schedule.FieldErrors, given, present string) string {
	name := requiredName(bad, cmp.Or(given, present))
	if present != "" && name != present {
		bad.Addf("name", "it cannot be changed, as schedules refer to it; add another, and move them")
	} else if !pathName.MatchString(name) {
		bad.Addf("name", "it must be letters, digits, spaces, dots, dashes and underscores, and start with a letter or digit")
	}
	return name
}

// CreateSource saves a data source, without contacting it.
func (s *Service) CreateSource(ctx context.Context, caller schedule.Caller, body []byte) (view SourceView, err error) {
	err = s.change(ctx, caller, schedule.Admin, func(c *change) error {
		source := &schedule.Source{SourceKey: schedule.SourceKey{Tenant: caller.Tenant}, CreatedAt: c.Now}
		if err := s.applySourceEdit(c, source, Edit{Body: body}); err != nil {
			return err
		}
		view = viewSource(source)
		return c.tx.AddSource(ctx, source)
	})
	return view, err
}

// EditSource replaces or patches a data source. Statements that are running finish on the old settings.
func (s *Service) EditSource(ctx context.Context, caller schedule.Caller, name string, edit Edit) (view SourceView, err error) {
	err = s.changeSource(ctx, caller, name, edit.Precondition, func(c *change, source *schedule.Source) error {
		if err := s.applySourceEdit(c, source, edit); err != nil {
			return err
		}
		view = viewSource(source)
		c.Signals[schedule.RunsReady] = true // it may allow more at once
		return c.tx.UpdateSource(ctx, source)
	})
	return view, err
}

func (s *Service) changeSource(ctx context.Context, caller schedule.Caller, name string, when Precondition, decide func(*change, *schedule.Source) error) error {
	return s.change(ctx, caller, schedule.Admin, func(c *change) error {
		if err := c.tx.HoldSource(ctx, caller.Tenant, schedule.SourceName(name)); err != nil {
			return err
		}
		source, err := s.within(c.tx).sourceNamed(ctx, caller.Tenant, name)
		if err != nil {
			return err
		}
		if err := when.checkTag(viewSource(source).Tag()); err != nil {
			return err
		}
		return decide(c, source)
	})
}

func (s *Service) applySourceEdit(c *change, source *schedule.Source, edit Edit) error {
	var bad schedule.FieldErrors
	draft, err := decodeEdit[Stamps](edit.Body, patchBase(edit, viewSource(source).SourceDraft), &bad)
	if err != nil {
		return err
	}
	source.Name = schedule.SourceName(readPathName(&bad, draft.Name, string(source.Name)))
	source.MaxConcurrency = input.Within(&bad, "maxConcurrency", draft.MaxConcurrency, 16, 1, 10_000)
	engine := input.Choice(&bad, "engineType", draft.EngineType, source.Engine, schedule.Trino, schedule.Postgres, schedule.MySQL)
	if engine == "" {
		bad.Addf("engineType", "it is required: TRINO, POSTGRES or MYSQL")
	} else if source.Engine != "" && engine != source.Engine {
		bad.Addf("engineType", "it cannot be changed, as schedules' SQL is written for it; add another data source")
	}
	source.Engine = engine
	source.UpdatedAt = c.stampAfter(source.UpdatedAt)
	if c.caller.Role >= schedule.Operator && patchesOnlyURL(edit) {
		source.Trusted = true
	}
	if s.setSourceURL(&bad, source, draft.URL, c.caller); !bad.Has("url", "engineType") {
		bad = append(bad, s.Executor.Check(source, schedule.Session{})...)
	}
	return bad.As(schedule.Invalid)
}

// Source returns one data source.
func (s *Service) Source(ctx context.Context, caller schedule.Caller, name string) (SourceView, error) {
	if err := caller.Require(schedule.Viewer); err != nil {
		return SourceView{}, err
	}
	source, err := s.sourceNamed(ctx, caller.Tenant, name)
	if err != nil {
		return SourceView{}, err
	}
	return viewSource(source), nil
}

// Sources lists the tenant's data sources by name.
func (s *Service) Sources(ctx context.Context, caller schedule.Caller, paging Paging) (Page[SourceView], error) {
	var bad schedule.FieldErrors
	size, after := paging.read(&bad)
	if err := mayList(caller, bad); err != nil {
		return Page[SourceView]{}, err
	}
	sources, err := s.Store.Sources(ctx, caller.Tenant, schedule.SourceName(after), size+1)
	return pageOf(sources, size, func(s *schedule.Source) string { return string(s.Name) }, viewSource), err
}

// DeleteSource removes a data source that no schedule or workflow uses.
func (s *Service) DeleteSource(ctx context.Context, caller schedule.Caller, name string, when Precondition) error {
	return s.changeSource(ctx, caller, name, when, func(c *change, source *schedule.Source) error {
		// Deleting comes first, as it waits for any workflow that is being saved with the source.
		if err := c.tx.DeleteSource(ctx, source.Tenant, source.Name); err != nil {
			return err
		}
		users, err := c.tx.WorkflowsUsing(ctx, source.SourceKey, 1)
		if err != nil || len(users) == 0 {
			return err
		}
		return schedule.Errorf(schedule.Conflict, "the workflow %q uses this data source, in its newest version or in one that a schedule runs; change or delete that first", users[0])
	})
}
