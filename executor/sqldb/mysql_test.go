package sqldb

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"qsched/executor/enginetest"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

var mariaDB = openerOf(OpenMySQL)

const mysqlSleepers = "SELECT count(*) FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND STATE = 'User sleep'"

func TestMySQLConforms(t *testing.T) {
	t.Parallel()
	address := testenv.MariaDB(t)
	admin := mariaDB.at(t, address)
	enginetest.Run(t, enginetest.Subject{
		Engine: mariaDB.at(t, address),
		Types: []enginetest.Type{
			{Expression: "CAST(18446744073709551615 AS UNSIGNED)", Name: "bigint unsigned", JSON: `18446744073709551615`},
			{Expression: "CAST(1.5 AS DECIMAL(38,10))", Name: "decimal(38,10)", JSON: `"1.5000000000"`},
			{Expression: "1e-1 + 2e-1", Name: "double", JSON: `0.30000000000000004`},
			{Expression: "CAST(1.2345678 AS FLOAT)", Name: "float", JSON: `1.2345678`},
			{Expression: "x'00ff10'", Name: "varbinary", JSON: `"AP8Q"`},
			{Expression: "'é🙂'", Name: "varchar", JSON: `"é🙂"`},
			{Expression: "CAST('0000-00-00' AS DATE)", Name: "date", JSON: `"0000-00-00"`},
			{Expression: "CAST('-838:59:59.5' AS TIME(1))", Name: "time(1)", JSON: `"-838:59:59.5"`},
			{Expression: "FROM_UNIXTIME(1800000000.123456)", Name: "datetime(6)", JSON: `"2027-01-15 13:45:00.123456"`},
		},
		Series:  "SELECT seq FROM seq_1_to_100000 WHERE seq <= {{n}} ORDER BY seq",
		Slow:    "SELECT SLEEP(60)",
		Running: func(t *testing.T) bool { return rowsOf(t, admin, mysqlSleepers) != "[0]" },
		Leaks: []enginetest.Leak{
			{Set: "SELECT @kept := 1", Probe: "SELECT @kept"},
			{Set: "SET time_zone = '+09:00'", Probe: "SELECT @@time_zone"},
			{Set: "USE information_schema", Probe: "SELECT DATABASE()"},
			{Set: "CREATE TEMPORARY TABLE scratch (n int)", Probe: "SELECT * FROM scratch"},
			{Set: "SELECT GET_LOCK(DATABASE(), 0)", Probe: "SELECT GET_LOCK(DATABASE(), 30), RELEASE_LOCK(DATABASE()), RELEASE_LOCK(DATABASE())"},
			{Set: "START TRANSACTION", Probe: "SELECT @@in_transaction"},
		},
	})
}

func TestMySQLSession(t *testing.T) {
	t.Parallel()
	engine := mariaDB.at(t, testenv.MariaDB(t))
	query := read("SELECT DATABASE(), @@group_concat_max_len, @@max_statement_time BETWEEN 3000 AND 3605")
	query.Session = schedule.Session{Schema: "information_schema", Properties: map[string]string{"Group_Concat_Max_Len": "4096"}}
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	got := &enginetest.Recorder{}
	if _, err := engine.Run(ctx, query, got); err != nil || strings.Join(got.Rows, " ") != `["information_schema",4096,1]` {
		t.Errorf("got %s, %v", got.Rows, err)
	}
	query.Session.Schema = "mysql` -- "
	wantVerdict(t, enginetest.MustFail(t, engine, query), verdict{schedule.Permanent, "1102", false})
}

func TestMySQLReadCannotUndoReadOnly(t *testing.T) {
	t.Parallel()
	engine := mariaDB.at(t, testenv.MariaDB(t))
	execute(t, engine, "CREATE TABLE t (n int) ENGINE = MyISAM", // no rollback can hide a write to this
		"CREATE FUNCTION add_one() RETURNS int BEGIN SET SESSION tx_read_only = 0; INSERT INTO t VALUES (1); RETURN 1; END",
		"CREATE PROCEDURE add_anew() BEGIN COMMIT; INSERT INTO t VALUES (1); END")
	for _, sql := range []string{
		"SELECT add_one()", "CALL add_anew()", "/*!999999 SELECT */ CALL add_anew()", "BEGIN NOT ATOMIC COMMIT; INSERT INTO t VALUES (1); END",
	} {
		wantVerdict(t, enginetest.MustFail(t, engine, read(sql)), verdict{schedule.Permanent, schedule.CodeReadOnly, false})
	}
	enginetest.WantRows(t, engine, read("SELECT count(*) FROM t"), "[0]")
}

func TestMySQLNeverReadsTheNodesFiles(t *testing.T) {
	t.Parallel()
	engine := mariaDB.at(t, testenv.MariaDB(t))
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte("1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	execute(t, engine, "CREATE TABLE t (n int)")
	wantVerdict(t, enginetest.MustFail(t, engine, write("LOAD DATA LOCAL INFILE '"+path+"' INTO TABLE t")), verdict{schedule.Permanent, codeInvalid, false})
	// Out of the lexer's sight, the driver refuses.
	_ = enginetest.MustFail(t, engine, write("SET STATEMENT max_statement_time = 60 FOR LOAD DATA LOCAL INFILE '"+path+"' INTO TABLE t"))
	enginetest.WantRows(t, engine, read("SELECT count(*) FROM t"), "[0]")
}

func TestMySQLProcedures(t *testing.T) {
	t.Parallel()
	engine := mariaDB.at(t, testenv.MariaDB(t))
	execute(t, engine, `CREATE PROCEDURE report(fail int) BEGIN
		SELECT 1; SELECT 2;
		IF fail THEN SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1213; END IF;
	END`, "PREPARE unused FROM 'SELECT 1'")
	enginetest.WantRows(t, engine, write("CALL report(0)"), "[1]")
	wantVerdict(t, enginetest.MustFail(t, engine, write("CALL report(1)")), verdict{schedule.Transient, "1213", true})
}

func TestMySQLLocatesAnErrorInLongSQL(t *testing.T) {
	t.Parallel()
	failure := enginetest.MustFail(t, mariaDB.at(t, testenv.MariaDB(t)), read("\n\nSELECT 1 FROM ) a\n"+strings.Repeat("-- more\r\n", 50)+"b"))
	if failure.Line != 3 || failure.Column != 15 {
		t.Errorf("got %#v, want line 3, column 15", failure)
	}
}

func TestMySQLBoundsEachRowButNotTheResult(t *testing.T) {
	t.Parallel()
	engine := mariaDB.at(t, testenv.MariaDB(t))
	const large = "REPEAT('x', 14 << 20)"
	if count, err := engine.Run(t.Context(), read("SELECT "+large+" FROM seq_1_to_5"), discard{}); count != 5 || err != nil {
		t.Errorf("got %d rows, %v", count, err)
	}
	wide := read("SELECT " + strings.Repeat(large+", ", 5) + "1")
	wantVerdict(t, enginetest.MustFail(t, engine, wide), verdict{schedule.Permanent, schedule.CodeResultTooLarge, false})
}
