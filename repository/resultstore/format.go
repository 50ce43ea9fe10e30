package resultstore

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/klauspost/compress/zstd"

	"qsched/service/schedule"
)

// The stored format, which docs/results.md describes. A result is a run of blocks and then a
// footer. All but the rows sits in zstd's skippable frames, so zstdcat prints a result's rows.
const (
	formatVersion = 1
	signature     = "QSR"

	skippableMagic = 0x184D2A50
	skippableSize  = 8
	blockHeadSize  = skippableSize + 12
	markSize       = 16
	trailerSize    = 24

	maxRowBytes = 64 << 20
	// maxBlockBytes bounds what a reader allocates on the word of a length that may be damaged.
	maxBlockBytes = maxRowBytes + 1<<20
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	// One of each serves every result, so their memory follows the cores and not the number of results.
	// They fail only on a bad option.
	compressor, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(blockBytes))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxBlockBytes))

	errDamaged = errors.New("the stored result is damaged")
)

func damaged(why string) error { return fmt.Errorf("%w: %s", errDamaged, why) }

// blockHead precedes each block's zstd frame.
type blockHead struct{ size, rows, checksum uint32 }

// appendBlock compresses count rows, the first of which is row number first.
func appendBlock(dst, rows []byte, first int64, count uint32) []byte {
	start := len(dst)
	dst = compressor.EncodeAll(rows, append(dst, make([]byte, blockHeadSize)...))
	head, frame := dst[start:start], dst[start+blockHeadSize:]
	head = appendSkippable(head, blockHeadSize-skippableSize)
	head = order.AppendUint32(head, uint32(len(frame)))
	head = order.AppendUint32(head, count)
	order.AppendUint32(head, blockChecksum(frame, first+int64(count)))
	return dst
}

func parseBlockHead(b []byte) (blockHead, error) {
	head := blockHead{size: order.Uint32(b[8:]), rows: order.Uint32(b[12:]), checksum: order.Uint32(b[16:])}
	if !isSkippable(b[:blockHeadSize]) || head.size > maxBlockBytes {
		return head, damaged("a block's head is unreadable")
	}
	return head, nil
}

// blockChecksum starts from the number of rows up to the block's end, so it also
// catches a block out of place, and a wrong count in one that was skipped unread.
func blockChecksum(frame []byte, rowsThrough int64) uint32 {
	return crc32.Update(uint32(rowsThrough), castagnoli, frame)
}

func appendSkippable(dst []byte, size int) []byte {
	return order.AppendUint32(order.AppendUint32(dst, skippableMagic), uint32(size))
}

func isSkippable(frame []byte) bool {
	return order.Uint32(frame) == skippableMagic && int(order.Uint32(frame[4:])) == len(frame)-skippableSize
}

// mark says that a block starts at a byte offset, with the row of that number.
type mark struct{ offset, row int64 }

// footer is what a reader needs before any row.
type footer struct {
	columns []schedule.Column
	// index marks some of the blocks, in order, and never the first.
	index    []mark
	rowCount int64
}

func (f *footer) appendTo(dst []byte) []byte {
	columns, _ := json.Marshal(f.columns) // strings alone cannot fail
	start := len(dst)
	dst = compressor.EncodeAll(columns, appendSkippable(dst, 0))
	for _, m := range f.index {
		dst = order.AppendUint64(order.AppendUint64(dst, uint64(m.offset)), uint64(m.row))
	}
	size := len(dst) - start + trailerSize
	order.PutUint32(dst[start+4:], uint32(size-skippableSize))
	dst = order.AppendUint64(dst, uint64(f.rowCount))
	dst = order.AppendUint32(dst, uint32(len(f.index)))
	dst = order.AppendUint32(dst, uint32(size))
	dst = order.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
	return append(append(dst, signature...), formatVersion)
}

// footerSize reads the footer's size from a result's last bytes.
func footerSize(tail []byte) (int64, error) {
	if len(tail) < trailerSize {
		return 0, damaged("it is cut short")
	}
	trailer := tail[len(tail)-trailerSize:]
	if string(trailer[20:23]) != signature {
		return 0, damaged("its end is missing")
	}
	if version := trailer[23]; version != formatVersion {
		return 0, schedule.Errorf(schedule.Unavailable, "the stored result has format version %d, which needs a newer qsched", version)
	}
	size := int64(order.Uint32(trailer[12:]))
	if size < skippableSize+trailerSize || size > maxBlockBytes {
		return 0, damaged("its footer is unreadable")
	}
	return size, nil
}

func parseFooter(b []byte) (footer, error) {
	body, trailer := b[skippableSize:len(b)-trailerSize], b[len(b)-trailerSize:]
	indexStart := len(body) - int(order.Uint32(trailer[8:]))*markSize
	if indexStart < 0 || crc32.Checksum(b[:len(b)-8], castagnoli) != order.Uint32(trailer[16:]) {
		return footer{}, damaged("its footer fails its checksum")
	}
	f := footer{rowCount: int64(order.Uint64(trailer)), index: make([]mark, 0, order.Uint32(trailer[8:]))}
	for m := body[indexStart:]; len(m) > 0; m = m[markSize:] {
		f.index = append(f.index, mark{offset: int64(order.Uint64(m)), row: int64(order.Uint64(m[8:]))})
	}
	columns, err := decompressor.DecodeAll(body[:indexStart], nil)
	if err != nil || json.Unmarshal(columns, &f.columns) != nil {
		return footer{}, damaged("its columns are unreadable")
	}
	return f, nil
}
