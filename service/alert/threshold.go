package alert

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"qsched/service/schedule"
)

const (
	maxShownRunes    = 100
	maxListedColumns = 40
)

// threshold counts the rows in which one column compares true with a value.
type threshold struct {
	alert schedule.Alert
	// path finds the column in a row.
	path    string
	compare comparer

	rows, matches int64
	example       string
}

func (t *threshold) Columns(columns []schedule.Column) *schedule.Failure {
	index, failure := findColumn(columns, t.alert.Column)
	if failure != nil {
		return failure
	}
	compare, err := newComparer(t.alert, columns[index].Type)
	if err != nil {
		return schedule.Failuref(schedule.Permanent, CodeValue, "the alert's value for the column %q cannot be used: %v", shorten(t.alert.Column), err)
	}
	t.path, t.compare = strconv.Itoa(index), compare
	return nil
}

func (t *threshold) Row(row []byte) *schedule.Failure {
	t.rows++
	cell := gjson.GetBytes(row, t.path)
	text := cell.Raw
	switch cell.Type {
	case gjson.Null:
		return nil
	case gjson.String:
		text = cell.Str
	}
	order, ok := t.compare(text)
	if !ok {
		return schedule.Failuref(schedule.Permanent, CodeValue,
			"the alert compares the column %q with the number %s, but row %d holds %q; cast the column to a number, or give the alert's value as text",
			shorten(t.alert.Column), shorten(t.alert.Value), t.rows, shorten(text))
	}
	if order.meets(t.alert.Operator) {
		if t.matches++; t.matches == 1 {
			t.example = shorten(text)
		}
	}
	return nil
}

func (t *threshold) finding(int64) schedule.Finding {
	return schedule.Finding{Holds: t.matches > 0, Matches: t.matches, Example: t.example}
}

// findColumn prefers the exact name to one in another letter case.
func findColumn(columns []schedule.Column, name string) (int, *schedule.Failure) {
	var found, folded []int
	for i, column := range columns {
		if column.Name == name {
			found = append(found, i)
		} else if strings.EqualFold(column.Name, name) {
			folded = append(folded, i)
		}
	}
	if found == nil {
		found = folded
	}
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		return 0, schedule.Failuref(schedule.Permanent, CodeColumn,
			"the alert's column %q is not in the result; use one of %s", shorten(name), listColumns(columns))
	default:
		return 0, schedule.Failuref(schedule.Permanent, CodeColumn,
			"the alert's column %q matches %d of the result's columns, %s; use AS to give it a name of its own", shorten(name), len(found), listColumns(columns))
	}
}

func listColumns(columns []schedule.Column) string {
	var names []string
	for _, column := range columns[:min(len(columns), maxListedColumns)] {
		names = append(names, strconv.Quote(shorten(column.Name)))
	}
	list := strings.Join(names, ", ")
	if more := len(columns) - len(names); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}

// shorten makes a value fit to store and to show in a message.
func shorten(text string) string {
	short := fmt.Sprintf("%.*s", maxShownRunes, text)
	if len(short) < len(text) {
		short += "…"
	}
	return schedule.Legible(short)
}
