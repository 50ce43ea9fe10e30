package notifier

import (
	"errors"
	"slices"
	"sync"

	"github.com/google/uuid"

	"qsched/notifier/compose"
	"qsched/service/resultformat"
	"qsched/service/schedule"
)

// attachments converts results to files. It keeps the latest few, since a notice's recipients come one after another.
type attachments struct {
	limit int64

	mu     sync.Mutex
	recent []*conversion
}

type conversion struct {
	execution uuid.UUID
	format    resultformat.Format

	// mu is held while the file is made, so the other recipients wait for it.
	mu   sync.Mutex
	file *compose.Attachment
}

func (a *attachments) convert(execution uuid.UUID, result schedule.ResultReader, format resultformat.Format) (compose.Attachment, error) {
	c := a.find(execution, format)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		return *c.file, nil
	}
	out, file := cappedBuffer{limit: a.limit}, compose.Attachment{Limit: a.limit}
	switch err := resultformat.Write(&out, result, resultformat.Options{Format: format, Limit: -1}); {
	case err == nil:
		file.Data = out.data
	case errors.Is(err, errOverLimit):
		file.Omitted = compose.OverLimit
	case schedule.CodeOf(err) == schedule.TooLarge:
		file.Omitted = compose.TooWide
	default:
		return file, err
	}
	c.file = &file
	return file, nil
}

func (a *attachments) find(execution uuid.UUID, format resultformat.Format) *conversion {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.recent {
		if c.execution == execution && c.format == format {
			return c
		}
	}
	if len(a.recent) == mailSenders {
		a.recent = slices.Delete(a.recent, 0, 1)
	}
	c := &conversion{execution: execution, format: format}
	a.recent = append(a.recent, c)
	return c
}

func (a *attachments) forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recent = nil
}

var errOverLimit = errors.New("the attachment is over its limit")

// cappedBuffer fails at the write that passes its limit, which ends the conversion.
type cappedBuffer struct {
	data  []byte
	limit int64
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if int64(len(b.data)+len(p)) > b.limit {
		return 0, errOverLimit
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
