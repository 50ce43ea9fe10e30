package console

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"

	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func workflowPath(name string) string { return "/workflows/named/" + url.PathEscape(name) }

func listWorkflows(r *request) (reply, error) {
	found, err := r.Workflows(r.ctx, r.caller, r.param("q"), r.paging())
	return page{template: "workflows", Title: "Workflows", Data: found}, err
}

const starterWorkflow = `name: my-workflow
steps:
  - name: count
    sql: SELECT 42 AS answer
    result: true
  - name: breathe
    wait: 2s
`

type workflowPage struct {
	formPage[scheduling.WorkflowView]
	Steps []stepRow
}

func newWorkflow(r *request) (reply, error) {
	var data workflowPage
	data.Form = form{values{"document": {starterWorkflow}}}
	return page{template: "workflow", Title: "New workflow", Data: data}, r.caller.Require(schedule.Editor)
}

func editWorkflow(r *request) (reply, error) {
	found, err := r.Workflow(r.ctx, r.caller, r.name, scheduling.WorkflowSearch{})
	if err != nil {
		return nil, err
	}
	draft, draftErr := found.ToEdit()
	document, yamlErr := manifest.ToYAML(schedule.JSON(draft))
	steps, stepsErr := outline(found)
	v := values{"document": {string(document)}, "revision": {strconv.Itoa(found.Version)}}
	data := workflowPage{formPage[scheduling.WorkflowView]{&found, form{v}}, steps}
	return page{template: "workflow", Title: found.Name, Data: data}, cmp.Or(draftErr, yamlErr, stepsErr)
}

func saveWorkflow(r *request) (reply, error) {
	document := []byte(r.form.get("document"))
	var saved scheduling.WorkflowView
	err := r.WithDocument(r.ctx, r.caller, int64(len(document)), func() error {
		body, err := manifest.ToJSON(document)
		switch {
		case err != nil:
		case int64(len(body)) > r.maxBytes:
			err = r.tooLarge("the workflow, with its aliases spelled out,")
		case r.name == "":
			saved, err = r.CreateWorkflow(r.ctx, r.caller, body)
		default:
			saved, err = r.EditWorkflow(r.ctx, r.caller, r.name, scheduling.Edit{Body: body, Precondition: r.precondition()})
		}
		return blameLines(document, err)
	})
	if schedule.CodeOf(err) == schedule.Stale {
		present, err := r.Workflow(r.ctx, r.caller, r.name, scheduling.WorkflowSearch{})
		return overtaken(present.Version, workflowPath(r.name)+"/versions", err)
	}
	return done(workflowPath(saved.Name), fmt.Sprintf("Saved version %d of %s", saved.Version, saved.Name), err)
}

func deleteWorkflow(r *request) (reply, error) {
	return done("/workflows", "Workflow deleted", r.DeleteWorkflow(r.ctx, r.caller, r.name, scheduling.Precondition{}))
}

func showWorkflowVersions(r *request) (reply, error) {
	versions, err := listRevisions(r,
		func(paging scheduling.Paging) (scheduling.Page[scheduling.WorkflowView], error) {
			return r.WorkflowVersions(r.ctx, r.caller, r.name, paging)
		},
		func(v scheduling.WorkflowView) (scheduling.Authorship, scheduling.WorkflowDraft) {
			return scheduling.Authorship{Revision: v.Version, ChangedBy: v.UpdatedBy, ChangedAt: v.UpdatedAt}, v.WorkflowDraft
		})
	versions.Noun = "Version"
	return page{template: "history", Title: "Versions of " + r.name, Data: historyPage{link{Label: r.name, URL: workflowPath(r.name)}, versions}}, err
}
