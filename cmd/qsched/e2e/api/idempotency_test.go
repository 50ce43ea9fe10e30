package api

import (
	"testing"

	"qsched/cmd/qsched/e2e"
)

func idempotentReplay(t *testing.T, a *tenant) {
	keyed, body := a.With("Idempotency-Key", "first try"), a.draft(nil)
	blames(t, keyed.Post("/v1/schedules", a.draft(object{"priority": 0})), "priority") // a refusal does not use the key up
	first := keyed.Post("/v1/schedules", body)
	path := location(first)
	patch(a.Client, path, object{"description": "since changed"}).Want(200)

	again := keyed.Post("/v1/schedules", body)
	if location(again) != path || string(again.Body) != string(first.Body) {
		t.Errorf("got %s, and then %s", first.Body, again.Body)
	}
	if first.Header.Get("Idempotent-Replayed") != "" || again.Header.Get("Idempotent-Replayed") != "true" {
		t.Errorf("only the replay should be marked: %v, then %v", first.Header, again.Header)
	}
	blames(t, keyed.Post("/v1/schedules", a.draft(nil)), "Idempotency-Key")
	expect(t, a.Get("/v1/schedules"), "items.#", "1")

	keyed.Post(path+"/pause", nil).Want(200)
	a.Post(path+"/resume", nil).Want(200)
	expect(t, keyed.Post(path+"/pause", nil), "status", "PAUSED")
	expect(t, a.Get(path), "status", "ACTIVE")
}

func idempotencyScope(t *testing.T, a *tenant) {
	other := newTenant(t, a.node, a.engineURL)
	one, two := a.create(nil), a.create(nil)
	made := map[string]bool{}
	for _, call := range []struct {
		client *e2e.Client
		path   string
	}{{a.Client, one}, {a.Client, two}, {a.admin, one}, {other.Client, other.create(nil)}} {
		made[call.client.With("Idempotency-Key", "same").Trigger(call.path)] = true
	}
	if len(made) != 4 {
		t.Errorf("another path, user and tenant should each get an execution of their own: %v", made)
	}
	other.With("Idempotency-Key", "same").Post(one+"/trigger", nil).Want(404)
}

func concurrentIdempotency(t *testing.T, a *tenant) {
	path, keyed := a.create(nil), a.With("Idempotency-Key", "at once")
	replies := race(t, map[int]int{202: 30}, func(int) (e2e.Reply, error) { return keyed.Try("POST", path+"/trigger", nil) })
	history := a.Get(path + "/executions")
	expect(t, history, "items.#", "1")
	for _, reply := range replies {
		expect(t, reply, "id", history.Text("items.0.id"))
	}
}
