package scheduling

import (
	"time"

	"qsched/service/input"
	"qsched/service/input/pasted"
	"qsched/service/recurrence"
	"qsched/service/schedule"
)

const (
	minIntervalMs      = 100
	maxIntervalSeconds = 100 * secondsPerYear
)

// typeOf returns the type that a draft names or implies, if any.
func typeOf(draft *TimingDraft, bad *schedule.FieldErrors) schedule.Type {
	var implied schedule.Type
	if draft.CronExpression != "" || bad.Has("cronExpression") {
		implied = schedule.Cron
	} else if draft.IntervalSeconds != nil || draft.IntervalMs != nil || bad.Has("intervalSeconds", "intervalMs") {
		implied = schedule.Interval
	}
	return input.Choice(bad, "scheduleType", draft.ScheduleType, implied, schedule.Types...)
}

// timing returns a timetable with no pattern if the draft is at fault. Its zone is always usable.
func (b *builder) timing(draft *TimingDraft) (schedule.Timing, schedule.Timetable) {
	bad := &b.bad
	zone := input.Zone(bad, "timezone", draft.Timezone)
	t := schedule.Timing{
		Type: typeOf(draft, bad), Zone: zone.String(),
		Start:         input.Time(bad, "startTime", draft.StartTime, zone),
		End:           input.EndTime(bad, "endTime", draft.EndTime, zone),
		Calendar:      b.calendar(draft.Calendar),
		MaxRuns:       input.Within(bad, "maxRuns", draft.MaxRuns, 0, 1, 1<<53),
		JitterSeconds: input.Within(bad, "jitterSeconds", draft.JitterSeconds, 0, 0, secondsPerDay),
	}
	switch t.Type {
	case "":
		bad.Addf("scheduleType", "it is required: ONCE, INTERVAL, CRON, DAILY, WEEKLY or MONTHLY")
	case schedule.Cron:
		b.cron(draft, &t, zone)
	case schedule.Interval:
		b.interval(draft, &t)
	default:
		if t.Start.IsZero() {
			bad.Addf("startTime", "%s needs it, as the date and time of the first run, such as 2031-03-01 09:00", t.Type)
		}
	}
	b.refuseOtherTypes(draft, t.Type)
	if !t.End.IsZero() && t.End.Before(t.Start) {
		bad.Addf("endTime", "it is before startTime; make it later")
	}
	if bad.Has("scheduleType", "timezone", "startTime", "endTime", "cronExpression", "cronDialect", "intervalSeconds", "intervalMs") {
		return t, schedule.Timetable{Zone: zone}
	}
	table, err := t.Timetable()
	if err != nil {
		bad.Addf("scheduleType", "%v", err)
		table.Zone = zone
	}
	return t, table
}

func (b *builder) refuseOtherTypes(draft *TimingDraft, own schedule.Type) {
	for _, field := range []struct {
		name  string
		given bool
		of    schedule.Type
	}{
		{"cronExpression", draft.CronExpression != "", schedule.Cron},
		{"cronDialect", draft.CronDialect != "", schedule.Cron},
		{"intervalSeconds", draft.IntervalSeconds != nil, schedule.Interval},
		{"intervalMs", draft.IntervalMs != nil, schedule.Interval},
	} {
		if field.given && own != "" && own != field.of {
			b.bad.Addf(field.name, "it belongs to scheduleType %s, not %s; remove it, or change the type", field.of, own)
		}
	}
}

func (b *builder) cron(draft *TimingDraft, t *schedule.Timing, zone *time.Location) {
	t.Cron = pasted.Value(draft.CronExpression)
	dialect := input.Choice(&b.bad, "cronDialect", draft.CronDialect, "", recurrence.Dialects...)
	b.derive("cronDialect", dialect == "", t.Cron == b.old.Timing.Cron && dialect == b.old.Timing.Dialect)
	if t.Cron == "" {
		b.bad.Addf("cronExpression", `CRON needs it, such as "0 6 * * *" for 06:00 every day`)
	} else if cron, err := recurrence.ParseCron(t.Cron, dialect, zone); err != nil {
		b.bad.Addf("cronExpression", "%v", err)
	} else {
		t.Dialect = cron.Dialect()
	}
}

func (b *builder) interval(draft *TimingDraft, t *schedule.Timing) {
	t.IntervalSeconds = input.Within(&b.bad, "intervalSeconds", draft.IntervalSeconds, 0, 1, maxIntervalSeconds)
	t.IntervalMs = input.Within(&b.bad, "intervalMs", draft.IntervalMs, 0, minIntervalMs, 1000*maxIntervalSeconds)
	switch old := b.old.Timing; {
	case draft.IntervalSeconds != nil && draft.IntervalMs != nil:
		b.bad.Addf("intervalMs", "give it or intervalSeconds, not both")
	case t.Interval() == 0 && !b.bad.Has("intervalMs"):
		b.bad.Addf("intervalSeconds", "INTERVAL needs it, or intervalMs")
	case !t.Start.IsZero():
	case t.Interval() == old.Interval() && !old.Anchor.IsZero():
		t.Anchor = old.Anchor
	default:
		t.Anchor = b.now.Add(t.Interval())
	}
}

func (b *builder) calendar(name string) string {
	if name = input.Line(&b.bad, "calendar", name, maxName); name == "" || b.bad.Has("calendar") {
		return ""
	}
	calendar, err := b.calendarNamed(b.ctx, b.tenant.ID, name)
	if b.found(err, "calendar", "") {
		b.holidays = calendar.Dates
	}
	return name
}

// checkFuture refuses a timing that will never run, unless it is the one that the schedule already has.
func (b *builder) checkFuture(t schedule.Timing, table schedule.Timetable) {
	old := b.old.Timing
	old.Calendar, old.MaxRuns, old.JitterSeconds = t.Calendar, t.MaxRuns, t.JitterSeconds
	if table.Pattern == nil || t == old {
		return
	}
	from := t.PlansFrom(b.now)
	if _, ok := table.Next(from); ok {
		return
	}
	unended := t
	unended.End = time.Time{}
	table, _ = unended.Timetable()
	switch next, ok := table.Next(from); {
	case ok:
		b.bad.Addf("endTime", "the next run would be at %s, which is after it; make it later", Time(next))
	case t.Type == schedule.Cron:
		b.bad.Addf("cronExpression", "it has no future date; check its year")
	default:
		b.bad.Addf("startTime", "%s is in the past; give a later time, or trigger the schedule to run it now", Time(t.Start))
	}
}
