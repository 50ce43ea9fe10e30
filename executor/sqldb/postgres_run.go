package sqldb

import (
	"hash/maphash"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"qsched/service/schedule"
	"qsched/service/sqltext"
)

// maxKeptRowBytes bounds the buffer that an idle connection holds on to.
const maxKeptRowBytes = 64 << 10

var (
	hashSeed   = maphash.MakeSeed()
	clientCopy = regexp.MustCompile(`(?i)\b(from|to)\s+std(in|out)\b`)
)

// pgRun is one call of Run.
//
// A read runs in a read-only transaction that is rolled back. That undoes its settings, and
// even a write that got past read-only mode; advisory locks are released apart. A write runs
// outside a transaction block, so that VACUUM works and procedures can commit.
//
// A statement is parsed afresh each time. A prepared one would keep the day of a literal
// such as 'today', and miss a new table earlier in the search path.
type pgRun struct {
	engine    *Postgres
	query     schedule.Query
	statement *sqltext.Statement
	sql       sqltext.Rendering
	values    []schedule.Value // for $1, $2, …
	hash      uint64
	watch

	// familiar means that the statement can run without being described first.
	familiar bool
	// stringsAreText is set when the server cannot tell a string's type from its place, as it does for a literal.
	stringsAreText bool
	announced      bool
	reconnected    bool

	pgAttempt
}

// pgAttempt is what a run has done on one connection.
type pgAttempt struct {
	conn *pgConn
	// ahead counts the helper statements that will complete before the author's.
	ahead int
	// describedTypes holds the types of the columns that describe found.
	describedTypes map[pgTypeID]pgType
	// encoders is nil for a statement that has no result.
	encoders []encoder
	rows     int64
	// executed means that the order to run was sent, and completed that the statement ran to its end.
	executed, completed bool
	// again asks for another attempt. It is never set once a write is executed or the observer has columns.
	again bool
}

func (r *pgRun) reads() bool { return r.query.Access != schedule.Write }

func (r *pgRun) prepare() (failure *schedule.Failure) {
	if r.statement, failure = r.engine.parse(r.query); failure != nil {
		return failure
	}
	if r.statement.Verb() == "COPY" && clientCopy.MatchString(r.query.SQL) {
		return invalid("COPY cannot use STDIN or STDOUT here; write a SELECT or an INSERT")
	}
	markers := map[string]string{}
	r.sql = r.statement.Rendering(func(name string) string {
		if markers[name] == "" {
			r.values = append(r.values, r.query.Values[name])
			markers[name] = "$" + strconv.Itoa(len(r.values))
		}
		return markers[name]
	})
	if len(r.values) > math.MaxUint16 {
		return invalid("PostgreSQL takes at most %d parameters", math.MaxUint16)
	}
	if r.reads() {
		r.hash = maphash.Comparable(hashSeed, [2]string{r.query.SQL, r.query.Session.Schema})
		r.stringsAreText, r.familiar = r.engine.familiar.Peek(r.hash)
	}
	return nil
}

func (r *pgRun) attempt(conn *pgConn) *schedule.Failure {
	r.pgAttempt, r.progress, r.halt = pgAttempt{conn: conn}, progress{}, nil
	if !r.announced {
		r.announced = true
		if failure := r.observer.Sending(); failure != nil {
			return failure
		}
	}
	conn.dirty = true
	r.queueSetUp()
	if !r.familiar {
		if err := r.describe(); err != nil {
			return r.failure(err)
		}
	}
	err := r.execute()
	if cap(conn.row) > maxKeptRowBytes {
		conn.row = nil
	}
	conn.dirty = err != nil || conn.borrows || !r.reads() || r.statement.Writes()
	// What fails after a read has completed is its cleaning up. A write has yet to commit.
	if r.halt == nil && (err == nil || r.reads() && r.completed) {
		return nil
	}
	return r.failure(err)
}

func (r *pgRun) queueSetUp() {
	if r.reads() {
		r.conn.queueHelper(beginRead)
		r.ahead++
	}
	if r.conn.borrows {
		r.queueBorrow()
	}
	if zone := r.query.Zone.String(); zone != "UTC" {
		r.queueSetting("TimeZone", zone)
	}
	if schema := r.query.Session.Schema; schema != "" {
		r.queueSetting("search_path", schema)
	}
	for name, value := range r.query.Session.Properties {
		r.queueSetting(strings.ToLower(name), value)
	}
}

func (r *pgRun) queueSetting(name, value string) {
	r.conn.queueHelper(configure, name, value, r.settingsAreLocal())
	r.ahead++
}

// settingsAreLocal keeps a read's settings to its transaction, even if the read is COMMIT.
func (r *pgRun) settingsAreLocal() string { return strconv.FormatBool(r.reads()) }

func (r *pgRun) queueParse() {
	parse := pgproto3.Parse{Query: r.sql.Text}
	for _, value := range r.values {
		parse.ParameterOIDs = append(parse.ParameterOIDs, r.typeOf(value))
	}
	r.conn.wire.SendParse(&parse)
}

