package httpapi

import (
	"io"
	"strings"

	"qsched/service/input"
	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// importPath takes a larger body than others, and honours an idempotency key itself.
const importPath = "/import"

var (
	exportRoute = on(get, "/export", exportAll, "format")
	importRoute = route{method: post, path: importPath, serve: importAll, query: []string{"dryRun", "paused", "set", "prune"}, takesDocument: true}
)

func exportAll(r *request) (reply, error) {
	accepted := manifest.JSON
	if strings.Contains(strings.ToLower(r.http.GetHeader("Accept")), "yaml") {
		accepted = manifest.YAML
	}
	var bad schedule.FieldErrors
	format := input.Choice(&bad, "format", r.param("format"), accepted, manifest.JSON, manifest.YAML)
	write := func(to io.Writer) error { return r.Export(r.ctx, r.caller, format, to) }
	return reply{stream: buffered("application/"+string(format), write)}, bad.As(schedule.Invalid)
}

// importAll plans before an idempotency key opens its transaction. A request that is sent again gets its first answer,
// even if it could no longer be planned.
func importAll(r *request) (reply, error) {
	options := scheduling.ImportOptions{DryRun: r.isOn("dryRun"), Paused: r.isOn("paused"), Set: r.param("set"), Prune: r.isOn("prune")}
	plan, err := r.PlanImport(r.ctx, r.caller, r.body, options)
	return r.once(func(r *request) (reply, error) {
		if err != nil {
			return reply{}, err
		}
		return ok(r.Import(r.ctx, plan))
	})
}
