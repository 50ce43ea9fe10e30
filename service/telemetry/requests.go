package telemetry

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

var (
	methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	// probes come every few seconds, and would bury the traces that matter.
	probes = []string{"/healthz", "/readyz", "/metrics"}
)

// Request is middleware that measures and traces a request by its route, never by what the client wrote.
func (m *Monitor) Request(c *gin.Context) {
	began, method, route := time.Now(), c.Request.Method, c.FullPath()
	if !slices.Contains(methods, method) {
		method = "OTHER"
	}
	if route == "" {
		route = "other"
	}
	if m.tracer != nil && !slices.Contains(probes, route) {
		defer endRequest(m.tracer.startRequest(c, method, route), c)
	}
	defer func() {
		m.requests.WithLabelValues(method, route, strconv.Itoa(c.Writer.Status())).Inc()
		m.requestDuration.WithLabelValues(method, route).Observe(time.Since(began).Seconds())
	}()
	c.Next()
}

func (t *tracer) startRequest(c *gin.Context, method, route string) trace.Span {
	ctx := propagation.TraceContext{}.Extract(c.Request.Context(), propagation.HeaderCarrier(c.Request.Header))
	ctx, span := t.Start(ctx, method+" "+route, trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(attribute.String("http.request.method", method), attribute.String("http.route", route)))
	c.Request = c.Request.WithContext(ctx)
	return span
}

func endRequest(span trace.Span, c *gin.Context) {
	span.SetAttributes(attribute.Int("http.response.status_code", c.Writer.Status()))
	if c.Writer.Status() >= http.StatusInternalServerError {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}
