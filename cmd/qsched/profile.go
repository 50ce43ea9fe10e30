package main

import (
	"context"
	"net/http"
	"net/http/pprof"
)

// mountProfiles serves /debug/pprof on a listener of its own, if one is asked for.
func (n *node) mountProfiles(context.Context) error {
	routes := http.NewServeMux()
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return blame("QSCHED_PROFILE_LISTEN", n.serveAside(n.profileListen, routes))
}
