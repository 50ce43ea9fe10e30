package repository

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/google/uuid"

	"qsched/service/slice"
)

// rowsPerStatement bounds the memory of one statement, and the time that a transaction idles while it is built.
const rowsPerStatement = 5000

// columns is a list of T's columns. Rows travel in batches: a statement takes any number of them.
type columns[T any] []column[T]

// list spells the columns' names, each after the prefix.
func (cs columns[T]) list(prefix string) string {
	names := make([]string, len(cs))
	for i, c := range cs {
		names[i] = prefix + c.name
	}
	return strings.Join(names, ", ")
}

// assignments sets each column from the same one of another relation.
func (cs columns[T]) assignments(from string) string {
	assignments := make([]string, len(cs))
	for i, c := range cs {
		assignments[i] = c.name + " = " + from + "." + c.name
	}
	return strings.Join(assignments, ", ")
}

// relation returns the rows as a table expression named u, with its arguments.
func (cs columns[T]) relation(s *Store, rows []*T) (string, []any) {
	return cs.relationOf(s, rows, false)
}

// manyRows is enough to repay the planning of a statement that suits only batches like this one.
const manyRows = 100

// values is relation for rows that are to be written. A column that is the same in all of them is sent once.
func (cs columns[T]) values(s *Store, rows []*T) (string, []any) {
	return cs.relationOf(s, rows, len(rows) == 1 || len(rows) >= manyRows)
}

func (cs columns[T]) relationOf(s *Store, rows []*T, mayBeUniform bool) (string, []any) {
	vectors := make([]vector, len(cs))
	for i, c := range cs {
		// The first column keeps the count of rows.
		vectors[i] = c.vector(rows, mayBeUniform && (i > 0 || len(rows) == 1))
	}
	return s.relation(vectors)
}

// read runs a query that selects exactly these columns.
func (cs columns[T]) read(ctx context.Context, s *Store, query string, args ...any) ([]*T, error) {
	var found []*T
	var scratch, zero T
	targets := make([]any, len(cs))
	for i, c := range cs {
		targets[i] = c.target(&scratch)
	}
	err := s.query(ctx, query, args, func(rows *sql.Rows) error {
		scratch = zero
		err := rows.Scan(targets...)
		found = append(found, new(scratch))
		return err
	})
	return found, err
}

// write runs a statement, which is given the name of the rows' relation, over all of the rows.
func (cs columns[T]) write(ctx context.Context, s *Store, rows []*T, statement func(relation string) string) error {
	for chunk := range slices.Chunk(rows, rowsPerStatement) {
		relation, args := cs.values(s, chunk)
		if _, err := s.exec(ctx, statement(relation), args...); err != nil {
			return err
		}
	}
	return nil
}

// insert adds rows to a table. The clause may say what to do on a conflict.
func (cs columns[T]) insert(ctx context.Context, s *Store, table string, rows []*T, clause string) error {
	return cs.write(ctx, s, rows, func(relation string) string {
		// Without a WHERE, SQLite would read ON CONFLICT as a join condition.
		return `INSERT INTO ` + table + ` (` + cs.list("") + `) SELECT * FROM ` + relation + ` WHERE TRUE ` + clause
	})
}

// upsert adds or replaces rows, whose first keys columns are the table's key.
func (cs columns[T]) upsert(ctx context.Context, s *Store, table string, keys int, rows []*T) error {
	return cs.insert(ctx, s, table, rows, `ON CONFLICT (`+cs[:keys].list("")+`) DO UPDATE SET `+cs[keys:].assignments("excluded"))
}

// update changes rows, whose first column is the table's key.
func (cs columns[T]) update(ctx context.Context, s *Store, table string, rows []*T) error {
	return cs.write(ctx, s, rows, func(relation string) string {
		key := cs[0].name
		return `UPDATE ` + table + ` SET ` + cs[1:].assignments("u") + ` FROM ` + relation + ` WHERE ` + s.at(table+"."+key, "u."+key)
	})
}

// within lifts the columns of a part of T to T.
func within[T, Part any](part func(*T) *Part, cs columns[Part]) columns[T] {
	lifted := make(columns[T], len(cs))
	for i, c := range cs {
		lifted[i] = column[T]{
			name:   c.name,
			target: func(row *T) any { return c.target(part(row)) },
			vector: func(rows []*T, mayBeUniform bool) vector { return c.vector(slice.Map(rows, part), mayBeUniform) },
		}
	}
	return lifted
}

// among returns a condition that the named columns match one of the rows.
func (cs columns[T]) among(s *Store, names string, rows []T) (string, []any) {
	relation, args := cs.relation(s, pointers(rows))
	if len(cs) == 1 {
		return s.in(names, `SELECT * FROM `+relation), args
	}
	return `(` + names + `) IN (SELECT * FROM ` + relation + `)`, args
}

// amongBy is among for a table that is often empty, and so misleads the planner. Rows are found by the first few columns.
func (cs columns[T]) amongBy(s *Store, few int, names string, rows []T) (string, []any) {
	whole, args := cs.among(s, names, rows)
	where := conditions{clauses: []string{`(` + whole + `) IS TRUE`}, args: args}
	for i, name := range strings.Split(names, ", ")[:few] {
		part, args := cs[i:i+1].among(s, name, rows)
		where.add(part, args...)
	}
	return strings.Join(where.clauses, " AND "), where.args
}

func self[T any](v *T) *T { return v }

var idColumn = columns[uuid.UUID]{identifier("id", self[uuid.UUID])}

// deleteByID removes the rows of a table whose column holds one of the ids.
func (s *Store) deleteByID(ctx context.Context, table, column string, ids []uuid.UUID) error {
	return idColumn.write(ctx, s, pointers(ids), func(relation string) string {
		return `DELETE FROM ` + table + ` WHERE ` + s.in(column, `SELECT id FROM `+relation)
	})
}

// conditions builds a WHERE clause.
type conditions struct {
	clauses []string
	args    []any
}

func (c *conditions) add(clause string, args ...any) {
	c.clauses, c.args = append(c.clauses, clause), append(c.args, args...)
}

func (c *conditions) String() string { return " WHERE " + strings.Join(c.clauses, " AND ") }

// oneOf is a condition on a column of the domain's own enum values. They are spelled out
// so that the planner can match them to partial indexes.
func oneOf[V ~string](column string, allowed []V) string {
	quoted := slice.Map(allowed, func(v V) string { return "'" + strings.ReplaceAll(string(v), "'", "''") + "'" })
	return column + " IN (" + strings.Join(quoted, ", ") + ")"
}
