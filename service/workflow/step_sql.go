package workflow

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"qsched/service/schedule"
	"qsched/service/sqltext"
)

const (
	// busyPause is about how long a step stands back from a source that is full.
	busyPause = time.Second
	// identifyAfter spares a quick statement the commit that records its id on the engine.
	identifyAfter = 25 * time.Millisecond
)

func (t *task) sql(ctx context.Context) (string, *schedule.Failure) {
	for {
		output, failure := t.work(ctx, t.statement)
		if failure == nil || failure.Code != schedule.CodeSourceBusy {
			t.record.Until = time.Time{}
			return output, failure
		}
		t.record.Until = schedule.Now().Add(busyPause/2 + rand.N(busyPause)) //nolint:gosec // it only spreads the load
		if failure := t.pause(ctx); failure != nil {
			return "", failure
		}
	}
}

func (t *task) statement(ctx context.Context) (string, *schedule.Failure) {
	query, err := t.fill()
	if err != nil {
		return "", expressionFailure("sql", err)
	}
	// A write is marked at the last moment, so that a crash while it waits for a connection leaves no doubt.
	t.record.Source, t.record.EngineQueryID = t.Source(), ""
	if t.repeatable() {
		t.mark(schedule.StepRunning)
	}
	if failure := t.flush(); failure != nil {
		return "", failure
	}
	rows := &rowCollector{task: t}
	yield, failure := t.host.Query(ctx, t.Source(), query, rows, t.Result)
	if rows.close(); failure != nil {
		return "", failure
	}
	var output object
	output.add("rowCount", strconv.FormatInt(yield.Rows, 10))
	if !t.Result || len(rows.first) <= maxValueBytes/2 { // a result may be of any size
		output.add("row", cmp.Or(rows.first, null))
	}
	if t.Result {
		t.record.Yield = &yield
	} else {
		output.add("rows", "["+rows.all.String()+"]")
	}
	return output.String(), nil
}

func (t *task) fill() (schedule.Query, error) {
	query := t.query
	query.SQL, query.Session, query.Access, query.Values = t.SQL, t.session(), schedule.Access(t.Access), map[string]schedule.Value{}
	parsed, err := sqltext.Parse(sqltext.Dialect(t.EngineType), t.SQL)
	if err != nil {
		return query, err
	}
	uses, size := map[string]int{}, 0
	parsed.Render(func(name string) string { uses[name]++; return "" })
	for _, name := range parsed.Names() {
		v, err := t.values.value("{{" + name + "}}")
		if err != nil {
			return query, err
		}
		if query.Values[name], err = v.argument(); err != nil {
			return query, fmt.Errorf("{{%s}}: %w", name, err)
		}
		if size += uses[name] * len(v.json); size > maxArgumentBytes {
			return query, fmt.Errorf("its values come to more than %d MB, which is the limit", maxArgumentBytes>>20)
		}
	}
	return query, nil
}

// rowCollector is the [schedule.Observer] of a step. Of the execution's result, it keeps only the first row.
type rowCollector struct {
	task    *task
	columns []schedule.Column
	first   string
	all     strings.Builder

	// mu keeps the timer from the record once the step has it back.
	mu     sync.Mutex
	timer  *time.Timer
	closed bool
}

func (c *rowCollector) Sending() *schedule.Failure {
	if c.task.repeatable() {
		return nil
	}
	return c.task.starting()
}

func (c *rowCollector) Identified(engineQueryID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.task.record.EngineQueryID = engineQueryID
	c.timer = time.AfterFunc(identifyAfter, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.closed {
			c.task.note(c.task.record)
			_ = c.task.flush() // the next flush fails too, and that one is heeded
		}
	})
}

func (c *rowCollector) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed = true; c.timer != nil {
		c.timer.Stop()
	}
}

func (c *rowCollector) Columns(columns []schedule.Column) *schedule.Failure {
	c.columns = columns
	return nil
}

var decimalType = regexp.MustCompile(`(?i)decimal|numeric`)

func (c *rowCollector) Row(row []byte) *schedule.Failure {
	if c.task.Result && c.first != "" {
		return nil
	}
	var named object
	for i, cell := range gjson.ParseBytes(row).Array() {
		// A result spells a decimal as text, which a script would compare and add as text.
		if cell.Type == gjson.String && decimalType.MatchString(c.columns[i].Type) && gjson.Valid(cell.Str) && plainDecimal.MatchString(cell.Str) {
			cell.Raw = cell.Str
		}
		named.add(c.columns[i].Name, cell.Raw)
	}
	if c.first == "" {
		c.first = named.String()
	} else {
		c.all.WriteByte(',')
	}
	if c.all.WriteString(named.String()); c.all.Len() > maxValueBytes && !c.task.Result {
		return schedule.Failuref(schedule.Permanent, schedule.CodeResultTooLarge,
			"its rows come to more than %d MB, the limit for a step's output; select fewer, or make the step the result", maxValueBytes>>20)
	}
	return nil
}
