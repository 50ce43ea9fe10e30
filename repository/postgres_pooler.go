package repository

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const setOnRole = "remove it from the URL, and set it on the role: ALTER ROLE qsched SET name = value"

// suitPooler fits the settings to a pooler such as PgBouncer, if there is one. It may give
// each transaction another server process, so no statement can be kept prepared.
func suitPooler(ctx context.Context, config *pgx.ConnConfig) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(refusal.Message, "unsupported startup parameter") {
		return fmt.Errorf("the pooler reports an %s; %s", refusal.Message, setOnRole)
	}
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	var (
		process       uint32
		pathFromLogin bool
	)
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid(), source IN ('client', 'session') FROM pg_settings WHERE name = 'search_path'`,
		pgx.QueryExecModeExec).Scan(&process, &pathFromLogin)
	if err != nil {
		return err
	}
	// A pooler makes up the process id that it gives at login.
	if process == conn.PgConn().PID() {
		// Compiling a list's query takes far longer than running it. A pooler would refuse this parameter.
		config.RuntimeParams["jit"] = "off"
		return nil
	}
	if strings.Contains(config.ConnString(), "search_path") && !pathFromLogin {
		return errors.New("the pooler ignores search_path, so the tables would be in another schema; " + setOnRole)
	}
	if !strings.Contains(config.ConnString(), "default_query_exec_mode") {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	if err := pgx.BeginFunc(ctx, conn, func(pgx.Tx) error { return nil }); err != nil {
		return fmt.Errorf("the pooler must allow transactions, with pool_mode = transaction or session: %w", err)
	}
	return nil
}
