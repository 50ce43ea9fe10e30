//go:build cgo && (linux || darwin)

package duckdb

import (
	"fmt"
	"slices"
	"strings"

	"qsched/executor/duckdb/internal/wire"
	"qsched/service/schedule"
	"qsched/service/sqltext"
)

const codeInvalidStatement = "INVALID_STATEMENT"

// statement is a query in the form that a process takes.
type statement struct {
	request   wire.Request
	rendering sqltext.Rendering
}

func render(query schedule.Query) (statement, *schedule.Failure) {
	parsed, err := sqltext.Parse(sqltext.DuckDB, query.SQL)
	if err != nil {
		return statement{}, schedule.Failuref(schedule.Permanent, codeInvalidStatement, "%v", err)
	}
	// DuckDB would take a NUL for the end of the text, and run what comes before it.
	if strings.ContainsRune(query.SQL+query.Session.Schema, 0) {
		return statement{}, schedule.Failuref(schedule.Permanent, codeInvalidStatement, "the SQL or schema holds a NUL character")
	}
	request := wire.Request{Zone: query.Zone.String(), Schema: query.Session.Schema, Write: query.Access == schedule.Write}
	// A read-only transaction guards tables, but not files, and DuckDB calls WITH c AS (COPY …) a SELECT.
	if !request.Write && parsed.Writes() {
		return statement{}, schedule.Failuref(schedule.Permanent, schedule.CodeReadOnly,
			"this statement may change data, so it needs WRITE access")
	}
	names := parsed.Names()
	for _, name := range names {
		value, ok := query.Values[name]
		if !ok {
			return statement{}, schedule.Failuref(schedule.Permanent, codeInvalidStatement, "{{%s}} has no value", name)
		}
		request.Arguments = append(request.Arguments, value)
	}
	rendering := parsed.Rendering(func(name string) string {
		return marker(slices.Index(names, name)+1, query.Values[name])
	})
	request.SQL = rendering.Text
	return statement{request, rendering}, nil
}

// marker is a parameter that is bound as text and cast to its type, which types a NULL too.
// The parentheses let it stand where DuckDB takes no bare cast: INTERVAL {{n}} DAY, COPY … TO {{path}}.
func marker(number int, value schedule.Value) string {
	if value.Type == schedule.StringValue && !value.Null {
		return fmt.Sprintf("($%d)", number) // uncast, it compares with a date as a literal would
	}
	return fmt.Sprintf("($%d::%s)", number, sqlType(value))
}

var sqlTypes = map[schedule.ValueType]string{
	schedule.StringValue:    "VARCHAR",
	schedule.IntegerValue:   "BIGINT",
	schedule.DoubleValue:    "DOUBLE",
	schedule.BooleanValue:   "BOOLEAN",
	schedule.DateValue:      "DATE",
	schedule.TimestampValue: "TIMESTAMPTZ",
}

func sqlType(value schedule.Value) string {
	if value.Type != schedule.DecimalValue {
		return sqlTypes[value.Type]
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(value.Text, "+-0"), ".")
	return fmt.Sprintf("DECIMAL(%d,%d)", max(1, len(whole)+len(fraction)), len(fraction))
}

// failure places a process's error in the author's SQL.
func (s statement) failure(cause *wire.Error) *schedule.Failure {
	failure := &schedule.Failure{Kind: cause.Kind, Code: cause.Code, Message: cause.Message}
	if at := cause.Offset; at != nil && *at >= 0 && *at <= len(s.request.SQL) {
		position := s.rendering.AtByte(*at)
		failure.Line, failure.Column = position.Line, position.Column
	}
	return failure
}
