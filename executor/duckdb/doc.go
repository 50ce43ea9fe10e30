// Package duckdb is the engine of embedded mode: a DuckDB database for each tenant.
//
// DuckDB's own memory limit is soft, and a fault in it would end whatever process holds it. So each
// tenant's database is opened by a child process of this same binary, which the node starts on demand.
// This package is the node's side, internal/child is the other, and internal/wire is what they say.
package duckdb
