package console

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

type handler func(*request) (reply, error)

// request is a visit to a page, or a form that was sent.
type request struct {
	*scheduling.Service
	http     *gin.Context
	ctx      context.Context
	caller   schedule.Caller
	maxBytes int64

	// id or name is the path's parameter. Both are empty for something new.
	id   uuid.UUID
	name string
	form values
}

// formGrowth is how many times longer than its JSON a form can be: it holds
// each value as it is and as it was, percent-encoded once and twice.
const formGrowth = 3 + 5

func (r *request) read() (err error) {
	if id, ok := r.http.Params.Get("id"); ok {
		if r.id, err = uuid.Parse(id); err != nil || r.id == uuid.Nil {
			return schedule.Errorf(schedule.NotFound, "%q is not an id; check that all of the address was copied", input.Excerpt(id))
		}
	}
	var bad schedule.FieldErrors
	r.name = r.http.Param("name")
	if input.Line(&bad, "name", r.name, 255); len(bad) > 0 {
		return bad.As(schedule.NotFound)
	}
	sent := r.http.Request
	if sent.Header.Get("Content-Encoding") != "" {
		return schedule.Errorf(schedule.Unreadable, "a compressed body is not read (Content-Encoding); send it as it is")
	}
	sent.Body = http.MaxBytesReader(r.http.Writer, sent.Body, formGrowth*r.maxBytes)
	err = sent.ParseForm()
	r.form = values(sent.PostForm)
	if _, over := errors.AsType[*http.MaxBytesError](err); over || r.form.size() > r.maxBytes {
		return r.tooLarge("what was sent")
	} else if err != nil {
		return schedule.Errorf(schedule.Unreadable, "the request cannot be read; check the address, and try again")
	}
	return nil
}

func (r *request) tooLarge(what string) error {
	return schedule.Errorf(schedule.TooLarge, "%s is over %d bytes, the limit (QSCHED_MAX_REQUEST_BYTES)", what, r.maxBytes)
}

func (r *request) param(name string) string { return r.http.Query(name) }

const pageSize = 50

func (r *request) paging() scheduling.Paging {
	return scheduling.Paging{Limit: strconv.Itoa(pageSize), Cursor: r.param("cursor")}
}

// allChoices is the page of a list that fills a menu.
var allChoices = scheduling.Paging{Limit: "1000"}

// precondition is the revision, or the tag, that the form was filled from.
func (r *request) precondition() scheduling.Precondition {
	revision, err := strconv.Atoi(r.form.get("revision"))
	if err != nil {
		return scheduling.Precondition{}
	}
	return scheduling.Precondition{IfRevision: []int{revision}}
}

// fromScript tells the console's own scripts from a browser's navigation.
func (r *request) fromScript() bool {
	return strings.HasPrefix(r.http.GetHeader("Accept"), "application/json")
}
