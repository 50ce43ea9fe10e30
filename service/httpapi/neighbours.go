package httpapi

import (
	"io"
	"log/slog"

	"github.com/gin-gonic/gin"

	"qsched/service/schedule"
)

// StatusOf lets the other handlers on the router refuse with the API's statuses.
func StatusOf(code schedule.Code) int { return statuses[code] }

// SetCaller names the caller of such a handler in the request's log line. It grants nothing.
func SetCaller(c *gin.Context, caller schedule.Caller) { c.Set(callerKey, caller) }

// Stream sends a document as the API does, so that a part of it cannot pass for the whole.
func Stream(c *gin.Context, contentType string, write func(io.Writer) error) {
	(&server{Config{Logger: slog.Default()}}).send(c, buffered(contentType, write))
}
