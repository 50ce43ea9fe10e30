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
	kindInteger
	kindDecimal
	kindFloat
	kindDate
	kindTime
	kindTimestamp
	kindInstant // a timestamp with a time zone
	kindBinary
	kindUUID
	kindNested
)

func (k kind) numeric() bool { return k == kindInteger || k == kindDecimal || k == kindFloat }

// spellings holds the engines' type names, in lower case and without their parameters.
var spellings = map[kind][]string{
	kindBoolean: {"boolean", "bool"},
	kindInteger: {
		"tinyint", "smallint", "mediumint", "int", "integer", "bigint", "hugeint", "year", "oid",
		"utinyint", "usmallint", "uinteger", "ubigint", "uhugeint", "bignum", "varint",
	},
	kindDecimal:   {"decimal", "numeric", "number"},
	kindFloat:     {"real", "float", "double", "double precision"},
	kindDate:      {"date"},
	kindTime:      {"time", "time without time zone", "time_ns"},
	kindTimestamp: {"timestamp", "timestamp without time zone", "datetime", "timestamp_s", "timestamp_ms", "timestamp_ns"},
	kindInstant:   {"timestamp with time zone", "timestamptz"},
	kindBinary:    {"varbinary", "binary", "bytea", "blob", "tinyblob", "mediumblob", "longblob"},
	kindUUID:      {"uuid"},
	kindNested:    {"array", "map", "row", "struct"},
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

// columnType is an engine's type, understood.
type columnType struct {
	kind kind
	// name is a key of kinds, or else a type that is treated as text.
	name string
	// precision and scale are the numbers in the type's brackets, or 0.
	precision, scale int
}

var (
	typeNoise      = regexp.MustCompile(`(?s)\(.*\)| unsigned| zerofill`)
	typeParameters = regexp.MustCompile(`^[^(]*\((\d+)(?:, *(\d+))?\)`)
)

func parseType(spelling string) columnType {
	spelling = strings.ToLower(spelling)
	if strings.HasSuffix(spelling, "]") {
		return columnType{kind: kindNested, name: "array"}
	}
	t := columnType{name: typeNoise.ReplaceAllString(spelling, "")}
	t.kind = kinds[t.name]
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
