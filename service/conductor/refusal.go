package conductor

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"qsched/service/httpapi"
	"qsched/service/schedule"
)

type refusal struct {
	Status           int               `json:"status"`
	Message          string            `json:"message"`
	Instance         string            `json:"instance"`
	Retryable        bool              `json:"retryable"`
	ValidationErrors []validationError `json:"validationErrors,omitempty"`
}

type validationError struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (c *call) refuse(err error) {
	coded := c.fitToShow(err)
	r := refusal{Status: httpapi.StatusOf(coded.Code), Message: coded.Message, Instance: "qsched", Retryable: coded.Code == schedule.Unavailable}
	if coded.Code == schedule.Invalid {
		r.Status = http.StatusBadRequest
	}
	for _, fault := range coded.Fields {
		r.ValidationErrors = append(r.ValidationErrors, validationError{Path: fault.Field, Message: fault.Message})
	}
	c.http.JSON(r.Status, r)
}

// fitToShow logs an error that has no code, and hides its text.
func (c *call) fitToShow(err error) *schedule.Error {
	if coded, ok := errors.AsType[*schedule.Error](err); ok {
		return coded
	}
	if c.ctx.Err() == nil {
		c.Logger.Error("a request failed", "method", c.http.Request.Method, "path", c.http.Request.URL.Path, "error", err)
	}
	return &schedule.Error{Code: schedule.Internal, Message: "something went wrong in qsched; its log has the cause"}
}

// respell gives the fields that an error blames their names in Conductor.
func respell(err error, name func(field string) string) error {
	coded, ok := errors.AsType[*schedule.Error](err)
	if !ok || len(coded.Fields) == 0 {
		return err
	}
	var renamed schedule.FieldErrors
	for _, fault := range coded.Fields {
		renamed.Addf(name(fault.Field), "%s", fault.Message)
	}
	return renamed.As(coded.Code)
}

// refuseUnserved answers in Conductor's shape where the router would answer in that of /v1.
func refuseUnserved(g *gin.Context) {
	if g.FullPath() != "" || !strings.HasPrefix(g.Request.URL.Path+"/", "/api/") {
		return
	}
	status, message := g.Writer.Status(), "qsched serves only Conductor's scheduler routes, POST /api/metadata/workflow, POST /api/workflow and GET /api/workflow/{id}"
	if status == http.StatusMethodNotAllowed {
		message = "this route takes " + g.Writer.Header().Get("Allow")
	}
	g.AbortWithStatusJSON(status, refusal{Status: status, Message: message, Instance: "qsched"})
}
