package repository

import (
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"qsched/service/schedule"
)

// The separator is a control character, which no id or name may hold.
const lineSeparator, apartMark = "\x1f", "apart"

// line stores a line as one text, which both databases can skip along in an index.
func line[T any](name string, field func(*T) *schedule.Line) column[T] {
	return newColumn(name, field, codec[schedule.Line, pgtype.Text]{
		sqlType: "text",
		target: func(l *schedule.Line) any {
			return scanInto[string](func(encoded string) error { *l = decodeLine(encoded); return nil })
		},
		wire:       func(l *schedule.Line) pgtype.Text { return pgtype.Text{String: encodeLine(*l), Valid: true} },
		appendJSON: appendText,
	})
}

func encodeLine(l schedule.Line) string {
	encoded := string(l.Tenant) + lineSeparator + string(l.Source) + lineSeparator
	if l.Apart {
		return encoded + apartMark
	}
	return encoded
}

func decodeLine(encoded string) schedule.Line {
	tenant, rest, _ := strings.Cut(encoded, lineSeparator)
	source, mark, _ := strings.Cut(rest, lineSeparator)
	return schedule.Line{Tenant: schedule.TenantID(tenant), Source: schedule.SourceName(source), Apart: mark == apartMark}
}
