package bench

import (
	"database/sql"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

var sizeFactor = flag.Float64("size", 1, "multiplies the large stores and inputs, as by 0.1 when tuning")

func scaled(count int) int { return max(1, int(float64(count)**sizeFactor)) }

const (
	seedOwner = "analyst"
	// One in so many schedules is failing, and one in so many executions failed. One in pausedEvery is paused.
	failedEvery, pausedEvery = 997, 47
	// timings is how many timetables the active schedules have between them.
	timings = 40
	// historySpan is well within what is kept.
	historySpan = 30 * 24 * time.Hour
)

// population is the schedules and executions of a seeded store. Each is known by its number.
// Schedule n belongs to tenant n mod tenants, and execution n to schedule n mod schedules.
type population struct {
	tenants, schedules, executions int
	// since is when the first of each was made. Schedules follow a millisecond apart, and executions evenly over historySpan.
	since time.Time
}

// scatter spreads numbers over 32 bits, one to one, to stand for what is random in ids and names.
const scatter = 2654435761

func seededID(made time.Time, n int) uuid.UUID {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], uint64(made.UnixMilli())<<16|0x7000)
	binary.BigEndian.PutUint64(id[8:], 1<<63|uint64(uint32(n*scatter)))
	return id
}

func (p population) scheduleID(n int) uuid.UUID {
	return seededID(p.since.Add(time.Duration(n)*time.Millisecond), n)
}

// someName is the name of a schedule in the middle.
func (p population) someName() string {
	return fmt.Sprintf("report-%08x", uint32(p.schedules/2*scatter))
}

func (p population) spacing() time.Duration {
	return (historySpan / time.Duration(p.executions)).Truncate(time.Millisecond)
}

func (p population) executionID(n int) uuid.UUID {
	return seededID(p.since.Add(time.Duration(n)*p.spacing()), n)
}

// seed fills the rig's store with copies of rows that its API has made, and leaves the node stopped.
func (r *rig) seed(tenants, schedules, executions int) population {
	began := time.Now()
	p := population{tenants, schedules, executions, began.Add(-historySpan - time.Hour).Truncate(time.Second)}
	models := r.makeModels()
	r.node.Stop()
	db := r.openStore()
	defer db.Close()
	db.SetMaxOpenConns(1) // temporary tables belong to their connection
	s := seeder{rig: r, population: p, models: models, db: db, dialect: sqliteSeeding}
	if r.node.Settings["DATABASE_URL"] != "" {
		s.dialect = postgresSeeding
	}
	s.exec(s.before...)
	s.copySchedules()
	s.copyExecutions()
	s.exec(fmt.Sprintf(`UPDATE tenants SET max_schedules = %d, schedules = (SELECT count(*) FROM schedules WHERE tenant_id = tenants.id)`, 2*schedules+1_000_000))
	s.exec(s.after...)
	r.b.Logf("seeded %d schedules and %d executions in %.0f s", schedules, executions, time.Since(began).Seconds())
	return p
}

// models are the ids of the rows that are copied.
type models struct {
	active           []string
	paused, failing  string
	success, failure string
}

const modelName = "model-"

// makeModels makes schedules that have slots in the next day, but none in the next hour.
func (r *rig) makeModels() (m models) {
	owner := r.as(0, seedOwner)
	create := func(n int, query string, paused bool) (id string) {
		minutes := fmt.Sprint(n * 7 % 60)
		if n%4 == 0 {
			minutes += "-59/5"
		}
		return r.idOf(owner, "/v1/schedules", e2e.Object{
			"name": fmt.Sprintf("%s%02d", modelName, n), "description": "Revenue by region and product line, for the morning meeting",
			"queryText": query, "dataSource": "db", "storeResults": false, "notifyOnFailure": false, "paused": paused,
			"cronExpression": fmt.Sprintf("%s %d * * *", minutes, (time.Now().UTC().Hour()+2+n%21)%24),
		})
	}
	for n := range timings {
		m.active = append(m.active, create(n, "SELECT 1", false))
		m.success = r.runOnce(owner, m.active[n], schedule.Success).ID
	}
	m.paused, m.failing = create(timings, "SELECT 1", true), create(timings+1, "SELECT * FROM missing", false)
	m.failure = r.runOnce(owner, m.failing, schedule.Failed).ID
	// A tenant has a row once it has had a schedule.
	for _, tenant := range r.tenants {
		r.idOf(tenant, "/v1/schedules", idleSchedule())
	}
	return m
}

// as calls as an admin of one of the rig's tenants.
func (r *rig) as(tenant int, user string) caller {
	c := r.tenants[tenant]
	c.header = r.node.As(r.b, c.tenant, user, schedule.Admin).Header
	return c
}

// idOf posts, and returns the id of what that made.
func (r *rig) idOf(c caller, path string, body e2e.Object) string {
	r.b.Helper()
	var made struct{ ID string }
	check(r.b, c.call(http.MethodPost, path, body, &made))
	return made.ID
}

