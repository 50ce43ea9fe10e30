package resultformat

import (
	"regexp"
	"strconv"
	"strings"

	"qsched/service/schedule"
)

// kind is what a column holds, whichever engine it came from.
type kind int

const (
	kindText kind = iota // also every type that has no kind of its own
	kindBoolean
	kindInt32
	kindInt64
	kindUint64
	kindDecimal
	kindFloat32
	kindFloat64
	kindDate
	kindTime
	kindTimestamp
	kindInstant // a timestamp with a time zone
	kindBinary
	kindUUID
	kindNested
)

// spellings holds the engines' type names, in lower case and without their parameters.
var spellings = map[kind][]string{
	kindBoolean:   {"boolean", "bool"},
	kindInt32:     {"tinyint", "smallint", "mediumint", "int", "integer", "year", "utinyint", "usmallint"},
	kindInt64:     {"bigint", "uinteger", "oid", "int unsigned", "integer unsigned"},
	kindUint64:    {"ubigint", "bigint unsigned"},
	kindDecimal:   {"decimal", "numeric", "number", "hugeint", "uhugeint", "bignum"},
	kindFloat32:   {"real", "float"},
	kindFloat64:   {"double", "double precision"},
	kindDate:      {"date"},
	kindTime:      {"time", "time without time zone", "time_ns"},
	kindTimestamp: {"timestamp", "timestamp without time zone", "datetime", "timestamp_s", "timestamp_ms", "timestamp_ns"},
	kindInstant:   {"timestamp with time zone", "timestamptz"},
	kindBinary:    {"varbinary", "binary", "bytea", "blob", "tinyblob", "mediumblob", "longblob"},
	kindUUID:      {"uuid"},
	kindNested:    {"array", "map", "row", "struct", "tuple", "union", "variant", "json", "jsonb"},
}

var kinds = func() map[string]kind {
	byName := map[string]kind{}
	for k, names := range spellings {
		for _, name := range names {
			byName[name] = k
		}
	}
	return byName
}()

// impliedPrecision is for the names that stand in place of a number in brackets.
var impliedPrecision = map[string]int{"hugeint": 38, "uhugeint": 38, "time_ns": 9, "timestamp_ns": 9}

// columnType is an engine's type, understood.
type columnType struct {
	kind kind
	// precision counts a decimal's digits, or a time's digits after the second. It is 0 if not given.
	precision, scale int
}

func (t columnType) numeric() bool { return t.kind >= kindInt32 && t.kind <= kindFloat64 }

// text keeps a JSON column's strings in their quotes, or "1" would pass for 1.
func (t columnType) text(v value) []byte {
	if t.kind == kindNested && !v.isNull() {
		return v
	}
	return v.text()
}

var (
	typeNoise      = regexp.MustCompile(`(?s)\(.*\)| zerofill`)
	typeParameters = regexp.MustCompile(`^[^(]*\((\d+)(?:, *(\d+))?\)`)
)

func parseType(spelling string) columnType {
	spelling = strings.ToLower(spelling)
	if strings.HasSuffix(spelling, "]") {
		return columnType{kind: kindNested}
	}
	name := typeNoise.ReplaceAllString(spelling, "")
	if _, known := kinds[name]; !known {
		name = strings.TrimSuffix(name, " unsigned")
	}
	t := columnType{kind: kinds[name], precision: impliedPrecision[name]}
	if numbers := typeParameters.FindStringSubmatch(spelling); numbers != nil {
		t.precision, _ = strconv.Atoi(numbers[1])
		t.scale, _ = strconv.Atoi(numbers[2])
	}
	return t
}

func typesOf(columns []schedule.Column) []columnType {
	types := make([]columnType, len(columns))
	for i, column := range columns {
		types[i] = parseType(column.Type)
	}
	return types
}