var parameterTypes = map[schedule.ValueType]uint32{
	schedule.StringValue:    pgtype.TextOID,
	schedule.IntegerValue:   pgtype.Int4OID,
	schedule.DecimalValue:   pgtype.NumericOID,
	schedule.DoubleValue:    pgtype.Float8OID,
	schedule.BooleanValue:   pgtype.BoolOID,
	schedule.DateValue:      pgtype.DateOID,
	schedule.TimestampValue: pgtype.TimestamptzOID,
}

// typeOf types a value as its literal would be, so that date - {{days}} and uuid = {{id}} work.
func (r *pgRun) typeOf(value schedule.Value) uint32 {
	const inferred = 0
	if value.Type == schedule.StringValue && !r.stringsAreText {
		return inferred
	}
	if value.Type == schedule.IntegerValue && !value.Null {
		if _, err := strconv.ParseInt(value.Text, 10, 32); err != nil {
			return pgtype.Int8OID
		}
	}
	return parameterTypes[value.Type]
}

// describe learns the result's types, which cannot be looked up once rows are flowing.
// It runs nothing, so it also finds a dead connection before a write could be in doubt.
func (r *pgRun) describe() error {
	r.queueParse()
	r.conn.wire.SendDescribe(&pgproto3.Describe{ObjectType: 'S'})
	var ids []pgTypeID
	err := r.conn.exchange(&r.watch, func(message pgproto3.BackendMessage) {
		if description, ok := message.(*pgproto3.RowDescription); ok {
			for _, field := range description.Fields {
				ids = append(ids, typeIDOf(field))
			}
		}
	})
	if err != nil {
		return err
	}
	r.ahead, r.describedTypes = 0, map[pgTypeID]pgType{}
	allBuiltIn := true
	for _, id := range ids {
		if _, err := r.lookUpType(id, 0); err != nil {
			return err
		}
		allBuiltIn = allBuiltIn && id.builtIn()
	}
	if r.reads() && allBuiltIn {
		r.engine.familiar.Add(r.hash, r.stringsAreText)
	}
	return nil
}

func (r *pgRun) execute() error {
	if r.conn.borrows && !r.reads() {
		r.queueStepOut()
	}
	r.queueParse()
	bind := pgproto3.Bind{Parameters: make([][]byte, len(r.values))}
	for i, value := range r.values {
		if !value.Null {
			bind.Parameters[i] = []byte(value.Text)
		}
	}
	r.conn.wire.SendBind(&bind)
	r.conn.wire.SendDescribe(&pgproto3.Describe{ObjectType: 'P'})
	r.conn.wire.SendExecute(&pgproto3.Execute{})
	if r.reads() && !r.conn.borrows {
		r.conn.queuePrepared(unlockAll)
		r.conn.queuePrepared(rollBack)
	} else if !r.reads() && r.conn.borrows {
		r.conn.queueStepIn()
	}
	err := r.conn.exchange(&r.watch, r.take)
	r.executed = r.delivered
	return err
}

// take handles one reply to execute.
func (r *pgRun) take(message pgproto3.BackendMessage) {
	switch message := message.(type) {
	case *pgproto3.RowDescription:
		if r.halt == nil && r.encoders == nil {
			r.halt = r.takeColumns(message.Fields)
		}
	case *pgproto3.DataRow:
		if r.halt == nil && r.ahead == 0 && !r.completed {
			r.halt = r.takeRow(message.Values)
		}
	case *pgproto3.CommandComplete:
		if r.ahead > 0 {
			r.ahead--
			return
		}
		if !r.completed && r.encoders == nil {
			r.rows = pgconn.NewCommandTag(string(message.CommandTag)).RowsAffected()
		}
		r.completed = true
	}
}

func (r *pgRun) takeColumns(fields []pgproto3.FieldDescription) *schedule.Failure {
	columns, encoders := make([]schedule.Column, len(fields)), make([]encoder, len(fields))
	for i, field := range fields {
		columnType, known := r.knownType(typeIDOf(field))
		if !known {
			r.engine.familiar.Remove(r.hash)
			r.again, r.familiar = r.familiar, false
			return schedule.Failuref(schedule.Transient, "RESULT_CHANGED", "the result's types changed just as the statement began")
		}
		columns[i], encoders[i] = schedule.Column{Name: string(field.Name), Type: columnType.name}, columnType.encode
	}
	r.encoders = encoders
	return r.observer.Columns(columns)
}

func (r *pgRun) takeRow(values [][]byte) *schedule.Failure {
	if r.encoders == nil || len(values) != len(r.encoders) {
		return schedule.Failuref(schedule.Permanent, "PROTOCOL_VIOLATION", "the server sent a row that does not fit its columns")
	}
	r.conn.row = appendRow(r.conn.row[:0], r.encoders, values)
	r.rows++
	return r.observer.Row(r.conn.row)
}
