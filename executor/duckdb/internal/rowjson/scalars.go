//go:build cgo && (linux || darwin)

package rowjson

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

// varying is the width of the types that DuckDB stores as strings.
const varying = -1

// scalar is a type without parts: its name, the size of a value, and how to write one.
type scalar struct {
	name   string
	width  int
	append func(dst, cell []byte) []byte
}

func (s scalar) write(dst, cell []byte) []byte { return s.append(dst, cell[:min(len(cell), maxBytes)]) }

var scalars = map[capi.Type]scalar{
	capi.TypeSQLNull:     {`"NULL"`, 0, func(dst, _ []byte) []byte { return append(dst, "null"...) }},
	capi.TypeBoolean:     {"BOOLEAN", 1, func(dst, cell []byte) []byte { return strconv.AppendBool(dst, cell[0] != 0) }},
	capi.TypeTinyInt:     {"TINYINT", 1, appendSigned},
	capi.TypeSmallInt:    {"SMALLINT", 2, appendSigned},
	capi.TypeInteger:     {"INTEGER", 4, appendSigned},
	capi.TypeBigInt:      {"BIGINT", 8, appendSigned},
	capi.TypeHugeInt:     {"HUGEINT", 16, appendSigned},
	capi.TypeUTinyInt:    {"UTINYINT", 1, appendUnsigned},
	capi.TypeUSmallInt:   {"USMALLINT", 2, appendUnsigned},
	capi.TypeUInteger:    {"UINTEGER", 4, appendUnsigned},
	capi.TypeUBigInt:     {"UBIGINT", 8, appendUnsigned},
	capi.TypeUHugeInt:    {"UHUGEINT", 16, appendUnsigned},
	capi.TypeBigNum:      {"BIGNUM", varying, appendBigNum},
	capi.TypeFloat:       {"FLOAT", 4, appendFloat},
	capi.TypeDouble:      {"DOUBLE", 8, appendFloat},
	capi.TypeVarchar:     {"VARCHAR", varying, appendText},
	capi.TypeBlob:        {"BLOB", varying, appendBase64},
	capi.TypeGeometry:    {"GEOMETRY", varying, appendBase64},
	capi.TypeBit:         {"BIT", varying, appendBits},
	capi.TypeUUID:        {"UUID", 16, appendUUID},
	capi.TypeDate:        {"DATE", 4, appendDate},
	capi.TypeTime:        {"TIME", 8, spelledBy(capi.CreateTime)},
	capi.TypeTimeNS:      {"TIME_NS", 8, spelledBy(capi.CreateTimeNS)},
	capi.TypeTimeTZ:      {"TIME WITH TIME ZONE", 8, spelledBy(capi.CreateTimeTZValue)},
	capi.TypeInterval:    {"INTERVAL", 16, spelledBy(capi.CreateInterval)},
	capi.TypeTimestampS:  {"TIMESTAMP_S", 8, timestamps(time.Second, nil, spelledBy(capi.CreateTimestampS))},
	capi.TypeTimestampMS: {"TIMESTAMP_MS", 8, timestamps(time.Millisecond, nil, spelledBy(capi.CreateTimestampMS))},
	capi.TypeTimestamp:   {"TIMESTAMP", 8, timestamps(time.Microsecond, nil, spelledBy(capi.CreateTimestamp))},
	capi.TypeTimestampNS: {"TIMESTAMP_NS", 8, timestamps(time.Nanosecond, nil, spelledBy(capi.CreateTimestampNS))},
}

func init() { gjson.SetEscapeHTML(false) }

func scalarOf(id capi.Type, logical capi.LogicalType, zone *time.Location) (scalar, bool) {
	switch {
	case id == capi.TypeDecimal:
		return decimal(int(capi.DecimalWidth(logical)), int(capi.DecimalScale(logical))), true
	case id == capi.TypeEnum:
		return enum(logical), true
	case id == capi.TypeVarchar && capi.LogicalTypeGetAlias(logical) == "JSON":
		return scalar{"JSON", varying, appendJSON}, true
	}
	return plainScalar(id, zone)
}

// plainScalar returns a type that has no arguments.
func plainScalar(id capi.Type, zone *time.Location) (scalar, bool) {
	switch id {
	case capi.TypeTimestampTZ:
		return scalar{"TIMESTAMP WITH TIME ZONE", 8, timestamps(time.Microsecond, zone, spelledBy(capi.CreateTimestampTZ))}, true
	case capi.TypeTimestampTZNS:
		return scalar{"TIMESTAMPTZ_NS", 8, timestamps(time.Nanosecond, zone, spelledBy(capi.CreateTimestampTZNS))}, true
	}
	s, ok := scalars[id]
	return s, ok
}

