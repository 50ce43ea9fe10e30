// Package httpapi is the REST interface. It translates requests and replies, and holds no rules.
package httpapi

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/gin-gonic/gin"

	"qsched/openapi"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// Config is what the API works with.
type Config struct {
	Service *scheduling.Service
	Verify  func(ctx context.Context, token string) (schedule.Caller, error)
	// Ready returns an error while the node cannot serve.
	Ready func(context.Context) error
	// Stopping is closed when the node begins to stop. It ends readiness, and requests that wait.
	Stopping        <-chan struct{}
	MaxRequestBytes int64
	MaxImportBytes  int64
	Logger          *slog.Logger
	// Monitor, if set, wraps every request.
	Monitor gin.HandlerFunc
}

type server struct{ Config }

// New returns the handler of every route.
func New(config Config) *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	s, router := &server{config}, gin.New()
	router.UseEscapedPath = true // an id may hold a slash
	router.HandleMethodNotAllowed = true
	router.ForwardedByClientIP = false
	if config.Monitor != nil {
		router.Use(config.Monitor)
	}
	router.Use(s.observe)

	router.GET("/healthz", func(c *gin.Context) { c.JSON(http.StatusOK, health{"ok"}) })
	router.GET("/readyz", s.readiness)
	router.GET("/openapi.yaml", func(c *gin.Context) { c.Data(http.StatusOK, "application/yaml", openapi.Document) })
	router.Match([]string{http.MethodGet, http.MethodHead}, linkedResult.path, s.handle(linkedResult))
	for _, r := range routes {
		router.Handle(r.method, "/v1"+r.path, s.authenticate, s.handle(r))
	}
	router.NoRoute(func(c *gin.Context) {
		s.refuse(c, schedule.Errorf(schedule.NotFound, "there is no such route; /openapi.yaml lists them"))
	})
	router.NoMethod(func(c *gin.Context) {
		s.refuse(c, schedule.Errorf(methodNotAllowed, "this route takes %s", c.Writer.Header().Get("Allow")))
	})
	return router
}

type health struct {
	Status string `json:"status"`
}

func (s *server) readiness(c *gin.Context) {
	ctx, cancel := context.WithTimeout(c.Request.Context(), 2*time.Second)
	defer cancel()
	select {
	case <-s.Stopping:
		s.refuse(c, schedule.Errorf(schedule.Unavailable, "the node is stopping"))
	default:
		if err := s.Ready(ctx); err != nil {
			s.refuse(c, err)
			return
		}
		c.JSON(http.StatusOK, health{"ready"})
	}
}

// observe logs each request, without its query, which may hold a signature. It also turns a panic into a reply.
func (s *server) observe(c *gin.Context) {
	began := time.Now()
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Cache-Control", "no-store")
	defer func() {
		cause := recover()
		if cause == http.ErrAbortHandler { //nolint:errorlint // it is a panic's value, never wrapped
			panic(cause)
		} else if cause != nil {
			s.refuse(c, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
		level, caller := slog.LevelDebug, callerOf(c)
		if c.Request.Method != http.MethodGet {
			level = slog.LevelInfo
		}
		s.Logger.LogAttrs(c, level, "request",
			slog.String("method", c.Request.Method), slog.String("path", c.Request.URL.Path), slog.Int("status", c.Writer.Status()),
			slog.Duration("took", time.Since(began)), slog.String("tenant", string(caller.Tenant)), slog.String("user", string(caller.User.ID)))
	}()
	c.Next()
}
