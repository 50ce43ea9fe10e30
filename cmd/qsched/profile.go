package main

import (
	"net"
	"net/http"
	"net/http/pprof"
	"time"
)

// serveProfiles serves /debug/pprof on a listener of its own, if one is asked for.
func (n *node) serveProfiles() error {
	if n.profileListen == "" {
		return nil
	}
	listener, err := net.Listen("tcp", n.profileListen)
	if err != nil {
		return blame("QSCHED_PROFILE_LISTEN", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	n.closers = append(n.closers, server)
	go server.Serve(listener) //nolint:errcheck // it ends when the node closes it
	return nil
}
