package httpapi

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"qsched/service/schedule"
)

// BodyLimit bounds the body of a request.
type BodyLimit struct {
	bytes   int64
	setting string
}

// RequestLimit is that of every request but an import.
func RequestLimit(bytes int64) BodyLimit { return BodyLimit{bytes, "QSCHED_MAX_REQUEST_BYTES"} }

func importLimit(bytes int64) BodyLimit { return BodyLimit{bytes, "QSCHED_MAX_IMPORT_BYTES"} }

func (l BodyLimit) passedBy(what string) error {
	return schedule.Errorf(schedule.TooLarge, "%s is over %d bytes, the limit (%s)", what, l.bytes, l.setting)
}

// Check refuses a body by its headers, before any of it is read.
func (l BodyLimit) Check(r *http.Request) error {
	if r.ContentLength > l.bytes {
		return l.passedBy("the body")
	}
	if encoding := r.Header.Get("Content-Encoding"); r.ContentLength != 0 && encoding != "" && !strings.EqualFold(encoding, "identity") {
		return schedule.FieldErrorf(schedule.Unreadable, "Content-Encoding", "a compressed body is not read; send it as it is")
	}
	return nil
}

// Read returns a whole body, or else a coded error.
func (l BodyLimit) Read(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if err := l.Check(r); err != nil || r.ContentLength == 0 {
		return nil, err
	}
	return io.ReadAll(l.open(w, r))
}

func (l BodyLimit) open(w http.ResponseWriter, r *http.Request) io.Reader {
	return limitedBody{http.MaxBytesReader(w, r.Body, l.bytes), l}
}

// limitedBody fails with coded errors.
type limitedBody struct {
	io.Reader
	limit BodyLimit
}

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		err = b.limit.passedBy("the body")
	} else if err != nil && !errors.Is(err, io.EOF) {
		err = schedule.Errorf(schedule.Unreadable, "the body did not arrive whole")
	}
	return n, err
}
