package httpapi

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"qsched/service/schedule"
)

const methodNotAllowed schedule.Code = "method_not_allowed"

// statuses is the one place where a code becomes HTTP.
var statuses = map[schedule.Code]int{
	schedule.Unreadable:      http.StatusBadRequest,
	schedule.Unauthenticated: http.StatusUnauthorized,
	schedule.Forbidden:       http.StatusForbidden,
	schedule.NotFound:        http.StatusNotFound,
	methodNotAllowed:         http.StatusMethodNotAllowed,
	schedule.Conflict:        http.StatusConflict,
	schedule.Gone:            http.StatusGone,
	schedule.Stale:           http.StatusPreconditionFailed,
	schedule.TooLarge:        http.StatusRequestEntityTooLarge,
	schedule.Invalid:         http.StatusUnprocessableEntity,
	schedule.OverQuota:       http.StatusTooManyRequests,
	schedule.Internal:        http.StatusInternalServerError,
	schedule.Unavailable:     http.StatusServiceUnavailable,
}

// problem is an RFC 9457 document.
type problem struct {
	Type   string               `json:"type"`
	Title  string               `json:"title"`
	Status int                  `json:"status"`
	Code   schedule.Code        `json:"code"`
	Detail string               `json:"detail"`
	Errors schedule.FieldErrors `json:"errors"`
}

// refuse ends a request with an error. One without a code is logged, and not shown.
func (s *server) refuse(c *gin.Context, err error) {
	coded, ok := errors.AsType[*schedule.Error](err)
	if !ok {
		coded = &schedule.Error{Code: schedule.Internal, Message: "something went wrong in qsched; its log has the cause"}
	}
	status := statuses[coded.Code]
	switch {
	case status == http.StatusUnauthorized:
		c.Header("WWW-Authenticate", "Bearer")
	case status == http.StatusServiceUnavailable:
		c.Header("Retry-After", "1")
	case status == http.StatusInternalServerError && c.Request.Context().Err() == nil:
		s.Logger.Error("a request failed", "method", c.Request.Method, "path", c.Request.URL.Path, "error", err)
	}
	body, _ := json.Marshal(problem{
		Type: "about:blank", Title: http.StatusText(status), Status: status,
		Code: coded.Code, Detail: coded.Message, Errors: append(schedule.FieldErrors{}, coded.Fields...),
	})
	c.Abort()
	c.Data(status, "application/problem+json", append(body, '\n'))
}
