package api

import (
	"strconv"
	"testing"

	"qsched/cmd/qsched/e2e"
)

// editsByTag is for what has no revision: of the edits that start from one reading, one goes through.
func editsByTag(t *testing.T, a *tenant) {
	source := object{"name": "spare", "engineType": "POSTGRES", "url": deadEnd(t).url("password")}
	for _, thing := range []struct {
		editor       *e2e.Client
		method, path string
		edit         func(i int) object
	}{
		{a.Client, "PATCH", location(a.Post("/v1/calendars", object{"name": "off", "dates": []string{}})), func(i int) object { return object{"description": strconv.Itoa(i)} }},
		{a.admin, "PATCH", location(a.admin.Post("/v1/data-sources", source)), func(i int) object { return object{"maxConcurrency": i + 1} }},
		{a.operator, "PUT", "/v1/admin/tenants/" + a.id, func(i int) object { return object{"share": i + 2} }},
	} {
		current := func() *e2e.Client {
			return thing.editor.With("If-Match", thing.editor.Get(thing.path).Header.Get("ETag"))
		}
		var read *e2e.Client
		for round := range 3 {
			read = current()
			a.create(nil) // usage is no edit
			race(t, map[int]int{200: 1, 412: 7}, func(i int) (e2e.Reply, error) { return read.Try(thing.method, thing.path, thing.edit(8*round+i)) })
		}
		if thing.method == "PATCH" {
			refused(t, read.Do("DELETE", thing.path, nil), 412, "changed since")
			current().Do("DELETE", thing.path, nil).Want(204)
		}
	}
}
