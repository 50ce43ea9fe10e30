package httpapi

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// request is a call whose parts have been read and found to be well formed.
type request struct {
	// Service may be bound to the transaction of an idempotency key.
	*scheduling.Service
	http     *gin.Context
	ctx      context.Context
	caller   schedule.Caller
	stopping <-chan struct{}

	// id or name is the path's parameter.
	id    uuid.UUID
	name  string
	query url.Values
	limit BodyLimit
	body  []byte
}

// switches are the query parameters that are true or false.
var switches = []string{"raw", "dryRun", "autoDisabled", "failing", "paused", "prune"}

// readHead refuses all that it can without the body.
func (s *server) readHead(c *gin.Context, r route) (*request, error) {
	req := &request{Service: s.Service, http: c, ctx: c.Request.Context(), caller: callerOf(c), stopping: s.Stopping, limit: RequestLimit(s.MaxRequestBytes)}
	if r.path == importPath {
		req.limit = importLimit(s.MaxImportBytes)
	}
	return req, cmp.Or(req.readPath(), req.readQuery(r), req.limit.Check(c.Request))
}

func (r *request) readPath() (err error) {
	if id, ok := r.http.Params.Get("id"); ok {
		if r.id, err = uuid.Parse(id); err != nil || r.id == uuid.Nil {
			return schedule.Errorf(schedule.NotFound, "%q is not an id; ids are UUIDs", input.Excerpt(id))
		}
	}
	var bad schedule.FieldErrors
	r.name = r.http.Param("name")
	input.Line(&bad, "name", r.name, 255)
	return bad.As(schedule.NotFound)
}

// readQuery refuses a parameter that the route does not take, rather than ignore a misspelt filter.
func (r *request) readQuery(of route) (err error) {
	if r.query, err = url.ParseQuery(r.http.Request.URL.RawQuery); err != nil && !of.mailed {
		return schedule.Errorf(schedule.Unreadable, "the query string cannot be read: %v", err)
	}
	// A switch alone is on. With an empty value, as an unset variable leaves "prune=", it is refused.
	for part := range strings.SplitSeq(r.http.Request.URL.RawQuery, "&") {
		if slices.Contains(switches, part) {
			r.query.Set(part, "true")
		}
	}
	var bad schedule.FieldErrors
	for _, name := range slices.Sorted(maps.Keys(r.query)) {
		if !slices.Contains(of.query, name) && !of.mailed {
			bad.Addf(input.Excerpt(name), "this route has no such parameter%s", cmp.Or(input.DidYouMean(name, of.query), "; /openapi.yaml lists them"))
			break
		}
		if _, err := strconv.ParseBool(strings.ToLower(r.param(name))); err != nil && slices.Contains(switches, name) {
			bad.Addf(name, "it must be true or false")
		}
	}
	return bad.As(schedule.Invalid)
}

// param joins the values of a parameter that is given more than once, as a list does.
func (r *request) param(name string) string { return strings.Join(r.query[name], ",") }

// timeParam undoes a query string's reading of the plus in an offset as a space.
func (r *request) timeParam(name string) string {
	return lostPlus.ReplaceAllString(r.param(name), "$1+$2")
}

var lostPlus = regexp.MustCompile(`(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$`)

func (r *request) isOn(name string) bool {
	on, _ := strconv.ParseBool(strings.ToLower(r.param(name)))
	return on
}

func (r *request) paging() scheduling.Paging {
	return scheduling.Paging{Limit: r.param("limit"), Cursor: r.param("cursor")}
}

func (r *request) edit() scheduling.Edit {
	return scheduling.Edit{Body: r.body, Patch: r.http.Request.Method == http.MethodPatch, Precondition: r.precondition()}
}

// precondition reads If-Match. An entity tag is a number; one that is not matches nothing.
func (r *request) precondition() scheduling.Precondition {
	header := strings.Join(r.http.Request.Header.Values("If-Match"), ",")
	if header == "" || header == "*" {
		return scheduling.Precondition{}
	}
	revisions := []int{}
	for tag := range strings.SplitSeq(header, ",") {
		// A proxy that compresses replies makes their tags weak.
		if revision, err := strconv.Atoi(strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)); err == nil {
			revisions = append(revisions, revision)
		}
	}
	return scheduling.Precondition{IfRevision: revisions}
}
