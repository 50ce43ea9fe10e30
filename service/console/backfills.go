package console

import "qsched/service/scheduling"

type backfillPlanPage struct {
	scheduleHeading
	Form form
}

func planBackfill(r *request) (reply, error) {
	found, err := r.ScheduleToEdit(r.ctx, r.caller, r.id)
	data := backfillPlanPage{scheduleHeading: scheduleHeading{found, r.InWords(r.ctx, found.TimingDraft)}}
	return page{template: "backfill-plan", Title: "Backfill " + found.Name, Data: data}, err
}

func (r *request) backfill(dryRun bool) (scheduling.BackfillView, error) {
	return r.StartBackfill(r.ctx, r.caller, r.id, r.form.object("from", "to", "rerun", "force").json(), dryRun)
}

const slotsPreviewed = 8

func previewBackfill(r *request) (reply, error) {
	plan, err := r.backfill(true)
	plan.Times = plan.Times[:min(len(plan.Times), slotsPreviewed)]
	return fragment("backfill-slots", plan, err)
}

func startBackfill(r *request) (reply, error) {
	started, err := r.backfill(false)
	if err != nil || started.ID == nil {
		return outcome{Notice: "There is no slot to run"}, err
	}
	return outcome{Location: "/backfills/" + started.ID.String()}, nil
}

type backfillPage struct {
	scheduleHeading
	scheduling.BackfillView
	Ended int
}

func showBackfill(r *request) (reply, error) {
	found, err := r.Backfill(r.ctx, r.caller, r.id)
	if err != nil {
		return nil, err
	}
	heading, err := r.heading(found.ScheduleID)
	data := backfillPage{heading, found, found.Succeeded + found.Failed + found.Cancelled}
	return page{template: "backfill", Title: "Backfill of " + heading.Schedule.Name, Live: data.Ended < found.Count, Data: data}, err
}

func cancelBackfill(r *request) (reply, error) {
	_, err := r.CancelBackfill(r.ctx, r.caller, r.id, nil)
	return outcome{Notice: "Backfill cancelled"}, err
}
