package httpapi

import (
	"bufio"
	"io"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"

	"qsched/service/input"
	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// importPath takes a larger body than others, and honours an idempotency key itself.
const importPath = "/import"

var (
	exportRoute = on(get, "/export", exportAll, "format")
	importRoute = on(post, importPath, importAll, "dryRun", "paused", "set", "prune")
)

// document is a reply that is written as it is read.
type document struct {
	contentType string
	write       func(io.Writer) error
}

func exportAll(r *request) (reply, error) {
	accepted := manifest.JSON
	if strings.Contains(strings.ToLower(r.http.GetHeader("Accept")), "yaml") {
		accepted = manifest.YAML
	}
	var bad schedule.FieldErrors
	format := input.Choice(&bad, "format", r.param("format"), accepted, manifest.JSON, manifest.YAML)
	write := func(to io.Writer) error { return r.Export(r.ctx, r.caller, format, to) }
	return reply{document: &document{"application/" + string(format), write}}, bad.As(schedule.Invalid)
}

// send cuts the connection if it fails part-way, as a part of an export would pass for the whole, and have the rest pruned.
func (s *server) send(c *gin.Context, d *document) {
	out := bufio.NewWriterSize(documentWriter{c, d}, 64<<10)
	err := d.write(out)
	if err == nil {
		err = out.Flush()
	}
	switch {
	case err == nil:
	case !c.Writer.Written():
		s.refuse(c, err)
	default:
		if c.Request.Context().Err() == nil {
			s.Logger.Error("an export was cut short", "error", err)
		}
		panic(http.ErrAbortHandler)
	}
}

type documentWriter struct {
	c *gin.Context
	*document
}

func (w documentWriter) Write(p []byte) (int, error) {
	w.c.Header("Content-Type", w.contentType)
	extendWriteDeadline(w.c)
	return w.c.Writer.Write(p)
}

// largeImports has them take turns, as each needs many times its size in memory.
var largeImports = semaphore.NewWeighted(1)

const (
	// largeImportBytes is low because YAML's aliases may make a document a hundred times as large.
	largeImportBytes = 256 << 10
	// importGCPercent holds while one is under way. A node's own setting trades memory for time, and would triple the peak.
	importGCPercent = 40
)

// importAll plans before an idempotency key opens its transaction. A request that is sent again gets its first answer,
// even if it could no longer be planned.
func importAll(r *request) (reply, error) {
	if len(r.body) > largeImportBytes {
		if err := largeImports.Acquire(r.ctx, 1); err != nil {
			return reply{}, err
		}
		defer largeImports.Release(1)
		defer debug.SetGCPercent(debug.SetGCPercent(importGCPercent))
	}
	options := scheduling.ImportOptions{DryRun: r.isOn("dryRun"), Paused: r.isOn("paused"), Set: r.param("set"), Prune: r.isOn("prune")}
	plan, err := r.PlanImport(r.ctx, r.caller, r.body, options)
	return r.once(func(r *request) (reply, error) {
		if err != nil {
			return reply{}, err
		}
		return ok(r.Import(r.ctx, plan))
	})
}