// runOnce triggers a schedule, and waits for the execution to end as it should.
func (r *rig) runOnce(c caller, scheduleID string, want schedule.ExecutionStatus) (e execution) {
	r.b.Helper()
	id := r.idOf(c, "/v1/schedules/"+scheduleID+"/trigger", nil)
	check(r.b, c.call(http.MethodGet, "/v1/executions/"+id+"?wait=10m", nil, &e))
	if e.Status != want {
		r.b.Fatalf("an execution ended as %s, not %s", e.Status, want)
	}
	return e
}

type seeder struct {
	*rig
	population
	models
	dialect
	db *sql.DB
}

func (s seeder) exec(statements ...string) {
	s.b.Helper()
	for _, statement := range statements {
		if _, err := s.db.ExecContext(s.b.Context(), statement); err != nil {
			s.b.Fatalf("%s: %v", statement, err)
		}
	}
}

// copyRows adds count rows to a table. Row n is the one whose key is model, but for the columns that have an expression.
func (s seeder) copyRows(table, key, model string, count int, expressions map[string]string) {
	s.exec(`CREATE TEMPORARY TABLE model AS SELECT * FROM `+table, `CREATE UNIQUE INDEX model_key ON model (`+key+`)`, `ANALYZE model`)
	rows, err := s.db.QueryContext(s.b.Context(), `SELECT * FROM `+table+` LIMIT 0`)
	check(s.b, err)
	columns, err := rows.Columns()
	check(s.b, errors.Join(err, rows.Err(), rows.Close()))
	for i, name := range columns {
		if columns[i] = expressions[name]; columns[i] == "" {
			columns[i] = "model." + name
		}
	}
	s.exec(s.load(table, fmt.Sprintf(`INSERT INTO %s SELECT %s FROM %s CROSS JOIN model WHERE model.%s = %s`,
		table, strings.Join(columns, ", "), s.numbers(count), key, s.asID(model)))...)
	s.exec(`DROP TABLE model`)
}

// id is seededID in SQL.
func (s seeder) id(milliseconds, n string) string {
	return s.asID(s.spellID(milliseconds, fmt.Sprintf("(%s) * %d %% 4294967296", n, scatter)))
}

func (s seeder) scheduleColumns(n string) (id, tenant string) {
	prefix := s.rig.tenants[0].tenant[:24]
	return s.id(fmt.Sprintf("%d + %s", s.since.UnixMilli(), n), n),
		fmt.Sprintf(`'%s' || substr(CAST(1000000000000 + %s %% %d AS text), 2)`, prefix, n, s.population.tenants)
}

func (s seeder) copySchedules() {
	model := fmt.Sprintf(`CASE WHEN n %% %d = 0 THEN '%s' WHEN n %% %d = 0 THEN '%s' ELSE substr('%s', CAST(n / %d %% %d * 36 + 1 AS integer), 36) END`,
		failedEvery, s.failing, pausedEvery, s.paused, strings.Join(s.active, ""), s.population.tenants, timings)
	id, tenant := s.scheduleColumns("n")
	name := `'report-' || ` + s.hex(fmt.Sprintf("n * %d %% 4294967296", scatter), 8)
	// The model's name ends in two digits.
	renamed := func(column, before string) string {
		return fmt.Sprintf(`'%s' || %s || substr(model.%s, %d)`, before, name, column, len(before)+len(modelName)+3)
	}
	each := fmt.Sprint(s.population.executions / s.schedules)
	s.copyRows("schedules", "id", model, s.schedules, map[string]string{"id": id, "tenant_id": tenant, "name_key": name, "search_text": renamed("search_text", "")})
	s.copyRows("schedule_revisions", "schedule_id", model, s.schedules, map[string]string{"schedule_id": id, "definition": renamed("definition", `{"name":"`)})
	s.copyRows("schedule_states", "id", model, s.schedules, map[string]string{
		"id": id, "tenant_id": tenant, "history_length": each, "success_count": each, "ticks": each, "scheduled_runs": each,
	})
}

func (s seeder) copyExecutions() {
	model := fmt.Sprintf(`CASE WHEN n %% %d = 0 THEN '%s' ELSE '%s' END`, failedEvery, s.failure, s.success)
	slot := fmt.Sprintf("(%d + n * %d)", s.since.UnixMilli(), s.spacing().Milliseconds())
	scheduleID, tenant := s.scheduleColumns(fmt.Sprintf("(n %% %d)", s.schedules))
	s.copyRows("executions", "id", model, s.population.executions, map[string]string{
		"id": s.id(slot, "n"), "schedule_id": scheduleID, "tenant_id": tenant, "triggered_by": `'SCHEDULE'`, "tick": fmt.Sprintf("n / %d + 1", s.schedules),
		"scheduled_at": slot + " * 1000", "started_at": slot + " * 1000 + 900", "finished_at": slot + " * 1000 + 1000 * (1 + n % 700)",
	})
}
