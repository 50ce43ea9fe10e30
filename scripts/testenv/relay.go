package testenv

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Relay passes TCP connections on to a server, and breaks them when the test says so.
type Relay struct {
	Addr string // the host:port to use in place of the server's

	t           testing.TB
	target      string
	dropReplies atomic.Bool
	goroutines  sync.WaitGroup

	mu       sync.Mutex
	listener net.Listener // nil while refusing
	live     context.Context
	cut      context.CancelFunc // ends live, and with it the connections accepted so far
}

// Proxy starts a relay to the server at target, a host:port.
func Proxy(t testing.TB, target string) *Relay {
	t.Helper()
	r := &Relay{Addr: loopback(FreePort(t)), t: t, target: target}
	r.live, r.cut = context.WithCancel(context.Background())
	r.Refuse(false)
	t.Cleanup(func() {
		r.Refuse(true)
		r.Cut()
		r.goroutines.Wait()
	})
	return r
}

// Cut closes every live connection. New ones are still accepted.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
	r.live, r.cut = context.WithCancel(context.Background())
}

// Refuse makes new connections fail with "connection refused", or work again. Live ones go on.
func (r *Relay) Refuse(refuse bool) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case refuse && r.listener != nil:
		r.listener.Close()
		r.listener = nil
	case !refuse && r.listener == nil:
		listener, err := net.Listen("tcp", r.Addr)
		must(r.t, err)
		r.listener = listener
		r.goroutines.Go(func() { r.accept(listener) })
	}
}

// DropReplies discards what the server sends, or stops doing so. Requests still reach it.
func (r *Relay) DropReplies(drop bool) {
	r.dropReplies.Store(drop)
}

func (r *Relay) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		r.mu.Lock()
		live, refusing := r.live, r.listener != listener
		r.mu.Unlock()
		if refusing {
			client.Close()
			return
		}
		r.goroutines.Go(func() { r.serve(live, client) })
	}
}

// serve relays one connection until either side closes it or live ends.
func (r *Relay) serve(live context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(live, "tcp", r.target)
	if err != nil {
		return
	}
	defer server.Close()
	open, hangUp := context.WithCancel(live)
	defer hangUp()
	pass := func(to io.Writer, from io.Reader, drop func() bool) {
		defer hangUp()
		_, _ = io.Copy(lossyWriter{to, drop}, from) // an error is one more way to hang up
	}
	r.goroutines.Go(func() { pass(server, client, func() bool { return live.Err() != nil }) })
	r.goroutines.Go(func() { pass(client, server, func() bool { return r.dropReplies.Load() || live.Err() != nil }) })
	<-open.Done()
}

// lossyWriter discards what it is given while drop reports true.
type lossyWriter struct {
	to   io.Writer
	drop func() bool
}

func (w lossyWriter) Write(p []byte) (int, error) {
	if w.drop() {
		return len(p), nil
	}
	return w.to.Write(p)
}
