package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// flushTimeout is how long a stopping node waits for the receiver to take its last spans.
const flushTimeout = 5 * time.Second

type tracer struct {
	trace.Tracer
	provider *sdktrace.TracerProvider
}

// newTracer returns nil unless traces are asked for. The SDK reads the rest of its variables itself.
func newTracer(ctx context.Context, config Config) (*tracer, error) {
	var options []otlptracehttp.Option
	if config.TracesURL != "" {
		receiver, err := parseReceiver("QSCHED_TRACES_URL", config.TracesURL)
		if err != nil {
			return nil, err
		}
		if strings.Trim(receiver.Path, "/") == "" {
			receiver.Path = "/v1/traces"
		}
		options = append(options, otlptracehttp.WithEndpointURL(receiver.String()))
	} else if wanted, err := environmentWantsTraces(); !wanted {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { config.Logger.Warn("tracing failed", "error", err) }))
	exporter, err := otlptracehttp.New(ctx, options...)
	if err != nil {
		return nil, fmt.Errorf("the OTEL_EXPORTER_OTLP_ variables: %w", err)
	}
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "qsched"), attribute.String("service.instance.id", config.Node)), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service), sdktrace.WithIDGenerator(ids{}))
	return &tracer{Tracer: provider.Tracer("qsched"), provider: provider}, nil
}

func environmentWantsTraces() (bool, error) {
	variable := func(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv("OTEL_" + name))) }
	exporter := func(name string) string {
		return cmp.Or(variable("EXPORTER_OTLP_TRACES_"+name), variable("EXPORTER_OTLP_"+name))
	}
	switch {
	case exporter("ENDPOINT") == "", variable("SDK_DISABLED") == "true", variable("TRACES_EXPORTER") == "none":
		return false, nil
	case exporter("PROTOCOL") == "grpc":
		return false, errors.New("OTEL_EXPORTER_OTLP_PROTOCOL is grpc, and qsched sends traces over HTTP only: set it to http/protobuf, with the receiver's HTTP port (usually 4318)")
	default:
		// Given one that it cannot read, the SDK would send to localhost instead.
		_, err := parseReceiver("OTEL_EXPORTER_OTLP_ENDPOINT, or its TRACES_ form,", exporter("ENDPOINT"))
		return err == nil, err
	}
}

func parseReceiver(setting, text string) (*url.URL, error) {
	receiver, err := url.Parse(text)
	if err != nil || receiver.Host == "" || receiver.User != nil || receiver.Scheme != "http" && receiver.Scheme != "https" {
		return nil, errors.New(setting + " must be a URL such as http://collector:4318; put credentials in OTEL_EXPORTER_OTLP_HEADERS")
	}
	return receiver, nil
}

func (t *tracer) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	return t.provider.Shutdown(ctx)
}

// ids are random, except that an execution's span takes them from its id. Every node can
// thus work out the same span, and whether it is sampled, with nothing stored or passed on.
type ids struct{}

type executionKey struct{}

func (ids) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	var bytes [sha256.Size]byte
	if execution, ok := ctx.Value(executionKey{}).(uuid.UUID); ok {
		bytes = sha256.Sum256(execution[:]) // samplers need the bits to be even, which a UUID's are not
	} else {
		rand.Read(bytes[:])
	}
	return trace.TraceID(bytes[:16]), trace.SpanID(bytes[16:24])
}

func (i ids) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := i.NewIDs(ctx)
	return id
}

const traceparent = "traceparent"

func traceparentOf(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceparent]
}

// under returns a context whose span is the one that a traceparent names, if any.
func under(parent string) context.Context {
	return propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{traceparent: parent})
}
