package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"regexp"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/sync/semaphore"

	"qsched/service/schedule"
	"qsched/service/sqltext"
)

var mysqlURL = urlForm{
	schemes:     []string{"mysql", "mariadb"},
	defaultPort: "3306",
	options:     []string{"ssl-mode", "sslmode", "sslrootcert"},
}

var mysqlDialect = dialect{syntax: sqltext.MySQL, properties: map[string]valueForm{
	"cte_max_recursion_depth":  wholeNumber,
	"div_precision_increment":  wholeNumber,
	"group_concat_max_len":     wholeNumber,
	"innodb_lock_wait_timeout": wholeNumber,
	"join_buffer_size":         wholeNumber,
	"lock_wait_timeout":        wholeNumber,
	"max_recursive_iterations": wholeNumber,
	"sort_buffer_size":         wholeNumber,
	"sql_big_selects":          onOrOff,
	"tmp_table_size":           wholeNumber,
}}

// localFile serves only for a clear message. The driver is what refuses to read a file.
var localFile = regexp.MustCompile(`(?i)\blocal\s+infile\b`)

// threadID names a row of PROCESSLIST. Numbers begin again after a restart, so it adds the client's address and port.
const threadID = "CONCAT(ID, '@', HOST)"

// MySQL is the schedule.Engine for one MySQL or MariaDB server. Each statement gets a new
// connection: even a read can set variables and take locks, and the driver cannot reset a session.
type MySQL struct {
	dialect
	config *mysql.Config
	slots  *semaphore.Weighted
}

// OpenMySQL checks the URL, without contacting the server. Its errors are fit to show to the tenant.
func OpenMySQL(config Config) (*MySQL, error) {
	s, err := mysqlURL.parse(config.URL)
	if err != nil {
		return nil, err
	}
	if config.MaxConnections < 1 {
		return nil, errNoConnections
	}
	// The driver's defaults refuse local files, several statements and passwords in the clear.
	c := mysql.NewConfig()
	c.Net, c.Addr, c.User, c.Passwd, c.DBName = "tcp", s.address(), s.user, s.password, s.database
	c.TLS, c.AllowFallbackToPlaintext = s.tls, s.optional
	c.DialFunc, c.Logger = config.Dial, &mysql.NopLogger{}
	if err := c.Apply(mysql.Charset("utf8mb4", ""), mysql.TinyInt1IsBool(false)); err != nil {
		return nil, fmt.Errorf("configure the MySQL driver: %w", err)
	}
	return &MySQL{dialect: mysqlDialect, config: c, slots: semaphore.NewWeighted(int64(config.MaxConnections))}, nil
}

// Run implements schedule.Engine.
func (m *MySQL) Run(ctx context.Context, query schedule.Query, observer schedule.Observer) (int64, error) {
	statement, failure := m.parse(query)
	if failure != nil {
		return 0, failure
	}
	// A procedure or a compound statement could end the read-only transaction and go on.
	if query.Access != schedule.Write && statement.Writes() {
		return 0, schedule.Failuref(schedule.Permanent, schedule.CodeReadOnly, "this statement may write, and its access is READ; set access to WRITE")
	}
	if statement.Verb() == "LOAD" && localFile.MatchString(query.SQL) {
		return 0, invalid("LOAD DATA LOCAL is not allowed, as it would read the scheduler's files")
	}
	if m.slots.Acquire(ctx, 1) != nil {
		return 0, stopped()
	}
	defer m.slots.Release(1)
	conn, err := m.connect(ctx)
	if err != nil {
		return 0, mysqlConnectFailure(ctx, err)
	}
	defer conn.close()
	run := &mysqlRun{engine: m, conn: conn, query: query, statement: statement, observer: observer}
	if failure := run.run(ctx); failure != nil {
		return 0, failure
	}
	return run.rows, nil
}

// Cancel implements schedule.Engine. An id names a connection, which runs only one statement.
func (m *MySQL) Cancel(ctx context.Context, _ schedule.Query, engineQueryID string) error {
	return m.kill(ctx, "CONNECTION", engineQueryID)
}

// kill ends a thread's QUERY or CONNECTION, if it is still there.
func (m *MySQL) kill(ctx context.Context, what, id string) error {
	return m.runAside(ctx, func(ctx context.Context, conn *mysqlConn) error {
		var number uint64
		err := conn.QueryRowContext(ctx, "SELECT ID FROM information_schema.PROCESSLIST WHERE "+threadID+" = ?", id).Scan(&number)
		if err == nil {
			_, err = conn.ExecContext(ctx, fmt.Sprintf("KILL %s %d", what, number))
		}
		if errors.Is(err, sql.ErrNoRows) || errorNumber(err) == noSuchThread {
			return nil
		}
		return err
	})
}

// Ping implements schedule.Engine.
func (m *MySQL) Ping(ctx context.Context) error {
	return m.runAside(ctx, func(ctx context.Context, conn *mysqlConn) error {
		_, err := conn.ExecContext(ctx, "SELECT 1")
		return err
	})
}

// runAside does not wait for a slot, so that running statements do not hold it up.
func (m *MySQL) runAside(ctx context.Context, work func(context.Context, *mysqlConn) error) error {
	conn, err := m.connect(ctx)
	if err == nil {
		defer conn.close()
		limited, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		err = work(limited, conn)
	}
	if err != nil {
		return mysqlConnectFailure(ctx, err)
	}
	return nil
}

// Close implements schedule.Engine. No connection outlives its statement.
func (m *MySQL) Close() error { return nil }

// mysqlConn is one connection. Unlike a sql.DB, it never sends a statement again.
type mysqlConn struct {
	*sql.Conn
	db     *sql.DB
	socket *meteredSocket
}

func (m *MySQL) connect(ctx context.Context) (*mysqlConn, error) {
	conn, config := &mysqlConn{}, m.config.Clone()
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := m.config.DialFunc(ctx, network, address)
		conn.socket = &meteredSocket{Conn: socket}
		return conn.socket, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn.db = sql.OpenDB(connector)
	if conn.Conn, err = conn.db.Conn(ctx); err != nil {
		_ = conn.db.Close()
		return nil, err
	}
	return conn, nil
}

func (c *mysqlConn) close() {
	_ = c.Close()
	_ = c.db.Close()
}

// meteredSocket bounds what the driver can read for one row, which it would hold whole at any size.
type meteredSocket struct {
	net.Conn
	// sinceRow counts the bytes read since the last row ended.
	sinceRow int
}

func (s *meteredSocket) exceeded() bool { return s.sinceRow > maxRowBytes }

func (s *meteredSocket) Read(buffer []byte) (int, error) {
	if s.exceeded() {
		return 0, rowTooLarge()
	}
	n, err := s.Conn.Read(buffer)
	s.sinceRow += n
	return n, err
}
