// Package migrations holds the schema. A file serves both databases unless its name ends in .postgres.sql.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed *.sql
var files embed.FS

// Postgres brings a PostgreSQL database up to date, under a lock, as nodes may start together.
func Postgres(ctx context.Context, db *sql.DB) error {
	const retrySeconds, retries = 1, 3600
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(retrySeconds, retries))
	if err != nil {
		return err
	}
	return migrate(ctx, goose.DialectPostgres, db, goose.WithSessionLocker(locker))
}

// SQLite brings a SQLite database up to date.
func SQLite(ctx context.Context, db *sql.DB) error {
	postgresOnly, err := fs.Glob(files, "*.postgres.sql")
	if err != nil {
		return err
	}
	return migrate(ctx, goose.DialectSQLite3, db, goose.WithExcludeNames(postgresOnly))
}

func migrate(ctx context.Context, dialect goose.Dialect, db *sql.DB, option goose.ProviderOption) error {
	provider, err := goose.NewProvider(dialect, db, files, option, goose.WithTableName("schema_versions"))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("the database has schema version %d, and this qsched knows only up to %d; run a newer qsched", stored, known)
	}
	return nil
}
