// Package conductor serves the scheduler API of Conductor. It translates requests and replies, and holds no rules.
package conductor

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"qsched/service/httpapi"
	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// Config is what the adapter works with.
type Config struct {
	Service         *scheduling.Service
	Searches        scheduling.Searches
	Verify          func(ctx context.Context, token string) (schedule.Caller, error)
	MaxRequestBytes int64
	Logger          *slog.Logger
}

// call is a request whose caller is known.
type call struct {
	*Config
	http   *gin.Context
	ctx    context.Context
	caller schedule.Caller
}

// handler writes its own reply, if that is not empty.
type handler func(*call) error

var routes = []struct {
	methods, path string
	handle        handler
}{
	{"POST", "/scheduler/schedules", (*call).saveSchedule},
	{"GET", "/scheduler/schedules", (*call).listSchedules},
	{"GET", "/scheduler/schedules/search", (*call).searchSchedules},
	{"GET", "/scheduler/schedules/:name", (*call).getSchedule},
	{"DELETE", "/scheduler/schedules/:name", (*call).deleteSchedule},
	{"GET PUT", "/scheduler/schedules/:name/pause", one(scheduling.Pause)},
	{"GET PUT", "/scheduler/schedules/:name/resume", one(scheduling.Resume)},
	{"PUT", "/scheduler/bulk/pause", each(scheduling.Pause)},
	{"PUT", "/scheduler/bulk/resume", each(scheduling.Resume)},
	{"GET", "/scheduler/nextFewSchedules", (*call).preview},
	{"GET", "/scheduler/search/executions", (*call).searchHistory},
	{"POST", "/metadata/workflow", (*call).saveWorkflow},
	{"POST", "/workflow", (*call).startWorkflow},
	{"GET", "/workflow/:id", (*call).getWorkflow},
}

// Mount adds the routes, under /api.
func Mount(router *gin.Engine, config Config) {
	api := router.Group("/api")
	api.POST("/token", config.serve((*call).issueToken))
	for _, r := range routes {
		api.Match(strings.Fields(r.methods), r.path, config.serve((*call).authenticate, r.handle))
	}
	router.Use(refuseUnserved)
}

func (config *Config) serve(handlers ...handler) gin.HandlerFunc {
	return func(g *gin.Context) {
		c := &call{Config: config, http: g, ctx: g.Request.Context()}
		for _, handle := range handlers {
			if err := handle(c); err != nil {
				c.refuse(err)
				return
			}
		}
	}
}

// authenticate never reads a cookie, since a GET can pause a schedule here.
func (c *call) authenticate() (err error) {
	words := strings.Fields(cmp.Or(c.http.GetHeader("X-Authorization"), c.http.GetHeader("Authorization")))
	if len(words) == 0 {
		return schedule.Errorf(schedule.Unauthenticated, "send a token in the header Authorization or X-Authorization; `qsched token` prints one")
	}
	if c.caller, err = c.Verify(c.ctx, words[len(words)-1]); err != nil {
		return err
	}
	httpapi.SetCaller(c.http, c.caller)
	if tenant := c.http.GetHeader("X-Tenant-ID"); tenant != "" && tenant != string(c.caller.Tenant) {
		return schedule.FieldErrorf(schedule.Forbidden, "X-Tenant-ID", "it is not the token's tenant")
	}
	return c.Service.Recognize(c.ctx, c.caller)
}

// issueToken serves the SDKs, which trade a key for a token. The key's secret is the token itself.
func (c *call) issueToken() error {
	var key struct {
		Secret string `json:"keySecret"`
	}
	if _, err := c.readObject(&key); err != nil {
		return err
	}
	_, err := c.Verify(c.ctx, key.Secret)
	return c.reply(map[string]string{"token": key.Secret}, err)
}

func (c *call) body() ([]byte, error) {
	return httpapi.RequestLimit(c.MaxRequestBytes).Read(c.http.Writer, c.http.Request)
}

// readObject passes over unknown fields, as Conductor does. It returns the body too.
func (c *call) readObject(into any) ([]byte, error) {
	body, err := c.body()
	if err == nil {
		body, err = input.Clean(body)
	}
	if err != nil {
		return nil, err
	}
	var bad schedule.FieldErrors
	decode(&bad, "", body, into)
	return body, bad.As(schedule.Invalid)
}

// reply sends a value, unless there is an error to return instead.
func (c *call) reply(value any, err error) error {
	if err == nil {
		c.http.JSON(http.StatusOK, value)
	}
	return err
}
