package testenv

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql" // registers the driver "mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver "pgx"
)

// Postgres returns the URL of a new empty database, which is dropped when the test ends.
// Its user is a superuser.
func Postgres(t testing.TB) string {
	t.Helper()
	server := sharedServer(t, "postgres")
	name := uniqueName()
	admin := server.String()
	execute(t, "pgx", admin, "CREATE DATABASE "+name)
	t.Cleanup(func() { execute(t, "pgx", admin, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)") })
	server.Path = name
	return server.String()
}

// Trino returns the URL of a Trino with the catalogs tpch and memory, and the sample table
// memory.default.orders. All tests share it, so they give their own tables unique names.
func Trino(t testing.TB) string {
	t.Helper()
	return sharedServer(t, "trino").String()
}

// MariaDB returns the mysql:// URL of a new empty database, which is dropped when the test ends.
// Its user has every privilege.
func MariaDB(t testing.TB) string {
	t.Helper()
	server := sharedServer(t, "mariadb")
	name := uniqueName()
	admin := server.User.String() + "@tcp(" + server.Host + ")/"
	execute(t, "mysql", admin, "CREATE DATABASE "+name)
	t.Cleanup(func() { execute(t, "mysql", admin, "DROP DATABASE IF EXISTS "+name) })
	server.Path = name
	return server.String()
}

// S3 returns s3://KEY:SECRET@bucket/prefix?endpoint=URL&region=REGION for a new prefix in a bucket
// that exists. Objects stay until the server stops.
func S3(t testing.TB) string {
	t.Helper()
	bucket := sharedServer(t, "s3")
	bucket.Path = uniqueName()
	return bucket.String()
}

// sharedServer returns the address that scripts/services noted for one of its servers.
func sharedServer(t testing.TB, name string) *url.URL {
	t.Helper()
	noted, err := os.ReadFile(filepath.Join(cacheDir, "services", name+".url"))
	if err != nil {
		unavailable(t, name+" is not running")
	}
	server, err := url.Parse(strings.TrimSpace(string(noted)))
	must(t, err)
	addr := server.Host
	if endpoint := server.Query().Get("endpoint"); endpoint != "" {
		addr = strings.TrimPrefix(endpoint, "http://")
	}
	if !listening(addr) {
		unavailable(t, name+" is not running")
	}
	return server
}

func uniqueName() string {
	return "test_" + strings.ToLower(rand.Text())
}

// execute runs one statement. It does not use the test's context, which ends before cleanup.
func execute(t testing.TB, driver, dsn, statement string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	defer cancel()
	db, err := sql.Open(driver, dsn)
	must(t, err)
	defer db.Close()
	if _, err := db.ExecContext(ctx, statement); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}
