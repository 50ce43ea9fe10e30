package trino

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	client "github.com/trinodb/trino-go-client/trino"

	"qsched/service/schedule"
	"qsched/service/sqltext"
)

// executePrefix starts a statement that has parameters. The client's own binding is not used: it
// has no way to type a NULL, a DECIMAL or a BIGINT, or to give a TIMESTAMP its zone's name.
// With these two line breaks, Trino shifts the lines of the errors inside and never their columns.
const executePrefix = "EXECUTE IMMEDIATE\n'\n"

// maxStatementBytes is well over what Trino takes by default. It bounds the cost of repeating a long value.
const maxStatementBytes = 16 << 20

// statement is the text to send, with the way back to the author's SQL.
type statement struct {
	text      string
	rendering sqltext.Rendering
	wrapped   bool
}

var sqlTypes = map[schedule.ValueType]string{
	schedule.StringValue:    "VARCHAR",
	schedule.IntegerValue:   "BIGINT",
	schedule.DecimalValue:   "DECIMAL",
	schedule.DoubleValue:    "DOUBLE",
	schedule.BooleanValue:   "BOOLEAN",
	schedule.DateValue:      "DATE",
	schedule.TimestampValue: "TIMESTAMP(6) WITH TIME ZONE",
}

func bind(query schedule.Query) (statement, *schedule.Failure) {
	parsed, err := sqltext.Parse(sqltext.Trino, query.SQL)
	if err != nil {
		return statement{}, schedule.Failuref(schedule.Permanent, codeSyntax, "%v", err)
	}
	var names []string
	rendering := parsed.Rendering(func(name string) string {
		names = append(names, name)
		return "?"
	})
	if len(names) == 0 {
		return statement{text: rendering.Text, rendering: rendering}, nil
	}

	var text strings.Builder
	text.WriteString(executePrefix + escape(rendering.Text) + "'\nUSING ")
	for i, name := range names {
		argument, err := literal(query.Values[name], zoneOf(query))
		if err != nil {
			return statement{}, schedule.Failuref(schedule.Permanent, codeBadParameter, "{{%s}} %v", name, err)
		}
		if i > 0 {
			text.WriteString(", ")
		}
		if text.WriteString(argument); text.Len() > maxStatementBytes {
			return statement{}, schedule.Failuref(schedule.Permanent, codeTextTooLarge,
				"with a value for each use of a {{name}}, the statement is over %d MiB; name a long value once, in a WITH clause", maxStatementBytes>>20)
		}
	}
	return statement{text: text.String(), rendering: rendering, wrapped: true}, nil
}

var stagedStatement = regexp.MustCompile(`^(?is)(?:\s|--[^\n]*\n|/\*(?:[^*]|\*+[^*/])*\*+/)*` +
	`(?:insert|update|delete|merge|select|with|values|\(|create\s+(?:or\s+replace\s+)?table\b.*\bas[\s(]+(?:select|with|values)\b)`)

// staged reports whether Trino is sure to run the statement as a plan of stages. It runs
// DDL and procedures in one step, which a cancel does not interrupt and no page shows.
func (s statement) staged() bool { return stagedStatement.MatchString(s.rendering.Text) }

func zoneOf(query schedule.Query) string { return cmp.Or(query.Zone, time.UTC).String() }

// literal writes every type's text inside quotes, so no value can be read as SQL.
func literal(value schedule.Value, zone string) (string, error) {
	sqlType, known := sqlTypes[value.Type]
	switch {
	case !known:
		return "", errors.New("has no value")
	case value.Null:
		return "CAST(NULL AS " + sqlType + ")", nil
	case value.Type != schedule.TimestampValue:
		return sqlType + " '" + escape(value.Text) + "'", nil
	}
	instant, err := time.Parse(time.RFC3339Nano, value.Text)
	if err != nil {
		return "", errors.New("is not an RFC 3339 timestamp")
	}
	// By way of UTC, as a wall-clock time is ambiguous in the hour when clocks go back.
	return fmt.Sprintf("TIMESTAMP '%s UTC' AT TIME ZONE '%s'", instant.UTC().Format("2006-01-02 15:04:05.000000"), escape(zone)), nil
}

func escape(text string) string { return strings.ReplaceAll(text, "'", "''") }

// locate moves a failure's position, and the one that starts its message, to the author's SQL.
func (s statement) locate(failure *schedule.Failure, at client.ErrorLocation) {
	line, column := at.LineNumber, at.ColumnNumber
	message, prefixed := strings.CutPrefix(failure.Message, fmt.Sprintf("line %d:%d: ", line, column))
	failure.Message = message
	if s.wrapped {
		line -= strings.Count(executePrefix, "\n")
	}
	if line < 1 || column < 1 || line > 1+strings.Count(s.rendering.Text, "\n") {
		return // nowhere, or in the text that carries the parameters
	}
	position := s.rendering.AtLine(line, column)
	failure.Line, failure.Column = position.Line, position.Column
	if prefixed {
		failure.Message = fmt.Sprintf("line %d:%d: %s", position.Line, position.Column, message)
	}
}
