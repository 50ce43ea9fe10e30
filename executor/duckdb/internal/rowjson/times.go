//go:build cgo && (linux || darwin)

package rowjson

import (
	"time"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
	"github.com/tidwall/gjson"
)

// Between these Unix times, a day inside the years 1 to 9999, Go can spell a time as DuckDB does, and much faster.
const (
	firstPlainSecond = -62135596800 + secondsPerDay
	lastPlainSecond  = 253402300799 - secondsPerDay
	secondsPerDay    = 24 * 60 * 60
)

// spelledBy has DuckDB write the value, which create makes from the C struct that is in the cell.
func spelledBy[T any](create func(T) capi.Value) func(dst, cell []byte) []byte {
	return func(dst, cell []byte) []byte {
		var raw T
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&raw)), unsafe.Sizeof(raw)), cell)
		value := create(raw)
		defer capi.DestroyValue(&value)
		return gjson.AppendJSONString(dst, capi.GetVarchar(value))
	}
}

func appendDate(dst, cell []byte) []byte {
	second := signed(cell) * secondsPerDay
	if second < firstPlainSecond || second > lastPlainSecond {
		return spelledBy(capi.CreateDate)(dst, cell)
	}
	return time.Unix(second, 0).UTC().AppendFormat(dst, `"2006-01-02"`)
}

// timestamps writes a count of units since 1970, in a zone if there is one. Infinities and far years go to unusual.
func timestamps(unit time.Duration, zone *time.Location, unusual func(dst, cell []byte) []byte) func(dst, cell []byte) []byte {
	const layout, infinity = `"2006-01-02 15:04:05.999999999`, 1<<63 - 1
	perSecond := int64(time.Second / unit)
	return func(dst, cell []byte) []byte {
		count := signed(cell)
		second := count / perSecond
		if second < firstPlainSecond || second > lastPlainSecond || count == infinity || count == -infinity {
			return unusual(dst, cell)
		}
		t := time.Unix(second, count%perSecond*int64(unit))
		if zone == nil {
			return t.UTC().AppendFormat(dst, layout+`"`)
		}
		t = t.In(zone)
		switch _, offset := t.Zone(); {
		case offset%3600 == 0:
			return t.AppendFormat(dst, layout+`-07"`)
		case offset%60 == 0:
			return t.AppendFormat(dst, layout+`-07:00"`)
		}
		return t.AppendFormat(dst, layout+`-07:00:00"`)
	}
}
