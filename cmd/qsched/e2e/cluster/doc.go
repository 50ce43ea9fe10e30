// Package cluster tests real nodes behind PgBouncer, and on each kind of Redis.
package cluster
