package httpapi

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"qsched/service/scheduling"
)

// writeTimeout is how long a client may go without taking any of its reply.
const writeTimeout = time.Minute

// reply is a whole answer. It is stored as JSON for a request that has an idempotency key.
type reply struct {
	Status   int    `json:"status"`
	Location string `json:"location,omitempty"`
	Revision int    `json:"revision,omitempty"`
	Body     []byte `json:"body,omitempty"`
	// download or document, if set, is streamed in place of a body.
	download *scheduling.Download
	document *document
}

// answer replies with a use case's view, or passes on its error.
func answer[View any](status int, view View, err error) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // SQL is full of < and >, and nothing here is served as HTML
	r := reply{Status: status}
	r.identify(view)
	err = encoder.Encode(view)
	r.Body = body.Bytes()
	return r, err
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
		r.Location = "/v1/data-sources/" + url.PathEscape(v.Name)
	case scheduling.CalendarView:
		r.Location = "/v1/calendars/" + url.PathEscape(v.Name)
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

func download(d *scheduling.Download, err error) (reply, error) { return reply{download: d}, err }

// handle reads a request, carries it out and replies.
func (s *server) handle(r route) gin.HandlerFunc {
	return func(c *gin.Context) {
		req, err := s.read(c, r)
		var rep reply
		if err == nil {
			rep, err = carryOut(req, r)
		}
		extendWriteDeadline(c)
		switch {
		case err != nil:
			s.refuse(c, err)
		case rep.download != nil:
			s.stream(c, rep.download)
		case rep.document != nil:
			s.send(c, rep.document)
		default:
			rep.write(c)
		}
	}
}

func carryOut(req *request, r route) (reply, error) {
	if r.method != http.MethodPost || r.changesNothing || r.path == importPath {
		return r.serve(req)
	}
	return req.once(r.serve)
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

// extendWriteDeadline stands in for a timeout on the whole reply, which would cut off long waits and large downloads.
func extendWriteDeadline(c *gin.Context) {
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Now().Add(writeTimeout))
}
