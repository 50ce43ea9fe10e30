package repository

import (
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unique"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/tidwall/gjson"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// column ties a SQL column to a field of T, once, for both reading and writing.
type column[T any] struct {
	name string
	// target returns what to scan the column into.
	target func(row *T) any
	// vector looks for a uniform column only if it may.
	vector func(rows []*T, mayBeUniform bool) vector
}

// vector is one column of some rows, in the forms that the dialects send.
type vector struct {
	name, sqlType string
	length        int
	// uniform is set if the first row's value stands for every row's. Only that one is then sent.
	uniform      bool
	array, first func() any
	appendJSON   func(to []byte, row int) []byte
}

// codec says how a Go type V is stored. W is its form in a PostgreSQL array, and the zero W is NULL.
type codec[V any, W comparable] struct {
	sqlType    string
	target     func(*V) any
	wire       func(*V) W
	appendJSON func([]byte, W) []byte
}

func newColumn[T, V any, W comparable](name string, field func(*T) *V, c codec[V, W]) column[T] {
	return column[T]{
		name:   name,
		target: func(row *T) any { return c.target(field(row)) },
		vector: func(rows []*T, mayBeUniform bool) vector {
			var array elements[W]
			if mayBeUniform {
				array = append(array, c.wire(field(rows[0])))
			}
			uniform := mayBeUniform && !slices.ContainsFunc(rows[1:], func(row *T) bool { return c.wire(field(row)) != array[0] })
			if !uniform {
				array = slice.Map(rows, func(row *T) W { return c.wire(field(row)) })
			}
			return vector{
				name: name, sqlType: c.sqlType, length: len(rows), uniform: uniform,
				array: func() any { return array.trimmed() },
				first: func() any { return &array[0] },
				appendJSON: func(to []byte, row int) []byte {
					if array[row] == *new(W) {
						return append(to, "null"...)
					}
					return c.appendJSON(to, array[row])
				},
			}
		},
	}
}

// elements is a [pgtype.ArrayGetter] that gives out pointers, as a value would cost an allocation each.
type elements[W comparable] []W

func (e elements[W]) Dimensions() []pgtype.ArrayDimension {
	return []pgtype.ArrayDimension{{Length: int32(len(e)), LowerBound: 1}}
}
func (e elements[W]) Index(i int) any { return &e[i] }
func (e elements[W]) IndexType() any  { return new(W) }

// trimmed leaves off the NULLs at the end, which unnest puts back.
func (e elements[W]) trimmed() elements[W] {
	for len(e) > 1 && e[len(e)-1] == *new(W) {
		e = e[:len(e)-1]
	}
	return e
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

func integer[T any, V ~int | ~int64](name string, field func(*T) *V) column[T] {
	return newColumn(name, field, codec[V, pgtype.Int8]{
		sqlType:    "bigint",
		target:     func(v *V) any { return scanInto[int64](func(n int64) error { *v = V(n); return nil }) },
		wire:       func(v *V) pgtype.Int8 { return pgtype.Int8{Int64: int64(*v), Valid: true} },
		appendJSON: appendInteger,
	})
}

func appendInteger(to []byte, n pgtype.Int8) []byte { return strconv.AppendInt(to, n.Int64, 10) }

func boolean[T any](name string, field func(*T) *bool) column[T] {
	return newColumn(name, field, codec[bool, pgtype.Bool]{
		sqlType:    "boolean",
		target:     func(v *bool) any { return v },
		wire:       func(v *bool) pgtype.Bool { return pgtype.Bool{Bool: *v, Valid: true} },
		appendJSON: func(to []byte, b pgtype.Bool) []byte { return strconv.AppendBool(to, b.Bool) },
	})
}

func text[T any, V ~string](name string, field func(*T) *V) column[T] {
	return newColumn(name, field, codec[V, pgtype.Text]{
		sqlType:    "text",
		target:     textTarget[V],
		wire:       func(v *V) pgtype.Text { return pgtype.Text{String: string(*v), Valid: true} },
		appendJSON: appendText,
	})
}

// label is text that many rows have in common. They share one copy of it, which stays in the processor's cache.
func label[T any, V ~string](name string, field func(*T) *V) column[T] {
	c := text(name, field)
	c.target = func(row *T) any {
		return scanInto[string](func(s string) error { *field(row) = shared(V(s)); return nil })
	}
	return c
}

func shared[V ~string](text V) V { return unique.Make(text).Value() }

// optionalText stores the empty string as NULL.
func optionalText[T any, V ~string](name string, field func(*T) *V) column[T] {
	return newColumn(name, field, codec[V, pgtype.Text]{
		sqlType:    "text",
		target:     textTarget[V],
		wire:       func(v *V) pgtype.Text { return pgtype.Text{String: string(*v), Valid: *v != ""} },
		appendJSON: appendText,
	})
}

func textTarget[V ~string](v *V) any {
	return scanInto[string](func(s string) error { *v = V(s); return nil })
}

func appendText(to []byte, t pgtype.Text) []byte { return gjson.AppendJSONString(to, t.String) }

// document stores a value as JSON text, and its zero as NULL.
func document[T, V any](name string, field func(*T) *V) column[T] {
	return newColumn(name, field, codec[V, pgtype.Text]{
		sqlType: "text",
		target:  func(v *V) any { return scanInto[string](func(s string) error { return json.Unmarshal([]byte(s), v) }) },
		wire: func(v *V) pgtype.Text {
			if reflect.ValueOf(v).Elem().IsZero() {
				return pgtype.Text{}
			}
			return pgtype.Text{String: string(schedule.JSON(v)), Valid: true}
		},
		appendJSON: appendText,
	})
}

// instant stores microseconds, and the zero time as NULL.
func instant[T any](name string, field func(*T) *time.Time) column[T] {
	return newColumn(name, field, codec[time.Time, pgtype.Int8]{
		sqlType: "bigint",
		target: func(v *time.Time) any {
			return scanInto[int64](func(micros int64) error { *v = time.UnixMicro(micros).UTC(); return nil })
		},
		wire: func(t *time.Time) pgtype.Int8 {
			if t.IsZero() {
				return pgtype.Int8{}
			}
			return pgtype.Int8{Int64: t.UnixMicro(), Valid: true}
		},
		appendJSON: appendInteger,
	})
}

// identifier stores uuid.Nil as NULL.
func identifier[T any](name string, field func(*T) *uuid.UUID) column[T] {
	return newColumn(name, field, codec[uuid.UUID, pgtype.UUID]{
		sqlType: "uuid",
		target:  func(v *uuid.UUID) any { return v },
		wire:    func(id *uuid.UUID) pgtype.UUID { return pgtype.UUID{Bytes: *id, Valid: *id != uuid.Nil} },
		appendJSON: func(to []byte, id pgtype.UUID) []byte {
			return append(append(append(to, '"'), uuid.UUID(id.Bytes).String()...), '"')
		},
	})
}

// byteString is a [pgtype.BytesValuer] that can be compared.
type byteString struct{ bytes *[]byte }

func (b byteString) BytesValue() ([]byte, error) {
	if b.bytes == nil {
		return nil, nil
	}
	return *b.bytes, nil
}

func blob[T any](name string, field func(*T) *[]byte) column[T] {
	return newColumn(name, field, codec[[]byte, byteString]{
		sqlType: "bytea",
		target:  func(v *[]byte) any { return v },
		wire: func(b *[]byte) byteString {
			if *b == nil {
				return byteString{}
			}
			return byteString{b}
		},
		appendJSON: func(to []byte, b byteString) []byte { return append(hex.AppendEncode(append(to, '"'), *b.bytes), '"') },
	})
}
