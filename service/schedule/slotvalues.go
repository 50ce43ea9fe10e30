package schedule

import (
	"slices"
	"strconv"
	"time"
)

// BuiltInNames lists the {{names}} that every schedule has. The first few tell one slot from another.
var BuiltInNames = append(slices.Clone(slotNames), "executed_time", "tick", "execution_id")

var slotNames = []string{"scheduled_time", "scheduled_date", "previous_scheduled_time", "last_success_time"}

// UsesSlot reports whether the statement computes something different for each slot.
func (s Statement) UsesSlot() bool {
	return slices.ContainsFunc(s.Names, func(name string) bool { return slices.Contains(slotNames, name) })
}

// Query returns what an attempt that starts now sends. Only executed_time differs between attempts.
func (r *Run) Query(now time.Time) (Query, error) {
	table, err := r.Definition.Timetable()
	if err != nil {
		return Query{}, err
	}
	statement := &r.Definition.Statement
	query := Query{
		Tenant: r.Tenant, Execution: r.ID, RunAs: r.Definition.Owner, Zone: table.Zone,
		SQL: statement.SQL, Session: statement.Session, Access: statement.Access,
	}
	if len(statement.Names) > 0 {
		query.Values = make(map[string]Value, len(statement.Names))
	}
	for _, name := range statement.Names {
		query.Values[name] = r.value(name, table, now)
	}
	return query, nil
}

func (r *Run) value(name string, table Timetable, now time.Time) Value {
	switch name {
	case "scheduled_time":
		return TimestampOf(r.ScheduledAt)
	case "scheduled_date":
		return Value{Type: DateValue, Text: r.ScheduledAt.In(table.Zone).Format(time.DateOnly)}
	case "previous_scheduled_time":
		previous, _ := table.Previous(r.ScheduledAt)
		return TimestampOf(previous)
	case "last_success_time":
		return TimestampOf(r.LastSuccess)
	case "executed_time":
		return TimestampOf(now)
	case "tick":
		return Value{Type: IntegerValue, Text: strconv.FormatInt(r.Tick, 10)}
	case "execution_id":
		return Value{Type: StringValue, Text: r.ID.String()}
	default:
		if value, ok := r.Definition.Statement.Parameters[name]; ok {
			return value
		}
		return r.Definition.Statement.Defaults[name]
	}
}

// TimestampOf returns an instant as a value. The zero time is NULL.
func TimestampOf(t time.Time) Value {
	if t.IsZero() {
		return Value{Type: TimestampValue, Null: true}
	}
	return Value{Type: TimestampValue, Text: t.UTC().Format(time.RFC3339Nano)}
}
