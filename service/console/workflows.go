package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v4"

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
	document, yamlErr := manifest.ToYAML(encode(draft))
	steps, stepsErr := outline(found)
	v := values{"document": {string(document)}, "revision": {strconv.Itoa(found.Version)}}
	data := workflowPage{formPage[scheduling.WorkflowView]{&found, form{v}}, steps}
	return page{template: "workflow", Title: found.Name, Data: data}, cmp.Or(draftErr, yamlErr, stepsErr)
}

func saveWorkflow(r *request) (reply, error) {
	document := []byte(r.form.get("document"))
	body, err := manifest.ToJSON(document)
	var saved scheduling.WorkflowView
	switch {
	case err != nil:
	case r.name == "":
		saved, err = r.CreateWorkflow(r.ctx, r.caller, body)
	default:
		saved, err = r.EditWorkflow(r.ctx, r.caller, r.name, scheduling.Edit{Body: body, Precondition: r.precondition()})
	}
	if schedule.CodeOf(err) == schedule.Stale {
		present, err := r.Workflow(r.ctx, r.caller, r.name, scheduling.WorkflowSearch{})
		return overtaken(present.Version, workflowPath(r.name)+"/versions", err)
	}
	return done(workflowPath(saved.Name), fmt.Sprintf("Saved version %d of %s", saved.Version, saved.Name), blameLines(document, err))
}

// blameLines turns complaints about a document's fields into ones about its lines.
func blameLines(document []byte, err error) error {
	refusal, ok := errors.AsType[*schedule.Error](err)
	if !ok || refusal.Code != schedule.Unreadable && len(refusal.Fields) == 0 {
		return err
	}
	if len(refusal.Fields) == 0 {
		return schedule.FieldErrorf(refusal.Code, "document", "%s", refusal.Message)
	}
	var root yaml.Node
	_ = yaml.Unmarshal(document, &root) // it has been read once, to get this far
	return &schedule.Error{Code: refusal.Code, Message: refusal.Message, Fields: each(refusal.Fields, func(bad schedule.FieldError) schedule.FieldError {
		return schedule.FieldError{Field: "document", Message: fmt.Sprintf("line %d, %s: %s", lineOf(&root, bad.Field), bad.Field, bad.Message)}
	})}
}

var pathPart = regexp.MustCompile(`[^.\[\]]+`)

// lineOf follows a path such as steps[2].repeat[0].sql for as far as the document has it.
func lineOf(node *yaml.Node, path string) (line int) {
	if len(node.Content) == 0 {
		return 1
	}
	node, line = node.Content[0], node.Content[0].Line
	for _, part := range pathPart.FindAllString(path, -1) {
		if index, err := strconv.Atoi(part); err == nil && node.Kind == yaml.SequenceNode && index >= 0 && index < len(node.Content) {
			node, line = node.Content[index], node.Content[index].Line
			continue
		}
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if key := node.Content[i]; key.Value == part {
				node, line = node.Content[i+1], key.Line
				break
			}
		}
	}
	return line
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
