//go:build cgo && (linux || darwin)

package rowjson

import (
	"encoding/binary"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// The tags of a VARIANT's values that need more than a look in variantScalars.
const (
	variantTrue    = 1
	variantFalse   = 2
	variantDecimal = 15
	variantObject  = 29
	variantArray   = 30
)

var variantScalars = map[byte]capi.Type{
	0: capi.TypeSQLNull, 3: capi.TypeTinyInt, 4: capi.TypeSmallInt, 5: capi.TypeInteger, 6: capi.TypeBigInt,
	7: capi.TypeHugeInt, 8: capi.TypeUTinyInt, 9: capi.TypeUSmallInt, 10: capi.TypeUInteger, 11: capi.TypeUBigInt,
	12: capi.TypeUHugeInt, 13: capi.TypeFloat, 14: capi.TypeDouble, 16: capi.TypeVarchar, 17: capi.TypeBlob,
	18: capi.TypeUUID, 19: capi.TypeDate, 20: capi.TypeTime, 21: capi.TypeTimeNS, 22: capi.TypeTimestampS,
	23: capi.TypeTimestampMS, 24: capi.TypeTimestamp, 25: capi.TypeTimestampNS, 26: capi.TypeTimeTZ,
	27: capi.TypeTimestampTZ, 28: capi.TypeInterval, 31: capi.TypeBigNum, 32: capi.TypeBit, 33: capi.TypeGeometry,
	34: capi.TypeTimestampTZNS,
}

// variant reads DuckDB's layout for VARIANT, for which the C interface has no functions. It is a struct of
// a list of keys, a list of members (key index, value index), a list of values (tag, offset), and the values' bytes.
type variant struct {
	keys, members, values, data *vector
	zone                        *time.Location
}

func (v *vector) asVariant(zone *time.Location) {
	layout := variant{v.children[0], v.children[1], v.children[2], v.children[3], zone}
	v.typeName = "VARIANT"
	v.encode = func(dst []byte, row int) []byte { return layout.appendValue(dst, row, 0) }
}

// field reads a number from the struct at an index of one row's list.
func field(list *vector, row, index, column, width int) int {
	first, _ := list.span(row)
	return int(unsigned(list.children[0].children[column].cell(first+index, width)))
}

func cutVarint(data []byte) (n int, rest []byte) {
	value, size := binary.Uvarint(data)
	return int(value), data[size:]
}

func (v variant) appendValue(dst []byte, row, index int) []byte {
	tag := byte(field(v.values, row, index, 0, 1))
	data := v.data.cell(row, varying)[field(v.values, row, index, 1, 4):]
	switch tag {
	case variantTrue:
		return append(dst, "true"...)
	case variantFalse:
		return append(dst, "false"...)
	case variantObject:
		return v.appendMembers(dst, "{}", row, data)
	case variantArray:
		return v.appendMembers(dst, "[]", row, data)
	case variantDecimal:
		digits, data := cutVarint(data)
		scale, data := cutVarint(data)
		s := decimal(digits, scale)
		return s.write(dst, data[:s.width])
	}
	s, _ := plainScalar(variantScalars[tag], v.zone)
	if s.width == varying {
		s.width, data = cutVarint(data)
	}
	return s.write(dst, data[:s.width])
}

func (v variant) appendMembers(dst []byte, brackets string, row int, data []byte) []byte {
	count, data := cutVarint(data)
	first, _ := cutVarint(data) // absent, and unused, if there are no members
	firstKey, _ := v.keys.span(row)
	return appendEach(dst, brackets, count, func(dst []byte, i int) []byte {
		if brackets == "{}" {
			dst = v.keys.children[0].appendKey(dst, firstKey+field(v.members, row, first+i, 0, 4))
		}
		return v.appendValue(dst, row, field(v.members, row, first+i, 1, 4))
	})
}
