package limits

import (
	"database/sql"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite"
)

// state is a node's database, which tests fill with copies of rows that the API has made.
type state struct {
	site
	db *sql.DB
}

func (s site) openState() state {
	db, err := sql.Open("sqlite", filepath.Join(s.node.Settings["DATA_DIR"], "state.db")+"?_pragma=busy_timeout(60000)")
	s.must(err)
	db.SetMaxOpenConns(1)
	return state{s, db}
}

// whileStopped changes the node's state, and starts it again.
func (s site) whileStopped(change func(state)) {
	s.t.Helper()
	s.node.Stop()
	defer s.node.Start()
	st := s.openState()
	defer st.db.Close()
	st.exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000`)
	change(st)
}

func (st state) exec(format string, args ...any) {
	st.t.Helper()
	_, err := st.db.ExecContext(st.t.Context(), fmt.Sprintf(format, args...))
	st.must(err)
}

// copies are made a millisecond apart, from a time on, of the rows of the model whose API path is given.
type copies struct {
	model string
	count int
	from  time.Time
}

// add puts the copies in a table. Its key is new in each, and so are the columns that have an expression in the copy's ms.
func (st state) add(c copies, table, key string, expressions map[string]string) {
	st.t.Helper()
	var list string
	st.must(st.db.QueryRowContext(st.t.Context(), `SELECT group_concat(name) FROM pragma_table_info(?)`, table).Scan(&list))
	values := strings.Split(list, ",")
	for i, column := range values {
		if column == key {
			values[i] = `printf('%08x-%04x-7000-8000-000000000000', ms >> 16, ms & 65535)`
		} else if expression, ok := expressions[column]; ok {
			values[i] = expression
		}
	}
	st.exec(`CREATE TEMPORARY TABLE model AS SELECT * FROM %s WHERE %s = '%s'`, table, key, path.Base(c.model))
	st.exec(`WITH RECURSIVE times (ms) AS (SELECT %d UNION ALL SELECT ms + 1 FROM times LIMIT %d)
		INSERT INTO %s (%s) SELECT %s FROM times CROSS JOIN model; DROP TABLE model`, c.from.UnixMilli(), c.count, table, list, strings.Join(values, ", "))
}

func yesterday() time.Time { return time.Now().AddDate(0, 0, -1) }

// addSchedules copies a paused schedule that is named "model".
func (st state) addSchedules(model string, count int) {
	c := copies{model, count, yesterday()}
	st.add(c, "schedules", "id", map[string]string{"name_key": `'copy ' || ms`, "search_text": `'copy ' || ms`})
	st.add(c, "schedule_revisions", "schedule_id", map[string]string{"definition": `replace(definition, '"model"', '"copy ' || ms || '"')`})
	st.add(c, "schedule_states", "id", nil)
	st.exec(`UPDATE tenants SET schedules = (SELECT count(*) FROM schedules WHERE tenant_id = tenants.id)`)
}

// addHistory copies a success of the only schedule.
func (st state) addHistory(c copies) {
	st.add(c, "executions", "id", nil)
	st.exec(`UPDATE schedule_states SET history_length = history_length + %d, success_count = success_count + %[1]d`, c.count)
}

// addWaiting copies a run of the only schedule, which waits for its turn behind another.
func (st state) addWaiting(model string, count int) {
	c := copies{model, count, yesterday()}
	st.add(c, "executions", "id", nil)
	st.add(c, "queue", "execution_id", nil)
	st.exec(`UPDATE schedule_states SET history_length = history_length + %d, serial_runs = serial_runs + %[1]d`, count)
	st.exec(`UPDATE tenants SET unfinished_runs = (SELECT count(*) FROM queue)`)
}
