package api

import (
	"strings"
	"testing"

	"qsched/service/schedule"
)

func stepsAndTheirOutputs(t *testing.T, a *tenant) {
	name := a.workflow(object{"outputs": object{"found": "{{steps.look.row.n}}"}, "steps": []object{
		a.step(object{"name": "look", "sql": "SELECT 6 * 7 AS n"}),
		{"name": "twice", "repeat": []object{{"name": "pause", "wait": "0s"}}, "while": "steps.twice.iteration < 2"},
	}})
	path := location(a.follow(name, nil))
	steps := a.run(path) + "/steps"
	all := a.Get(steps)
	expect(t, all, "items.#.name", `["look","twice","pause","pause"]`, "items.#.kind", `["sql","repeat","wait","wait"]`, "items.3.passes", "[2]",
		"items.0.status", "SUCCESS", "items.0.output.row.n", "42", "outputs.found", "42", "workflow.steps.1.repeat.0.name", "pause")
	first := a.Get(steps + "?limit=3")
	expect(t, first, "items.#", "3", "outputs.found", "42")
	expect(t, a.Get(steps+"?limit=1&cursor="+first.Text("nextCursor")), "items.0.key", all.Text("items.3.key"), "nextCursor", "")

	others := a.colleague.Get(steps)
	expect(t, others, "items.#.status", all.Text("items.#.status"), "items.#.output", "[]", "outputs", "")
	if !strings.Contains(others.Text("outputsWithheld"), "resultVisibility") {
		t.Errorf("no reason is given: %s", others.Body)
	}
	patch(a.Client, path, object{"resultVisibility": "TENANT", "storeResults": false}).Want(200)
	expect(t, a.viewer.Get(steps), "outputs.found", "42", "outputsWithheld", "")
	expect(t, a.Get(a.run(path)+"/steps"), "items.#", "4", "items.#.output", "[]", "outputs", "")
	expect(t, a.Get(a.run(a.create(nil))+"/steps"), "items", "[]", "workflow", "")
}

func triggerParameters(t *testing.T, a *tenant) {
	name := a.workflow(object{"inputs": object{"regions": nil, "top": 10}, "outputs": object{"regions": "{{regions}}", "top": "{{top}}"}})
	path := location(a.follow(name, object{"parameters": object{"regions": []string{"EMEA"}, "top": 3}}))
	triggered := a.Post(path+"/trigger", object{"parameters": object{"Regions": []string{"APAC"}}}).Want(202).Header.Get("Location")
	a.Await(triggered, schedule.Success)
	retried := a.Post(triggered+"/retry", nil).Want(202).Header.Get("Location")
	a.Await(retried, schedule.Success)
	for execution, want := range map[string]string{triggered: "APAC", retried: "APAC", a.run(path): "EMEA"} {
		expect(t, a.Get(execution+"/steps"), "outputs.regions.0", want, "outputs.top", "3", "parameters.regions.0", want, "items.#", "1")
	}
}

func runsOutliveTheirWorkflow(t *testing.T, a *tenant) {
	name := a.workflow(object{"inputs": object{"pause": "1h"}, "steps": []object{{"wait": "{{pause}}"}, a.step(object{"name": "after", "sql": "SELECT 1"})}})
	path := location(a.follow(name, object{"overlap": "QUEUE"}))
	waiting := a.Trigger(path)
	behind := a.Post(path+"/trigger", object{"parameters": object{"pause": "0s"}}).Want(202).Header.Get("Location")
	if live := eventually(t, a.Client, waiting+"/steps", "items.0.status", "WAITING"); live.Text("items.0.until") == "" {
		t.Errorf("the wait has no end: %s", live.Body)
	}
	a.Do("PUT", path, a.draft(object{"overlap": "QUEUE"})).Want(200)
	a.Do("DELETE", "/v1/workflows/"+name, nil).Want(204)

	a.Post(waiting+"/cancel", nil).Want(200)
	cancelled := a.Await(waiting, schedule.Cancelled)
	expect(t, a.Get(waiting+"/steps"), "items.#.status", `["STOPPED"]`, "items.0.finishedAt", cancelled.Text("finishedAt"), "items.0.until", "")
	a.Await(behind, schedule.Success)
	expect(t, a.Get(behind+"/steps"), "items.1.name", "after", "workflow.name", name)
}
