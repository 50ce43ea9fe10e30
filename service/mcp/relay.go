package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Relay passes a local client's calls to a node's /mcp, and their replies back, until the client has no more.
// It reads neither arguments nor results, so it needs no change when the tools do. The HTTP client must add the token.
func Relay(ctx context.Context, local sdk.Transport, endpoint string, client http.Client) error {
	connection, err := local.Connect(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	client.Transport = refusalReader{client.Transport}
	r := &relay{local: connection, remote: &sdk.StreamableClientTransport{Endpoint: endpoint, HTTPClient: &client}, cancels: map[jsonrpc.ID]context.CancelFunc{}}
	defer r.calls.Wait()
	for {
		message, err := connection.Read(ctx)
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the client's message: %w", err)
		}
		// A server without sessions asks nothing, and has no use for a notification.
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			r.start(ctx, request)
		} else if ok && request.Method == "notifications/cancelled" {
			r.cancel(request.Params)
		}
	}
}

type relay struct {
	local  sdk.Connection
	remote sdk.Transport
	calls  sync.WaitGroup

	mu      sync.Mutex
	cancels map[jsonrpc.ID]context.CancelFunc
}

func (r *relay) start(ctx context.Context, request *jsonrpc.Request) {
	ctx, cancel := context.WithCancel(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cancels[request.ID] = cancel
	r.calls.Go(func() {
		defer r.end(request.ID)
		if err := r.forward(ctx, request); err != nil {
			_ = r.local.Write(ctx, &jsonrpc.Response{ID: request.ID, Error: wireError(err)}) // it fails only if nobody waits for it
		}
	})
}

func (r *relay) cancel(params json.RawMessage) {
	var cancelled sdk.CancelledParams
	if json.Unmarshal(params, &cancelled) == nil {
		id, _ := jsonrpc.MakeID(cancelled.RequestID)
		r.end(id)
	}
}

func (r *relay) end(id jsonrpc.ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel, ok := r.cancels[id]; ok {
		cancel()
		delete(r.cancels, id)
	}
}

// forward connects for each call, as the SDK gives up a connection for good at its first refusal. Sockets are still reused.
func (r *relay) forward(ctx context.Context, request *jsonrpc.Request) error {
	remote, err := r.remote.Connect(ctx)
	if err != nil {
		return err
	}
	defer remote.Close()
	if err := remote.Write(ctx, request); err != nil {
		return err
	}
	for {
		message, err := remote.Read(ctx)
		if err != nil {
			return err
		}
		if _, last := message.(*jsonrpc.Response); r.local.Write(ctx, message) != nil || last {
			return nil
		}
	}
}

// wireError passes on the node's own error, from which a client may learn which version of the protocol to try.
func wireError(err error) *jsonrpc.Error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: failed.Error() + " (qsched mcp uses QSCHED_URL and QSCHED_TOKEN)"}
	}
	if refused, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return refused
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
}

// refusalReader keeps the cause of a refusal, such as an expired token, where the SDK would report only its status.
type refusalReader struct{ next http.RoundTripper }

func (r refusalReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if response.StatusCode < http.StatusBadRequest || kind != "application/problem+json" && kind != "text/plain" {
		return response, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	var problem refusal
	_ = json.Unmarshal(body, &problem) // plain text is its own detail
	return nil, fmt.Errorf("%s: %s", response.Status, cmp.Or(problem.Detail, strings.TrimSpace(string(body))))
}
