package httpapi

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/gin-gonic/gin"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// reply is a whole answer. It is stored as JSON for a request that has an idempotency key.
type reply struct {
	Status   int    `json:"status"`
	Location string `json:"location,omitempty"`
	Revision int    `json:"revision,omitempty"`
	Body     []byte `json:"body,omitempty"`
	// stream, if set, is sent in place of a body.
	stream *stream
}

// answer replies with a use case's view, or passes on its error.
func answer[View any](status int, view View, err error) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	r := reply{Status: status, Body: append(schedule.JSON(view), '\n')}
	r.identify(view)
	return r, nil
}

// identify gives the reply the address and revision of what it shows.
func (r *reply) identify(view any) {
	switch v := view.(type) {
	case scheduling.ScheduleView:
		r.Location, r.Revision = "/v1/schedules/"+v.ID.String(), v.Revision
	case scheduling.SavedQueryView:
		r.Location, r.Revision = "/v1/saved-queries/"+v.ID.String(), v.Revision
	case scheduling.WorkflowView:
		r.Location, r.Revision = "/v1/workflows/"+url.PathEscape(v.Name), v.Version
	case scheduling.ExecutionView:
		r.Location = "/v1/executions/" + v.ID.String()
	case scheduling.SourceView:
		r.Location, r.Revision = "/v1/data-sources/"+url.PathEscape(v.Name), v.Tag()
	case scheduling.CalendarView:
		r.Location, r.Revision = "/v1/calendars/"+url.PathEscape(v.Name), v.Tag()
	case scheduling.TenantView:
		r.Revision = v.Tag()
	case scheduling.BackfillView:
		if v.ID != nil {
			r.Location = "/v1/backfills/" + v.ID.String()
		}
	}
}

func ok[View any](view View, err error) (reply, error) { return answer(http.StatusOK, view, err) }

func created[View any](view View, err error) (reply, error) {
	return answer(http.StatusCreated, view, err)
}

func accepted[View any](view View, err error) (reply, error) {
	return answer(http.StatusAccepted, view, err)
}

func noContent(err error) (reply, error) { return reply{Status: http.StatusNoContent}, err }

// handle reads a request, carries it out and replies.
func (s *server) handle(r route) gin.HandlerFunc {
	return func(c *gin.Context) {
		rep, err := s.carryOut(c, r)
		extendWriteDeadline(c.Writer)
		switch {
		case err != nil:
			s.refuse(c, err)
		case rep.stream != nil:
			s.send(c, rep.stream)
		default:
			rep.write(c)
		}
	}
}

func (s *server) carryOut(c *gin.Context, r route) (rep reply, err error) {
	req, err := s.readHead(c, r)
	if err != nil {
		return rep, err
	}
	serve := func(body []byte) (err error) {
		req.body = body
		rep, err = req.serve(r)
		return err
	}
	if r.takesDocument {
		err = req.WithUpload(req.ctx, req.caller, c.Request.ContentLength, func() io.Reader {
			extendReadDeadline(c.Writer)
			return req.limit.open(c.Writer, c.Request)
		}, serve)
		return rep, err
	}
	body, err := req.limit.Read(c.Writer, c.Request)
	if err == nil {
		err = serve(body)
	}
	return rep, err
}

func (r *request) serve(to route) (reply, error) {
	if to.method != http.MethodPost || to.changesNothing || to.path == importPath {
		return to.serve(r)
	}
	return r.once(to.serve)
}

// once serves a request, unless it has an idempotency key that has been answered before.
func (r *request) once(serve func(*request) (reply, error)) (rep reply, err error) {
	key := r.http.GetHeader("Idempotency-Key")
	if key == "" {
		return serve(r)
	}
	once := scheduling.Repeatable{Key: key, Path: r.http.Request.URL.Path, Content: append([]byte(r.query.Encode()+"\n"), r.body...)}
	stored, replayed, err := r.Once(r.ctx, r.caller, once, func(service *scheduling.Service) ([]byte, error) {
		r.Service = service
		rep, err := serve(r)
		if err != nil {
			return nil, err
		}
		return json.Marshal(rep)
	})
	if err != nil {
		return rep, err
	}
	if replayed {
		r.http.Header("Idempotent-Replayed", "true")
	}
	err = json.Unmarshal(stored, &rep)
	return rep, err
}

func (r reply) write(c *gin.Context) {
	if r.Status == http.StatusCreated || r.Status == http.StatusAccepted {
		c.Header("Location", r.Location)
	}
	if r.Revision > 0 {
		c.Header("ETag", strconv.Quote(strconv.Itoa(r.Revision)))
	}
	if r.Body == nil {
		c.Status(r.Status)
		return
	}
	c.Data(r.Status, "application/json", r.Body)
}
