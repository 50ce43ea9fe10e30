package httpapi

import (
	"mime"
	"net/http"

	"github.com/gin-gonic/gin"

	"qsched/service/resultformat"
	"qsched/service/scheduling"
)

// stream writes a result. If that fails part-way the connection is cut, so that a part cannot pass for the whole.
func (s *server) stream(c *gin.Context, d *scheduling.Download) {
	defer d.Close()
	if c.Request.Method == http.MethodHead {
		describeDownload(c, d)
		return
	}
	switch err := resultformat.Write(&downloadWriter{c: c, download: d}, d, d.Options); {
	case err == nil && !c.Writer.Written():
		describeDownload(c, d) // an empty file
	case err == nil:
	case !c.Writer.Written():
		s.refuse(c, err)
	default:
		if c.Request.Context().Err() == nil {
			s.Logger.Error("a download was cut short", "execution", d.Execution, "error", err)
		}
		panic(http.ErrAbortHandler)
	}
}

func describeDownload(c *gin.Context, d *scheduling.Download) {
	c.Header("Content-Type", d.Format.ContentType())
	c.Header("X-Execution-ID", d.Execution.String())
	if d.Format != resultformat.JSON {
		c.Header("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.FileName}))
	}
}

// downloadWriter holds the headers back until there is something to send, so that an early error can still be a reply.
type downloadWriter struct {
	c        *gin.Context
	download *scheduling.Download
}

func (w *downloadWriter) Write(p []byte) (int, error) {
	if !w.c.Writer.Written() {
		describeDownload(w.c, w.download)
	}
	extendWriteDeadline(w.c)
	return w.c.Writer.Write(p)
}
