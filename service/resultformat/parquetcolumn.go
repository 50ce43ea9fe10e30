package resultformat

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
)

// maxDecimalDigits fit in 128 bits, which is as far as most readers go.
const maxDecimalDigits = 38

// parquetColumn is a Parquet type, and the way to it from a value that is not NULL.
type parquetColumn struct {
	node parquet.Node
	// convert's result lasts until its next call.
	convert func(v value) (converted parquet.Value, exact bool)
}

var (
	parquetText = parquetColumn{parquet.String(), func(v value) (parquet.Value, bool) {
		return parquet.ByteArrayValue(v.text()), true
	}}

	// plainColumns holds the kinds that take no parameters.
	plainColumns = map[kind]parquetColumn{
		kindText: parquetText,
		kindBoolean: {parquet.Leaf(parquet.BooleanType), func(v value) (parquet.Value, bool) {
			return parquet.BooleanValue(string(v) == "true"), string(v) == "true" || string(v) == "false"
		}},
		kindInt32: {parquet.Int(32), func(v value) (parquet.Value, bool) {
			n, err := strconv.ParseInt(string(v), 10, 32)
			return parquet.Int32Value(int32(n)), err == nil
		}},
		kindInt64: {parquet.Int(64), func(v value) (parquet.Value, bool) {
			n, err := strconv.ParseInt(string(v), 10, 64)
			return parquet.Int64Value(n), err == nil
		}},
		kindUint64: {parquet.Uint(64), func(v value) (parquet.Value, bool) {
			n, err := strconv.ParseUint(string(v), 10, 64)
			return parquet.Int64Value(int64(n)), err == nil
		}},
		kindFloat32: {parquet.Leaf(parquet.FloatType), func(v value) (parquet.Value, bool) {
			n, err := strconv.ParseFloat(string(v.text()), 32)
			return parquet.FloatValue(float32(n)), err == nil
		}},
		kindFloat64: {parquet.Leaf(parquet.DoubleType), func(v value) (parquet.Value, bool) {
			n, err := strconv.ParseFloat(string(v.text()), 64)
			return parquet.DoubleValue(n), err == nil
		}},
		kindDate: {parquet.Date(), func(v value) (parquet.Value, bool) {
			m, ok := parseMoment(v.text(), kindDate)
			return parquet.Int32Value(int32(m.days)), ok
		}},
		kindBinary: {parquet.Leaf(parquet.ByteArrayType), func(v value) (parquet.Value, bool) {
			content, err := base64.StdEncoding.AppendDecode([]byte{}, v.text())
			return parquet.ByteArrayValue(content), err == nil
		}},
		kindUUID: {parquet.UUID(), func(v value) (parquet.Value, bool) {
			id, err := uuid.ParseBytes(v.text())
			return parquet.FixedLenByteArrayValue(id[:]), err == nil
		}},
		kindNested: {parquet.JSON(), func(v value) (parquet.Value, bool) {
			return parquet.ByteArrayValue(v), true
		}},
	}
)

func parquetColumnFor(t columnType) parquetColumn {
	switch t.kind {
	case kindDecimal:
		return parquetDecimal(t.precision, t.scale)
	case kindTime, kindTimestamp, kindInstant:
		return parquetMoment(t)
	default:
		return plainColumns[t.kind]
	}
}

func parquetDecimal(precision, scale int) parquetColumn {
	if precision == 0 || precision > maxDecimalDigits || scale > precision {
		return parquetText
	}
	physical := parquet.FixedLenByteArrayType(16)
	if precision <= 9 {
		physical = parquet.Int32Type
	} else if precision <= 18 {
		physical = parquet.Int64Type
	}
	var wide [16]byte
	return parquetColumn{parquet.Decimal(scale, precision, physical), func(v value) (parquet.Value, bool) {
		d, ok := parseDecimal(v.text())
		if !ok || len(d.fraction) > scale || len(d.whole) > precision-scale {
			return parquet.Value{}, false
		}
		switch high, low := d.unscaled(scale); physical.Kind() {
		case parquet.Int32:
			return parquet.Int32Value(int32(low)), true
		case parquet.Int64:
			return parquet.Int64Value(int64(low)), true
		default:
			return parquet.FixedLenByteArrayValue(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(wide[:0], high), low)), true
		}
	}}
}

func parquetMoment(t columnType) parquetColumn {
	unit := parquet.Microsecond
	if t.precision > 6 {
		unit = parquet.Nanosecond
	}
	node := parquet.TimestampAdjusted(unit, t.kind == kindInstant)
	if t.kind == kindTime {
		node = parquet.TimeAdjusted(unit, false)
	}
	zones, tick := zoneCache{}, unit.Duration()
	perSecond := int64(time.Second / tick)
	maxSeconds := math.MaxInt64/perSecond - secondsPerDay
	return parquetColumn{node, func(v value) (parquet.Value, bool) {
		m, ok := parseMoment(v.text(), t.kind)
		offset, certain := zones.offset(m)
		midnight := m.days*secondsPerDay - offset
		exact := ok && certain && m.clock%tick == 0 && max(midnight, -midnight) < maxSeconds
		return parquet.Int64Value(midnight*perSecond + int64(m.clock/tick)), exact
	}}
}
