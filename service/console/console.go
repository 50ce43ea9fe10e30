// Package console is the web interface. It turns forms into calls of the use cases, and their views into pages.
// It holds no rules: a button is hidden from those who may not use it, but only the use case refuses.
package console

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/secret"
)

// Config is what the console works with.
type Config struct {
	Service  *scheduling.Service
	Verify   func(ctx context.Context, token string) (schedule.Caller, error)
	Box      *secret.Box
	SignOuts SignOuts
	// PublicURL is where browsers reach the console.
	PublicURL *url.URL
	// OIDC turns on sign-in through an identity provider, if it has a ClientID.
	OIDC            OIDC
	MaxRequestBytes int64
	Logger          *slog.Logger
}

// Console serves the pages.
type Console struct {
	Config
	origins    *http.CrossOriginProtection
	provider   provider
	invitation invitation
}

// Mount adds the console's routes, and gives browsers a page for any unknown path outside the APIs.
func Mount(router *gin.Engine, config Config) (*Console, error) {
	c := &Console{Config: config, origins: http.NewCrossOriginProtection()}
	// A proxy may send another Host than the one that the browser used.
	if err := c.origins.AddTrustedOrigin(config.PublicURL.Scheme + "://" + config.PublicURL.Host); err != nil {
		return nil, err
	}
	router.GET("/assets/:version/*path", serveAsset)
	for _, r := range c.signInRoutes() {
		router.Handle(r.method, r.path, c.handle(r.serve))
	}
	for _, r := range routes {
		router.Handle(r.method, r.path, c.handle(c.signedIn(r.serve)))
	}
	router.Use(c.catchUnknown)
	return c, nil
}

// apiRoots are the first segments of the paths that programs call.
var apiRoots = []string{"v1", "api", "mcp", "downloads", "metrics"}

func (c *Console) catchUnknown(g *gin.Context) {
	root, _, _ := strings.Cut(strings.TrimLeft(g.Request.URL.Path, "/"), "/")
	if g.FullPath() != "" || g.Request.Method != http.MethodGet || slices.Contains(apiRoots, strings.ToLower(root)) {
		return
	}
	g.Abort()
	c.handle(func(r *request) (reply, error) {
		_ = c.identify(r) // the page is the same for anyone, but for its menu
		return nil, schedule.Errorf(schedule.NotFound, "there is no page at this address")
	})(g)
}

const contentSecurityPolicy = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// writeTimeout is counted from when a reply is ready, as testing a query may take as long as the server allows a request.
const writeTimeout = time.Minute

func (c *Console) handle(serve handler) gin.HandlerFunc {
	return func(g *gin.Context) {
		g.Header("Content-Security-Policy", contentSecurityPolicy)
		g.Header("Referrer-Policy", "same-origin")
		g.Header("Cross-Origin-Opener-Policy", "same-origin")
		r := &request{Service: c.Service, http: g, ctx: g.Request.Context(), maxBytes: c.MaxRequestBytes}
		var rep reply
		err := c.checkOrigin(g.Request)
		if err == nil {
			rep, err = serve(r)
		}
		_ = http.NewResponseController(g.Writer).SetWriteDeadline(time.Now().Add(writeTimeout))
		if err == nil {
			err = rep.write(r)
		}
		if err != nil {
			c.refuse(r, err)
		}
	}
}

func (c *Console) checkOrigin(r *http.Request) error {
	if c.origins.Check(r) != nil {
		return schedule.Errorf(schedule.Forbidden, "the request came from another site; make the change from the console's own pages")
	}
	return nil
}

// signedIn lets a handler see only requests that have a caller, and that have been read.
func (c *Console) signedIn(serve handler) handler {
	return func(r *request) (reply, error) {
		if err := c.identify(r); err != nil {
			return nil, err
		}
		if err := r.read(); err != nil {
			return nil, err
		}
		if drawnFor := r.form.get("account"); drawnFor != "" && drawnFor != accountOf(r.caller) {
			return nil, schedule.Errorf(schedule.Unauthenticated, "this browser has signed in as someone else since the page was opened, so nothing was done")
		}
		if err := c.Service.Recognize(r.ctx, r.caller); err != nil {
			return nil, err
		}
		return serve(r)
	}
}
