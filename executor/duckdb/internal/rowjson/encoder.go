//go:build cgo && (linux || darwin)

// Package rowjson writes DuckDB's results as exact JSON, straight from its column vectors.
package rowjson

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"qsched/executor/duckdb/internal/wire"
	"qsched/service/schedule"
)

// maxBytes is where encoding gives up, so that a row that will be refused takes little memory.
const maxBytes = wire.BatchBytes + wire.MaxRowBytes

// Encoder encodes one result, a chunk at a time.
type Encoder struct{ columns []*vector }

// New describes a result and returns its encoder, which shows instants in the given zone.
func New(result *capi.Result, zone *time.Location) ([]schedule.Column, *Encoder, error) {
	var columns []schedule.Column
	var encoder Encoder
	for i := range capi.ColumnCount(result) {
		name := capi.ColumnName(result, i)
		v, err := newVector(capi.ColumnLogicalType(result, i), zone)
		if err != nil {
			return nil, nil, fmt.Errorf("column %q: %w", name, err)
		}
		columns = append(columns, schedule.Column{Name: name, Type: v.typeName})
		encoder.columns = append(encoder.columns, v)
	}
	return columns, &encoder, nil
}

// Load turns to a chunk, which must outlive the calls to AppendRow, and returns its number of rows.
func (e *Encoder) Load(chunk capi.DataChunk) int {
	for i, column := range e.columns {
		column.load(capi.DataChunkGetVector(chunk, capi.IdxT(i)))
	}
	return int(capi.DataChunkGetSize(chunk))
}

// AppendRow appends a row of the chunk as an array, to a batch that is not yet full.
// A row longer than wire.MaxRowBytes is cut short somewhere past that length.
func (e *Encoder) AppendRow(dst []byte, row int) []byte { return appendTuple(dst, e.columns, row) }

// vector is a column, or a part of a nested one: how to encode its type, and where the chunk's values are.
type vector struct {
	id       capi.Type
	typeName string
	children []*vector
	encode   func(dst []byte, row int) []byte

	data, validity unsafe.Pointer
}

func (v *vector) load(handle capi.Vector) {
	v.data, v.validity = capi.VectorGetData(handle), capi.VectorGetValidity(handle)
	for i, child := range v.children {
		switch v.id {
		case capi.TypeList, capi.TypeMap:
			child.load(capi.ListVectorGetChild(handle))
		case capi.TypeArray:
			child.load(capi.ArrayVectorGetChild(handle))
		default:
			child.load(capi.StructVectorGetChild(handle, capi.IdxT(i)))
		}
	}
}

func (v *vector) append(dst []byte, row int) []byte {
	if v.validity != nil && *(*uint64)(unsafe.Add(v.validity, row/64*8))&(1<<(row%64)) == 0 {
		return append(dst, "null"...)
	}
	return v.encode(dst, row)
}

// cell returns a value's bytes, in DuckDB's memory.
func (v *vector) cell(row, width int) []byte {
	if width != varying {
		return unsafe.Slice((*byte)(unsafe.Add(v.data, row*width)), width)
	}
	// A duckdb_string_t is a length, then up to 12 bytes, or else a prefix and a pointer.
	header := v.cell(row, 16)
	length := binary.NativeEndian.Uint32(header)
	if length <= 12 {
		return header[4 : 4+length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&header[8])), length)
}

// span returns which of its child's rows a list holds.
func (v *vector) span(row int) (first, count int) {
	entry := v.cell(row, 16)
	return int(unsigned(entry[:8])), int(unsigned(entry[8:]))
}

// appendEach appends count items, with commas, between a pair of brackets.
func appendEach(dst []byte, brackets string, count int, item func(dst []byte, i int) []byte) []byte {
	dst = append(dst, brackets[0])
	for i := 0; i < count && len(dst) <= maxBytes; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = item(dst, i)
	}
	return append(dst, brackets[1])
}

func appendTuple(dst []byte, fields []*vector, row int) []byte {
	return appendEach(dst, "[]", len(fields), func(dst []byte, i int) []byte { return fields[i].append(dst, row) })
}

func (v *vector) appendRange(dst []byte, first, count int) []byte {
	return appendEach(dst, "[]", count, func(dst []byte, i int) []byte { return v.append(dst, first+i) })
}

// appendKey appends a map's key, which JSON needs to be a string, and its colon.
func (v *vector) appendKey(dst []byte, row int) []byte {
	start := len(dst)
	if dst = v.append(dst, row); dst[start] != '"' {
		dst = appendText(dst[:start], bytes.Clone(dst[start:]))
	}
	return append(dst, ':')
}
