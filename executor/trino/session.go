package trino

import (
	"context"
	"database/sql/driver"
	"math"
	"net/http"
	"time"

	"github.com/google/uuid"
	client "github.com/trinodb/trino-go-client/trino"

	"qsched/service/schedule"
)

// beginGrace lets START TRANSACTION finish after a stop. Cancelled half way, it
// could leave a transaction whose id nobody was told.
const beginGrace = time.Second

// session is the client's connection for one query. It holds no socket and is never reused,
// so nothing that a query sets can reach another. Its statements run one at a time.
type session struct {
	engine      *Engine
	user        string
	conn        *client.Conn
	transaction driver.Tx
	current     *exchange
}

func (e *Engine) connect(ctx context.Context, user string, query schedule.Query) (*session, *schedule.Failure) {
	settled, bad := e.source.settle(query.Session)
	if err := bad.As(schedule.Invalid); err != nil {
		return nil, schedule.Failuref(schedule.Permanent, codeBadSession, "%v", err)
	}
	s := &session{engine: e, user: user}
	config := &client.Config{
		ServerURI:         "http://source", // the link supplies the address and the credentials
		Source:            "qsched",
		Catalog:           settled.Catalog,
		Schema:            settled.Schema,
		SessionProperties: settled.Properties,
		TimeZone:          zoneOf(query),
		HTTPClient:        &http.Client{Transport: s},
		// The client would send a write again after a gateway's error, so retries
		// and deadlines are the exchange's.
		RequestRetryMaxAttempts: new(1),
		QueryTimeout:            new(time.Duration(math.MaxInt64)),
	}
	if query.Execution != uuid.Nil {
		config.TraceToken = query.Execution.String()
	}
	connector, err := client.NewConnector(config)
	if err != nil {
		return nil, schedule.Failuref(schedule.Permanent, codeBadSession, "%v", err)
	}
	conn, err := connector.Connect(context.WithoutCancel(ctx))
	if err != nil {
		return nil, schedule.Failuref(schedule.Permanent, codeBadSession, "%v", err)
	}
	s.conn = conn.(*client.Conn)
	return s, nil
}

// RoundTrip takes the client's requests.
func (s *session) RoundTrip(request *http.Request) (*http.Response, error) {
	return s.current.roundTrip(request)
}

// run sends the author's statement.
func (s *session) run(ctx context.Context, statement statement, writes bool, observer schedule.Observer) (int64, *schedule.Failure) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	result := &result{observer: observer, stop: stop}
	x := &exchange{result: result, once: writes}
	failure := s.perform(ctx, x, s.exec(statement.text))
	if refusal := result.wait(); refusal != nil {
		failure = new(*refusal)
	}
	if failure == nil {
		return result.count(), nil
	}
	if x.last.Error != nil && failure.Code == x.last.Error.ErrorName {
		statement.locate(failure, x.last.Error.ErrorLocation)
	}
	failure.Uncertain = writes && x.mayHaveTakenEffect(statement)
	return 0, failure
}

func (s *session) ping(ctx context.Context) *schedule.Failure {
	return s.perform(ctx, &exchange{}, s.exec("SELECT 1"))
}

func (s *session) beginReadOnly(ctx context.Context) *schedule.Failure {
	if ctx.Err() != nil {
		return stopped()
	}
	ctx, cancel := outlive(ctx, beginGrace)
	defer cancel()
	return s.perform(ctx, &exchange{}, func(ctx context.Context) (err error) {
		s.transaction, err = s.conn.BeginTx(ctx, driver.TxOptions{ReadOnly: true})
		return err
	})
}

// rollBack ends the transaction, if there is one, even after ctx has ended. A failure changes
// nothing about the read, and Trino expires the transaction by itself.
func (s *session) rollBack(ctx context.Context) {
	if s.transaction == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.engine.patience.stop)
	defer cancel()
	_ = s.perform(ctx, &exchange{}, func(context.Context) error { return s.transaction.Rollback() })
}

func (s *session) exec(sql string) func(context.Context) error {
	return func(ctx context.Context) error {
		statement, err := s.conn.PrepareContext(ctx, sql)
		if err != nil {
			return err
		}
		defer statement.Close()
		_, err = statement.(driver.StmtExecContext).ExecContext(ctx, nil)
		return err
	}
}

// perform has the client send one statement through x. The client never sees ctx end:
// it would hang up at once, where x stays to hear how the statement ended.
func (s *session) perform(ctx context.Context, x *exchange, send func(context.Context) error) *schedule.Failure {
	grace, cancel := outlive(ctx, s.engine.patience.stop)
	defer cancel()
	x.session, x.ctx, x.grace = s, ctx, grace
	s.current = x
	return x.outcome(send(context.WithoutCancel(ctx)))
}

// outlive returns a context that ends some time after its parent.
func outlive(parent context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	unhook := context.AfterFunc(parent, func() { time.AfterFunc(by, cancel) })
	return ctx, func() {
		unhook()
		cancel()
	}
}
