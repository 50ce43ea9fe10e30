package api

import (
	"strings"
	"testing"

	"qsched/service/schedule"
)

func resultVisibility(t *testing.T, a *tenant) {
	path := a.create(nil)
	result := a.run(path) + "/result"
	refused(t, a.viewer.Do("GET", result, nil), 403, "resultVisibility")
	patch(a.Client, path, object{"resultVisibility": "TENANT"}).Want(200)
	a.viewer.Get(result)
	a.colleague.Get(path + "/result")
	newTenant(t, a.node, a.engineURL).admin.Do("GET", result, nil).Want(404)
	patch(a.Client, path, object{"resultVisibility": nil}).Want(200)
	a.colleague.Do("GET", result, nil).Want(403)
}

func changeOfOwner(t *testing.T, a *tenant) {
	path, handOn := a.create(nil), object{"owner": "colleague"}
	before := a.run(path) + "/result"
	patch(a.Client, path, handOn).Want(403)
	expect(t, patch(a.admin, path, handOn), "owner", "colleague")
	expect(t, a.admin.Do("PUT", path, a.draft(nil)), "owner", "colleague")
	patch(a.Client, path, object{"priority": 1}).Want(403)

	// The rows were read with the former owner's rights, so the new one can neither read nor publish them.
	patch(a.colleague, path, object{"resultVisibility": "TENANT"}).Want(200)
	a.Get(before)
	a.colleague.Do("GET", before, nil).Want(403)
	a.colleague.Do("GET", path+"/result", nil).Want(403)
	a.viewer.Do("GET", before, nil).Want(403)

	stuck, retrying := a.stuck(t)
	waiting := a.Trigger(stuck)
	patch(a.admin, stuck, handOn).Want(200)
	a.Await(retrying, schedule.Cancelled)
	a.Await(waiting, schedule.Cancelled)
}

func resultFormats(t *testing.T, a *tenant) {
	path := a.create(object{"name": "Revenue / région", "queryText": "SELECT 9223372036854775805 + range AS id, 1.50 AS id, '=A1' AS note FROM range(3)"})
	result := a.run(path) + "/result"
	expect(t, a.Get(result+"?offset=1&limit=1"), "columns.#.name", `["id","id","note"]`, "rows", `[[9223372036854775806,"1.50","=A1"]]`, "rowCount", "3")
	expect(t, a.Get(path+"/result?offset=9"), "rows", "[]")
	for query, want := range map[string]string{
		"format=CSV&limit=1":           "\uFEFFid,id,note\r\n9223372036854775805,1.50,'=A1\r\n",
		"format=csv&offset=2&raw=true": "id,id,note\r\n9223372036854775807,1.50,=A1\r\n",
		"format=ndjson&offset=2":       `{"id":9223372036854775807,"id_2":"1.50","note":"=A1"}` + "\n",
		"format=ndjson&limit=0":        "",
	} {
		if got := string(a.Get(result + "?" + query).Body); got != want {
			t.Errorf("?%s: got %q, want %q", query, got, want)
		}
	}
	for format, magic := range map[string]string{"xlsx": "PK", "parquet": "PAR1"} {
		file := a.Get(result + "?format=" + format)
		if name := file.Header.Get("Content-Disposition"); !strings.HasPrefix(string(file.Body), magic) || !strings.Contains(name, "."+format) {
			t.Errorf("%s: got %q, starting %.10q", format, name, file.Body)
		}
	}
	blames(t, a.Do("GET", result+"?format=xml&offset=-1&limit=all", nil), "format", "offset", "limit")
}

func missingResults(t *testing.T, a *tenant) {
	a.Do("GET", a.create(nil)+"/result", nil).Want(404)
	refused(t, a.Do("GET", a.run(a.create(object{"storeResults": false}))+"/result", nil), 404, "storeResults")
	_, execution := a.stuck(t)
	refused(t, a.Do("GET", execution+"/result", nil), 409, "RETRYING")
	a.Post(execution+"/retry", nil).Want(409)
	a.Post(execution+"/cancel", nil).Want(200)
	refused(t, a.Do("GET", execution+"/result", nil), 404, "CANCELLED")
	expect(t, a.Post(execution+"/retry", nil), "retryOf", idOf(execution), "scheduledAt", a.Get(execution).Text("scheduledAt"))
}

func backfillSummaries(t *testing.T, a *tenant) {
	path := a.create(nil)
	for _, day := range []string{"2020-02-29", "2024-02-29"} {
		backfill := a.Post(path+"/backfill", object{"from": day, "to": day, "force": true}).Want(202).Header.Get("Location")
		sent := eventually(t, a.viewer, backfill+"/deliveries", "items.#.status", `["SAVED_LOCALLY"]`)
		expect(t, sent, "items.0.event", "BACKFILL_ENDED", "items.0.recipient", "owner@example.com")
	}
}
