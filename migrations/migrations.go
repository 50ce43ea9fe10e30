// Package migrations holds the schema. A file serves both databases unless its name ends in .postgres.sql.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed *.sql
var files embed.FS

// Postgres brings a PostgreSQL database up to date, under a lock, as nodes may start together.
func Postgres(ctx context.Context, db *sql.DB) error {
	// The lock is a leased row, as a session's advisory lock does not hold behind a pooler.
	const retries = 3600
	locker, err := lock.NewPostgresTableLocker(lock.WithTableName("schema_lock"), lock.WithTableLockTimeout(time.Second, retries))
	if err != nil {
		return err
	}
	return migrate(ctx, goose.DialectPostgres, db, goose.WithLocker(locker))
}

// SQLite brings a SQLite database up to date.
func SQLite(ctx context.Context, db *sql.DB) error {
	return migrate(ctx, goose.DialectSQLite3, db, withoutPostgresFiles())
}

// CheckSQLite refuses a SQLite database that a newer qsched has updated.
func CheckSQLite(ctx context.Context, db *sql.DB) error {
	_, err := checked(ctx, goose.DialectSQLite3, db, withoutPostgresFiles())
	return err
}

func withoutPostgresFiles() goose.ProviderOption {
	names, _ := fs.Glob(files, "*.postgres.sql") // only a bad pattern is an error
	return goose.WithExcludeNames(names)
}

func migrate(ctx context.Context, dialect goose.Dialect, db *sql.DB, option goose.ProviderOption) error {
	provider, err := checked(ctx, dialect, db, option)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

// checked refuses a newer schema before anything is done to it.
func checked(ctx context.Context, dialect goose.Dialect, db *sql.DB, option goose.ProviderOption) (*goose.Provider, error) {
	provider, err := goose.NewProvider(dialect, db, files, option, goose.WithTableName("schema_versions"))
	if err != nil {
		return nil, err
	}
	sources := provider.ListSources()
	stored, err := provider.GetDBVersion(ctx)
	if known := sources[len(sources)-1].Version; err == nil && stored > known {
		err = fmt.Errorf("the database has schema version %d, and this qsched knows only up to %d; run a newer qsched, or restore a backup from before the upgrade", stored, known)
	}
	return provider, err
}
