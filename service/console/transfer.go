package console

import (
	"io"

	"qsched/service/httpapi"
	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

func showTransfer(r *request) (reply, error) {
	return page{template: "transfer", Title: "Export and import", Data: form{}}, r.caller.Require(schedule.Viewer)
}

// exported is a reply that streams all that the tenant has defined.
type exported struct{}

func export(r *request) (reply, error) { return exported{}, r.caller.Require(schedule.Viewer) }

func (exported) write(r *request) error {
	r.http.Header("Content-Disposition", `attachment; filename="qsched.yaml"`)
	httpapi.Stream(r.http, "application/yaml", func(to io.Writer) error { return r.Export(r.ctx, r.caller, manifest.YAML, to) })
	return nil
}

func (r *request) runImport(dryRun bool) (report scheduling.ImportReport, err error) {
	document := []byte(r.form.get("document"))
	err = r.WithDocument(r.ctx, r.caller, int64(len(document)), func() error {
		plan, err := r.PlanImport(r.ctx, r.caller, document, scheduling.ImportOptions{DryRun: dryRun, Paused: r.form.get("paused") == "true"})
		if err != nil {
			return blameLines(document, err)
		}
		report, err = r.Import(r.ctx, plan)
		return err
	})
	return report, err
}

func previewImport(r *request) (reply, error) {
	report, err := r.runImport(true)
	return fragment("import-report", report, err)
}

func importAll(r *request) (reply, error) {
	report, err := r.runImport(false)
	var webhooks []scheduling.WebhookDraft
	for _, change := range report.Changes {
		webhooks = append(webhooks, change.Webhooks...)
	}
	notice := "Imported: " + number(report.Created) + " created, " + number(report.Updated) + " updated"
	return withSecrets(outcome{Location: "/schedules", Notice: notice}, webhooks, err)
}
