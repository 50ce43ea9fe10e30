package httpapi

import (
	"bufio"
	"io"
	"maps"
	"mime"
	"net/http"

	"github.com/gin-gonic/gin"

	"qsched/service/resultformat"
	"qsched/service/scheduling"
)

// stream is a reply that is written as it is read.
type stream struct {
	header http.Header
	write  func(io.Writer) error
}

// buffered is a stream for a writer of many small pieces.
func buffered(contentType string, write func(io.Writer) error) *stream {
	return &stream{http.Header{"Content-Type": {contentType}}, func(to io.Writer) error {
		out := bufio.NewWriterSize(to, 64<<10)
		if err := write(out); err != nil {
			return err
		}
		return out.Flush()
	}}
}

func (r *request) download(d *scheduling.Download, err error) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	header := http.Header{"Content-Type": {d.Format.ContentType()}}
	header.Set("X-Execution-ID", d.Execution.String())
	if d.Format != resultformat.JSON {
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.FileName}))
	}
	return reply{stream: &stream{header, func(to io.Writer) error {
		defer d.Close()
		if r.http.Request.Method == http.MethodHead {
			return nil
		}
		return resultformat.Write(to, d, d.Options)
	}}}, nil
}

// send cuts the connection if it fails part-way, so that a part cannot pass for the whole.
func (s *server) send(c *gin.Context, body *stream) {
	w := streamWriter{c.Writer, body.header}
	switch err := body.write(w); {
	case err == nil:
		w.describe() // it may have been empty
	case !c.Writer.Written():
		s.refuse(c, err)
	default:
		if c.Request.Context().Err() == nil {
			s.Logger.Error("a download was cut short", "path", c.Request.URL.Path, "error", err)
		}
		panic(http.ErrAbortHandler)
	}
}

// streamWriter holds the headers back until there is something to send, so that an early error can still be a reply.
type streamWriter struct {
	to     gin.ResponseWriter
	header http.Header
}

func (w streamWriter) describe() {
	if !w.to.Written() {
		maps.Copy(w.to.Header(), w.header)
	}
}

func (w streamWriter) Write(p []byte) (int, error) {
	w.describe()
	extendWriteDeadline(w.to)
	return w.to.Write(p)
}
