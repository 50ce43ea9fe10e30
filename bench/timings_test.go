package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// timingTable is a table of how long things took, in milliseconds. Rows and columns come in the order of their first use.
type timingTable struct {
	title         string
	rows, columns []string
	cells         map[[2]string]string
}

var (
	tenantTimings  = timingTable{title: "In a large tenant"}
	featureTimings = timingTable{title: "Milliseconds, at the usual size / at ten times that"}
)

func (t *timingTable) add(row, column string, milliseconds float64) {
	t.set(row, column, figure(milliseconds)+" ms")
}

func (t *timingTable) set(row, column, text string) {
	if t.cells == nil {
		t.cells = map[[2]string]string{}
	}
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	t.cells[[2]string{row, column}] = text
}

func (t *timingTable) print() {
	if len(t.rows) == 0 {
		return
	}
	fmt.Printf("\n| %s | %s |\n|---|%s\n", t.title, strings.Join(t.columns, " | "), strings.Repeat("--:|", len(t.columns)))
	for _, row := range t.rows {
		fmt.Printf("| %s |", row)
		for _, column := range t.columns {
			fmt.Printf(" %s |", cmp.Or(t.cells[[2]string{row, column}], "–"))
		}
		fmt.Println()
	}
}

// inRounds measures something once for each round.
func inRounds[T any](measure func() T) []T {
	rounds := make([]T, *roundCount)
	for i := range rounds {
		rounds[i] = measure()
	}
	return rounds
}

func timeOnce(b *testing.B, do func() error) float64 {
	b.Helper()
	began := time.Now()
	check(b, do())
	return milliseconds(time.Since(began))
}

// timeRounds returns the median, in milliseconds.
func timeRounds(b *testing.B, do func() error) float64 {
	b.Helper()
	return median(inRounds(func() float64 { return timeOnce(b, do) }))
}
