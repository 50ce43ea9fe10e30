package httpapi

import (
	"log/slog"
	"net/http"
	"time"
)

// What a client is allowed, on every listener.
const (
	maxHeaderBytes = 128 << 10
	headerTimeout  = 10 * time.Second
	readTimeout    = time.Minute
	// writeTimeout is how long a client may go without taking any of its reply.
	writeTimeout = time.Minute
	idleTimeout  = 2 * time.Minute
)

// NewServer returns a server that gives up on clients that are slow or silent.
func NewServer(handler http.Handler, logger *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn), MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
	}
}

// extendWriteDeadline stands in for a timeout on the whole reply, which would cut off long waits and large downloads.
func extendWriteDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
}

// extendReadDeadline keeps the time that a request waited for its turn from counting against its body.
func extendReadDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout))
}
