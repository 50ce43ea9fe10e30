package scheduling

import (
	"cmp"
	"context"
	"io"
	"iter"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/manifest"
	"qsched/service/recurrence"
	"qsched/service/schedule"
)

// Export writes all that a tenant has defined, in order of name and a page at a time.
// It leaves out defaults, secrets, and whatever else would differ on another instance.
func (s *Service) Export(ctx context.Context, caller schedule.Caller, format manifest.Format, to io.Writer) error {
	if err := caller.Require(schedule.Viewer); err != nil {
		return err
	}
	w := &manifest.Writer{To: to, Format: format}
	e, shared := s.newExporter(ctx, caller.Tenant), newShelves()
	for found, err := range everySchedule(ctx, s.Store, caller.Tenant, schedule.Filter{}) {
		if err != nil {
			return err
		}
		if isOnDemand(found) { // a start makes it again anywhere
			continue
		}
		file, err := e.portable(found, caller.User.ID)
		if err := cmp.Or(err, shared.versions.include(ctx, s.Store, found)); err != nil {
			return err
		}
		if err := w.Add(manifest.Schedules, schedule.JSON(file)); err != nil {
			return err
		}
	}
	for _, kind := range shared.all() {
		if err := kind.export(ctx, s.Store, caller.Tenant, w); err != nil {
			return err
		}
	}
	return w.Close()
}

// every yields all of a list, a page at a time.
func every[T any](size int, page func(after string) ([]*T, error), nameOf func(*T) string) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for after := ""; ; {
			items, err := page(after)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range items {
				if after = nameOf(item); !yield(item, nil) {
					return
				}
			}
			if len(items) < size {
				return
			}
		}
	}
}

type schedules = iter.Seq2[*schedule.Schedule, error]

func everySchedule(ctx context.Context, store schedule.Store, tenant schedule.TenantID, filter schedule.Filter) schedules {
	const size = 500
	return every(size, func(after string) ([]*schedule.Schedule, error) {
		filter.AfterName = after
		page, err := store.Schedules(ctx, tenant, filter, size)
		if i := slices.IndexFunc(page, func(s *schedule.Schedule) bool { return s.Defect != "" }); i >= 0 {
			err = schedule.Errorf(schedule.Conflict, "the schedule %s cannot be read, as %s; replace or delete it", page[i].ID, page[i].Defect)
		}
		return page, err
	}, func(s *schedule.Schedule) string { return s.Name })
}

// scheduleFile is a schedule as a file has it, where a saved query goes by its name.
type scheduleFile struct {
	// Name hides the draft's, so as to come first.
	Name       string `json:"name"`
	SavedQuery string `json:"savedQuery,omitempty"`
	Draft
}

// exporter spells schedules as files have them.
type exporter struct {
	builder func() *builder
	// blank is what the builder makes of a draft that says nothing.
	blank      schedule.Definition
	queryNames map[uuid.UUID]string
}

func (s *Service) newExporter(ctx context.Context, tenant schedule.TenantID) *exporter {
	e := &exporter{queryNames: map[uuid.UUID]string{}}
	e.builder = func() *builder { return s.newBuilder(ctx, schedule.Tenant{ID: tenant}, time.Time{}) }
	blank, _ := e.builder().definition(&Draft{}, schedule.User{}) // it is refused, but has every default
	e.blank = *blank
	return e
}

// hiddenWebhook stands for all after the host in a webhook's URL. Unlike the mark that the API shows, it is the same on every instance.
const hiddenWebhook = "/redacted"

// portable is file with nothing that is particular to this instance, or that goes without saying for the one who exports it.
func (e *exporter) portable(s *schedule.Schedule, exporting schedule.UserID) (scheduleFile, error) {
	// What has stopped here must not start elsewhere.
	file, err := e.file(s.Definition, !goesOn(s))
	if s.Owner.ID == exporting {
		file.Owner = ""
	}
	for i, webhook := range file.Webhooks {
		file.Webhooks[i].URL = originOf(webhook.URL) + hiddenWebhook
	}
	return file, err
}

func originOf(shownURL string) string {
	return shownURL[:max(0, strings.LastIndex(shownURL, redactedPath))]
}

func (e *exporter) file(d *schedule.Definition, paused bool) (scheduleFile, error) {
	file := scheduleFile{Name: d.Name, Draft: draftOf(d)}
	e.omitDefaults(&file.Draft, d)
	file.Paused = optional(paused)
	if zone, err := recurrence.LoadZone(d.Timing.Zone); err == nil {
		file.StartTime, file.EndTime = wallClock(d.Timing.Start, zone, input.Time), wallClock(d.Timing.End, zone, input.EndTime)
	}
	id := d.Statement.SavedQuery
	if id != uuid.Nil && e.queryNames[id] == "" {
		b := e.builder()
		query, err := b.Store.SavedQuery(b.ctx, b.tenant.ID, id)
		if err != nil {
			return file, err
		}
		e.queryNames[id] = query.Name
	}
	file.SavedQueryID, file.SavedQuery = "", e.queryNames[id]
	return file, nil
}

// omitDefaults asks the builder what each field would be, were it left out. The engine stays, as each instance has its own default.
func (e *exporter) omitDefaults(draft *Draft, d *schedule.Definition) {
	b, blank := e.builder(), e.blank
	blank.Policy = b.policy(&Draft{}, d.Statement)
	blank.Notify.OnSuccess = b.notify(&Draft{AttachResult: draft.AttachResult, Alert: draft.Alert}, d.Results).OnSuccess
	blank.Timing.Type = typeOf(&TimingDraft{CronExpression: draft.CronExpression, IntervalSeconds: draft.IntervalSeconds, IntervalMs: draft.IntervalMs}, &b.bad)
	if cron, err := recurrence.ParseCron(d.Timing.Cron, "", time.UTC); err == nil {
		blank.Timing.Dialect = cron.Dialect()
	}
	blank.Statement = schedule.Statement{}
	if slices.Contains(d.Derived, "access") {
		blank.Statement.Access = d.Statement.Access
	}
	if d.Statement.DataSource != "" {
		blank.Statement.Engine = d.Statement.Engine
	}
	defaults := draftOf(&blank)
	omitEqual(reflect.ValueOf(draft).Elem(), reflect.ValueOf(&defaults).Elem())
	if alert := draft.Alert; alert != nil && alert.RepeatAfterSeconds != nil &&
		*alert.RepeatAfterSeconds == b.alert(&AlertDraft{When: alert.When}).RepeatAfterSeconds {
		alert.RepeatAfterSeconds = nil
	}
}

func omitEqual(given, defaults reflect.Value) {
	for i := range given.NumField() {
		if field := given.Field(i); field.Kind() == reflect.Struct {
			omitEqual(field, defaults.Field(i))
		} else if !field.IsZero() && reflect.DeepEqual(field.Interface(), defaults.Field(i).Interface()) {
			field.SetZero()
		}
	}
}

// wallClock spells a time in the schedule's zone, as briefly as will read back the same. One in a repeated hour stays in UTC.
func wallClock(t time.Time, zone *time.Location, read func(*schedule.FieldErrors, string, string, *time.Location) time.Time) string {
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime} {
		if text := t.In(zone).Format(layout); !t.IsZero() && read(new(schedule.FieldErrors), "", text, zone).Equal(t) {
			return text
		}
	}
	return Time(t).String()
}
