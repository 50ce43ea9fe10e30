package resultstore

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
	"sort"

	"qsched/service/schedule"
)

// tailBytes is a guess at the footer's size that nearly always saves a second read.
const tailBytes = 32 << 10

type reader struct {
	source
	footer
	// blocksEnd is the offset at which the footer starts.
	blocksEnd int64
}

func newReader(src source, size int64) (*reader, error) {
	tail, err := readTail(src, size, min(size, tailBytes))
	if err != nil {
		return nil, err
	}
	length, err := footerSize(tail)
	if err == nil && length > int64(len(tail)) {
		tail, err = readTail(src, size, length)
	}
	if err != nil {
		return nil, err
	}
	foot, err := parseFooter(tail[int64(len(tail))-length:])
	return &reader{source: src, footer: foot, blocksEnd: size - length}, err
}

func readTail(src source, size, length int64) ([]byte, error) {
	if length <= 0 || length > size {
		return nil, damaged("it is cut short")
	}
	section, err := src.section(size-length, length)
	if err != nil {
		return nil, err
	}
	defer section.Close()
	return readExactly(section, nil, int(length))
}

// readExactly reads n bytes, into buffer if they fit.
func readExactly(r io.Reader, buffer []byte, n int) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], n)[:n]
	_, err := io.ReadFull(r, buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = damaged("it is cut short")
	}
	return buffer, err
}

func (r *reader) Columns() []schedule.Column { return r.columns }

func (r *reader) RowCount() int64 { return r.rowCount }

func (r *reader) Rows(offset, limit int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		from := min(max(offset, 0), r.rowCount)
		if count := min(limit, r.rowCount-from); count > 0 {
			if err := r.scan(from, from+count, yield); err != nil {
				yield(nil, err)
			}
		}
	}
}

// scan yields the rows numbered from up to, but not including, to.
func (r *reader) scan(from, to int64, yield func([]byte, error) bool) error {
	start, end := r.span(from, to)
	section, err := r.section(start.offset, end-start.offset)
	if err != nil {
		return err
	}
	defer section.Close()
	buffers := bufferPool.Get().(*buffers)
	defer buffers.release()

	for row := start.row; row < to; {
		head, err := buffers.readBlock(section)
		if err != nil {
			return err
		}
		first, count := row, int64(head.rows)
		if row += count; row <= from {
			continue
		}
		if err := buffers.decompress(head, row); err != nil {
			return err
		}
		chunk := skipRows(buffers.rows, from-first)
		if row > to {
			chunk = chunk[:len(chunk)-len(skipRows(chunk, to-max(from, first)))]
		}
		if !yield(chunk, nil) {
			break
		}
	}
	return nil
}

// span returns the nearest marked block that starts at or before from, and an offset past row to-1.
func (r *reader) span(from, to int64) (start mark, end int64) {
	firstAfter := func(row int64) int {
		return sort.Search(len(r.index), func(i int) bool { return r.index[i].row > row })
	}
	if i := firstAfter(from); i > 0 {
		start = r.index[i-1]
	}
	if i := firstAfter(to - 1); i < len(r.index) {
		return start, r.index[i].offset
	}
	return start, r.blocksEnd
}

// readBlock reads the next block's frame into b.stored.
func (b *buffers) readBlock(r io.Reader) (head blockHead, err error) {
	if b.stored, err = readExactly(r, b.stored, blockHeadSize); err != nil {
		return head, err
	}
	if head, err = parseBlockHead(b.stored); err != nil {
		return head, err
	}
	b.stored, err = readExactly(r, b.stored, int(head.size))
	return head, err
}

// decompress checks the frame in b.stored and expands it into b.rows.
func (b *buffers) decompress(head blockHead, rowsThrough int64) (err error) {
	if blockChecksum(b.stored, rowsThrough) != head.checksum {
		return damaged("a block fails its checksum")
	}
	b.rows, err = decompressor.DecodeAll(b.stored, b.rows[:0])
	if err != nil || bytes.Count(b.rows, []byte{'\n'}) != int(head.rows) {
		return damaged("a block does not hold its rows")
	}
	return nil
}

func skipRows(rows []byte, count int64) []byte {
	for range count {
		rows = rows[bytes.IndexByte(rows, '\n')+1:]
	}
	return rows
}

// inline is the source of a result that has no file.
type inline []byte

func (b inline) section(offset, length int64) (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(b), offset, length)), nil
}

func (inline) Close() error { return nil }
