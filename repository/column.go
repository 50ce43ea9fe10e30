package repository

import (
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
)

// column ties a SQL column to a field of T, once, for both reading and writing.
type column[T any] struct {
	name string
	// target returns what to scan the column into.
	target func(row *T) any
	vector func(rows []*T) vector
}

// vector is one column of some rows, in the forms that the dialects send.
type vector struct {
	name, sqlType string
	length        int
	array         func() any
	appendJSON    func(to []byte, row int) []byte
}

// codec says how a Go type V is stored. W is its form in a PostgreSQL array.
type codec[V, W any] struct {
	sqlType    string
	target     func(*V) any
	wire       func(V) W
	appendJSON func([]byte, W) []byte
}

func newColumn[T, V, W any](name string, field func(*T) *V, c codec[V, W]) column[T] {
	return column[T]{
		name:   name,
		target: func(row *T) any { return c.target(field(row)) },
		vector: func(rows []*T) vector {
			array := make(pgtype.FlatArray[W], len(rows))
			for i, row := range rows {
				array[i] = c.wire(*field(row))
			}
			return vector{
				name: name, sqlType: c.sqlType, length: len(rows),
				array:      func() any { return array },
				appendJSON: func(to []byte, row int) []byte { return c.appendJSON(to, array[row]) },
			}
		},
	}
}

// scanInto reads a nullable column of type S through a conversion. NULL leaves the field as it is.
type scanInto[S any] func(S) error

func (set scanInto[S]) Scan(source any) error {
	if value, ok := source.(S); ok {
		return set(value)
	}
	var value sql.Null[S]
	if err := value.Scan(source); err != nil || !value.Valid {
		return err
	}
	return set(value.V)
}

const null = "null"

func integer[T any, V ~int | ~int64](name string, field func(*T) *V) column[T] {
	return newColumn(name, field, codec[V, int64]{
		sqlType:    "bigint",
		target:     func(v *V) any { return scanInto[int64](func(n int64) error { *v = V(n); return nil }) },
		wire:       func(v V) int64 { return int64(v) },
		appendJSON: func(to []byte, n int64) []byte { return strconv.AppendInt(to, n, 10) },
	})
}

func boolean[T any](name string, field func(*T) *bool) column[T] {
	return newColumn(name, field, codec[bool, bool]{
		sqlType:    "boolean",
		target:     func(v *bool) any { return v },
		wire:       func(v bool) bool { return v },
		appendJSON: strconv.AppendBool,
	})
}

func text[T any, V ~string](name string, field func(*T) *V) column[T] {
	return newColumn(name, field, codec[V, string]{
		sqlType: "text", target: textTarget[V], wire: func(v V) string { return string(v) }, appendJSON: appendQuoted,
	})
}

// optionalText stores the empty string as NULL.
func optionalText[T any, V ~string](name string, field func(*T) *V) column[T] {
	return newColumn(name, field, codec[V, pgtype.Text]{
		sqlType:    "text",
		target:     textTarget[V],
		wire:       func(v V) pgtype.Text { return pgtype.Text{String: string(v), Valid: v != ""} },
		appendJSON: appendOptional,
	})
}

func appendOptional(to []byte, t pgtype.Text) []byte {
	if !t.Valid {
		return append(to, null...)
	}
	return appendQuoted(to, t.String)
}

func textTarget[V ~string](v *V) any {
	return scanInto[string](func(s string) error { *v = V(s); return nil })
}

func appendQuoted(to []byte, s string) []byte { return append(to, mustJSON(s)...) }

// document stores a value as JSON text, and its zero as NULL.
func document[T, V any](name string, field func(*T) *V) column[T] {
	return newColumn(name, field, codec[V, pgtype.Text]{
		sqlType: "text",
		target:  func(v *V) any { return scanInto[string](func(s string) error { return json.Unmarshal([]byte(s), v) }) },
		wire: func(v V) pgtype.Text {
			if reflect.ValueOf(v).IsZero() {
				return pgtype.Text{}
			}
			return pgtype.Text{String: string(mustJSON(v)), Valid: true}
		},
		appendJSON: appendOptional,
	})
}

// mustJSON is for the domain's own types, which always have a JSON form.
func mustJSON[V any](v V) []byte {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return encoded
}

// instant stores microseconds, and the zero time as NULL.
func instant[T any](name string, field func(*T) *time.Time) column[T] {
	return newColumn(name, field, codec[time.Time, pgtype.Int8]{
		sqlType: "bigint",
		target: func(v *time.Time) any {
			return scanInto[int64](func(micros int64) error { *v = time.UnixMicro(micros).UTC(); return nil })
		},
		wire: func(t time.Time) pgtype.Int8 { return pgtype.Int8{Int64: t.UnixMicro(), Valid: !t.IsZero()} },
		appendJSON: func(to []byte, n pgtype.Int8) []byte {
			if !n.Valid {
				return append(to, null...)
			}
			return strconv.AppendInt(to, n.Int64, 10)
		},
	})
}

// identifier stores uuid.Nil as NULL.
func identifier[T any](name string, field func(*T) *uuid.UUID) column[T] {
	return newColumn(name, field, codec[uuid.UUID, pgtype.UUID]{
		sqlType: "uuid",
		target:  func(v *uuid.UUID) any { return v },
		wire:    func(id uuid.UUID) pgtype.UUID { return pgtype.UUID{Bytes: id, Valid: id != uuid.Nil} },
		appendJSON: func(to []byte, id pgtype.UUID) []byte {
			if !id.Valid {
				return append(to, null...)
			}
			return append(append(append(to, '"'), uuid.UUID(id.Bytes).String()...), '"')
		},
	})
}

func blob[T any](name string, field func(*T) *[]byte) column[T] {
	return newColumn(name, field, codec[[]byte, []byte]{
		sqlType: "bytea",
		target:  func(v *[]byte) any { return v },
		wire:    func(b []byte) []byte { return b },
		appendJSON: func(to, b []byte) []byte {
			if b == nil {
				return append(to, null...)
			}
			return append(hex.AppendEncode(append(to, '"'), b), '"')
		},
	})
}
