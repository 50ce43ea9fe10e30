package resultstore

import (
	"bytes"
	"context"
	"log/slog"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"

	"qsched/service/durable"
	"qsched/service/schedule"
)

// These tune writing alone: a reader takes any values.
const (
	maxInlineBytes = 16 << 10
	// blockBytes is the size, before compression, that a block of several rows stays within.
	blockBytes = 256 << 10
	// markSpacing counts stored bytes, so the index stays small however well rows compress.
	markSpacing = 512 << 10
)

// buffers hold rows that await compression, and stored bytes that await a file.
type buffers struct{ rows, stored []byte }

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

func (b *buffers) release() {
	if cap(b.rows) <= 2*blockBytes {
		b.rows, b.stored = b.rows[:0], b.stored[:0]
		bufferPool.Put(b)
	}
}

type writer struct {
	ctx              context.Context
	backend          backend
	execution, token uuid.UUID
	maxBytes         int64

	buffers     *buffers // nil once the writer has ended
	footer      footer   // counts only the rows in finished blocks
	waitingRows uint32
	lastMark    int64
	upload      upload // nil while the result fits inline
	uploaded    int64
	failure     *schedule.Failure
}

func (w *writer) Columns(columns []schedule.Column) *schedule.Failure {
	w.footer.columns = append(w.footer.columns, columns...)
	return w.failure
}

func (w *writer) Row(row []byte) *schedule.Failure {
	switch {
	case w.buffers == nil:
		return w.ended()
	case len(row) > maxRowBytes:
		return w.fail(schedule.Failuref(schedule.Permanent, schedule.CodeResultTooLarge,
			"row %d is larger than %s, the most that one row may take: select fewer or shorter values",
			w.footer.rowCount+int64(w.waitingRows)+1, humanize.IBytes(maxRowBytes)))
	case bytes.IndexByte(row, '\n') >= 0:
		return w.fail(schedule.Failuref(schedule.Permanent, schedule.CodeInternal, "the engine's row spans several lines"))
	}
	if len(w.buffers.rows)+len(row) >= blockBytes {
		w.endBlock()
		if failure := w.spill(); failure != nil {
			return failure
		}
	}
	w.buffers.rows = append(append(w.buffers.rows, row...), '\n')
	w.waitingRows++
	return nil
}

func (w *writer) Commit() (schedule.ResultData, *schedule.Failure) {
	if w.buffers == nil {
		return schedule.ResultData{}, w.ended()
	}
	w.endBlock()
	w.buffers.stored = w.footer.appendTo(w.buffers.stored)
	if failure := w.spill(); failure != nil {
		return schedule.ResultData{}, failure
	}
	data := schedule.ResultData{Size: w.size()}
	if w.upload == nil {
		data.Inline = bytes.Clone(w.buffers.stored)
	} else {
		if err := w.upload.Commit(); err != nil {
			return schedule.ResultData{}, w.failStorage(err)
		}
		data.Key, w.upload = fileKey(w.execution, w.token), nil
	}
	w.Abort() // only the buffers are left to give up
	return data, nil
}

func (w *writer) Abort() {
	if w.upload != nil {
		w.upload.Abort()
		w.upload = nil
	}
	if w.buffers != nil {
		w.buffers.release()
		w.buffers = nil
	}
}

func (w *writer) size() int64 { return w.uploaded + int64(len(w.buffers.stored)) }

func (w *writer) endBlock() {
	if w.waitingRows == 0 {
		return
	}
	if offset := w.size(); offset-w.lastMark >= markSpacing {
		w.footer.index = append(w.footer.index, mark{offset: offset, row: w.footer.rowCount})
		w.lastMark = offset
	}
	w.buffers.stored = appendBlock(w.buffers.stored, w.buffers.rows, w.footer.rowCount, w.waitingRows)
	w.footer.rowCount += int64(w.waitingRows)
	w.buffers.rows, w.waitingRows = w.buffers.rows[:0], 0
}

// spill moves the stored bytes to the result's file, once they no longer fit inline.
func (w *writer) spill() *schedule.Failure {
	if w.size() > w.maxBytes {
		return w.fail(schedule.Failuref(schedule.Permanent, schedule.CodeResultTooLarge,
			"the result takes more than %s when compressed: select fewer rows or columns, or raise QSCHED_MAX_RESULT_BYTES",
			humanize.IBytes(uint64(w.maxBytes))))
	}
	if w.size() <= maxInlineBytes {
		return nil
	}
	if w.upload == nil {
		upload, err := w.backend.create(w.ctx, fileKey(w.execution, w.token))
		if err != nil {
			return w.failStorage(err)
		}
		w.upload = upload
	}
	if _, err := w.upload.Write(w.buffers.stored); err != nil {
		return w.failStorage(err)
	}
	w.uploaded, w.buffers.stored = w.size(), w.buffers.stored[:0]
	return nil
}

// fail ends the writer, so that a result that lost a row can never be committed.
func (w *writer) fail(failure *schedule.Failure) *schedule.Failure {
	w.Abort()
	w.failure = failure
	return failure
}

// failStorage leaves the cause to the log, as it names paths and hosts that are not a tenant's business.
func (w *writer) failStorage(cause error) *schedule.Failure {
	if w.ctx.Err() != nil {
		return w.fail(schedule.Failuref(schedule.Interrupted, schedule.CodeStopped, "stopped while storing the result"))
	}
	slog.ErrorContext(w.ctx, "cannot store a result", "execution", w.execution, "error", cause)
	why := "the result store refused it or is out of reach; the server's log has the cause"
	if durable.IsFull(cause) {
		why = "the disk is full; free some space, or keep results for fewer days"
	}
	return w.fail(schedule.Failuref(schedule.Transient, schedule.CodeResultStorage, "the result could not be stored: %s", why))
}

// ended answers a call that follows a failure, Commit or Abort.
func (w *writer) ended() *schedule.Failure {
	if w.failure != nil {
		return w.failure
	}
	return schedule.Failuref(schedule.Permanent, schedule.CodeInternal, "the result was written to after its end")
}
