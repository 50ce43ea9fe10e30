package repository

import (
	"context"
	"fmt"

	"qsched/migrations"
)

// CopySQLite writes a SQLite database, as it is at one moment, to a new file. A node may be using it.
func CopySQLite(ctx context.Context, from, to string) error {
	db := openSQLitePool(from, 1)
	defer db.Close()
	if err := migrations.CheckSQLite(ctx, db.DB); err != nil {
		return nameFullDisk(err)
	}
	_, err := db.ExecContext(ctx, `VACUUM INTO ?`, to)
	return nameFullDisk(err)
}

// VerifySQLite reads the whole of a SQLite database, and reports the first damage that it finds.
func VerifySQLite(ctx context.Context, path string) error {
	db := openSQLitePool(path, 1)
	defer db.Close()
	var verdict string
	if err := db.GetContext(ctx, &verdict, `PRAGMA integrity_check(1)`); err != nil || verdict == "ok" {
		return err
	}
	return fmt.Errorf("the state database is damaged: %s", verdict)
}
