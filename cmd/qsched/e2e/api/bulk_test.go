package api

import (
	"testing"

	"github.com/google/uuid"
)

const bulk = "/v1/schedules/bulk"

func bulkByIDs(t *testing.T, a *tenant) {
	one, two := idOf(a.create(nil)), idOf(a.create(object{"paused": true}))
	theirs := a.colleague.Post("/v1/schedules", a.draft(nil)).Text("id")
	foreign := idOf(newTenant(t, a.node, a.engineURL).create(nil))
	for id, status := range map[string]int{theirs: 403, foreign: 404, uuid.NewString(): 404, "one": 422} {
		a.Post(bulk, object{"action": "delete", "ids": []string{one, id}}).Want(status)
	}
	blames(t, a.Post(bulk, object{"action": "delete", "filter": object{}}), "filter")
	blames(t, a.Post(bulk, object{"action": "stop"}), "action", "ids")
	expect(t, a.admin.Post(bulk, object{"action": "delete", "ids": []string{}}), "matched", "0")
	expect(t, a.Get("/v1/schedules"), "items.#", "3")

	expect(t, a.Post(bulk, object{"action": "PAUSE", "ids": []string{one, two, one}}), "matched", "2", "count", "1")
	expect(t, a.Post(bulk, object{"action": "delete", "filter": object{"status": []string{"paused", "active"}}}), "count", "2")
	expect(t, a.Get("/v1/schedules"), "items.#.id", `["`+theirs+`"]`)
}

func ownerLeaves(t *testing.T, a *tenant) {
	a.create(nil)
	path := a.create(nil)
	a.colleague.Post("/v1/schedules", a.draft(nil)).Want(201)
	leaver := object{"owner": "owner"}
	expect(t, a.admin.Post(bulk, object{"action": "pause", "filter": leaver, "reason": "left"}), "count", "2")
	expect(t, a.Get("/v1/schedules?status=paused"), "items.#.statusReason", `["left","left"]`)

	transfer := object{"action": "transfer", "filter": leaver, "owner": "colleague"}
	a.Post(bulk, transfer).Want(403)
	expect(t, a.admin.Post(bulk, transfer), "count", "2")
	expect(t, a.admin.Post(bulk, transfer), "count", "0")
	expect(t, a.Get("/v1/schedules?owner=colleague"), "items.#", "3")
	a.Post(path+"/trigger", nil).Want(403)
	expect(t, a.Get(a.admin.Trigger(path)), "runAs", "colleague")
}

func bulkInBatches(t *testing.T, a *tenant) {
	for range 1001 { // one more than a batch
		a.create(nil)
	}
	expect(t, a.Post(bulk, object{"action": "pause", "filter": object{}}), "matched", "1001", "count", "1001")
	expect(t, a.With("Idempotency-Key", "all").Post(bulk, object{"action": "disable", "filter": object{}}), "matched", "1001", "count", "1001")
	expect(t, a.Post(bulk, object{"action": "delete", "filter": object{"status": "disabled"}}), "count", "1001")
	expect(t, a.Get("/v1/schedules"), "items", "[]")
}