// unsigned reads an integer of up to 8 bytes. DuckDB runs only on little-endian machines.
func unsigned(cell []byte) uint64 {
	if len(cell) == 8 {
		return binary.LittleEndian.Uint64(cell)
	}
	var n uint64
	for i, b := range cell {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func signed(cell []byte) int64 {
	spare := 64 - 8*len(cell)
	return int64(unsigned(cell)<<spare) >> spare
}

func appendSigned(dst, cell []byte) []byte {
	low := signed(cell[:min(8, len(cell))])
	if len(cell) <= 8 || signed(cell[8:]) == low>>63 {
		return strconv.AppendInt(dst, low, 10)
	}
	return appendWide(dst, big.NewInt(signed(cell[8:])), cell[:8])
}

func appendUnsigned(dst, cell []byte) []byte {
	if len(cell) <= 8 {
		return strconv.AppendUint(dst, unsigned(cell), 10)
	}
	return appendWide(dst, new(big.Int).SetUint64(unsigned(cell[8:])), cell[:8])
}

func appendWide(dst []byte, high *big.Int, low []byte) []byte {
	return high.Add(high.Lsh(high, 64), new(big.Int).SetUint64(unsigned(low))).Append(dst, 10)
}

// appendBigNum reads three bytes of header and a big-endian magnitude, all inverted if it is negative.
func appendBigNum(dst, cell []byte) []byte {
	magnitude := bytes.Clone(cell[3:])
	if cell[0]&0x80 == 0 {
		dst = append(dst, '-')
		for i := range magnitude {
			magnitude[i] ^= 0xff
		}
	}
	return new(big.Int).SetBytes(magnitude).Append(dst, 10)
}

func decimal(digits, scale int) scalar {
	width := 16
	switch {
	case digits <= 4:
		width = 2
	case digits <= 9:
		width = 4
	case digits <= 18:
		width = 8
	}
	return scalar{fmt.Sprintf("DECIMAL(%d,%d)", digits, scale), width, func(dst, cell []byte) []byte {
		first := len(dst) + 1
		if dst = appendSigned(append(dst, '"'), cell); dst[first] == '-' {
			first++
		}
		for len(dst)-first <= scale {
			dst = slices.Insert(dst, first, '0')
		}
		if scale > 0 {
			dst = slices.Insert(dst, len(dst)-scale, '.')
		}
		return append(dst, '"')
	}}
}

func appendFloat(dst, cell []byte) []byte {
	f := math.Float64frombits(unsigned(cell))
	if len(cell) == 4 {
		f = float64(math.Float32frombits(uint32(unsigned(cell))))
	}
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, 8*len(cell))
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 8*len(cell))
}

func enum(logical capi.LogicalType) scalar {
	labels := make([]string, capi.EnumDictionarySize(logical))
	literals := make([]string, len(labels))
	for i := range labels {
		labels[i] = capi.EnumDictionaryValue(logical, capi.IdxT(i))
		literals[i] = "'" + strings.ReplaceAll(labels[i], "'", "''") + "'"
	}
	return scalar{"ENUM(" + strings.Join(literals, ", ") + ")", scalars[capi.EnumInternalType(logical)].width,
		func(dst, cell []byte) []byte { return gjson.AppendJSONString(dst, labels[unsigned(cell)]) }}
}

func appendText(dst, cell []byte) []byte {
	return gjson.AppendJSONString(dst, unsafe.String(unsafe.SliceData(cell), len(cell)))
}

// appendJSON nests a document. DuckDB also accepts NaN and trailing commas, and such a one stays text.
func appendJSON(dst, cell []byte) []byte {
	buffer := bytes.NewBuffer(dst)
	if json.Compact(buffer, cell) != nil {
		return appendText(dst, cell)
	}
	return buffer.Bytes()
}

func appendBase64(dst, cell []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), cell), '"')
}

// appendBits skips the first byte, and as many bits as that says are padding.
func appendBits(dst, cell []byte) []byte {
	dst = append(dst, '"')
	for bit := 8 + int(cell[0]); bit < 8*len(cell); bit++ {
		dst = append(dst, '0'+cell[bit/8]>>(7-bit%8)&1)
	}
	return append(dst, '"')
}

// appendUUID reads a 128-bit integer whose top bit is flipped, so that it sorts as the text does.
func appendUUID(dst, cell []byte) []byte {
	id := uuid.UUID(cell)
	slices.Reverse(id[:])
	id[0] ^= 0x80
	return gjson.AppendJSONString(dst, id.String())
}
