package console

import (
	"cmp"
	"errors"
	"time"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/slice"
)

func executionPath(id uuid.UUID) string { return "/executions/" + id.String() }

// executionTable has a column of schedules if it has their Names.
type executionTable struct {
	Items      []scheduling.ExecutionView
	Names      map[uuid.UUID]string
	NextCursor *string
}

func listExecutions(r *request) (reply, error) {
	search := scheduling.ExecutionSearch{Status: input.List(r.param("status")), Text: r.param("q")}
	found, err := r.Executions(r.ctx, r.caller, search, r.paging())
	if err != nil {
		return nil, err
	}
	names, err := r.ScheduleNames(r.ctx, r.caller, slice.Map(found.Items, func(e scheduling.ExecutionView) uuid.UUID { return e.ScheduleID }))
	return page{template: "executions", Title: "Executions", Live: true, Data: executionTable{found.Items, names, found.NextCursor}}, err
}

type executionPage struct {
	scheduling.ExecutionView
	Schedule scheduling.ScheduleView
	Code     []codeLine
	// Slot is on the schedule's clock, which is the query's.
	Slot       string
	Parameters []form
	// ErrorPlaced is set if the error is shown in the code.
	ErrorPlaced bool
	Deliveries  scheduling.Page[scheduling.DeliveryView]
	// Steps is nil unless it runs a workflow.
	Steps *stepsView

	Result *resultTable
	Chart  *resultChart
	// NoResult says why a success has no result to show.
	NoResult string
}

func showExecution(r *request) (reply, error) {
	execution, err := r.Execution(r.ctx, r.caller, r.id, "", nil)
	if err != nil {
		return nil, err
	}
	of, scheduleErr := r.Schedule(r.ctx, r.caller, execution.ScheduleID)
	ran, revisionErr := r.Revision(r.ctx, r.caller, execution.ScheduleID, execution.Revision)
	deliveries, deliveriesErr := r.Deliveries(r.ctx, r.caller, r.id, r.paging())
	data := executionPage{ExecutionView: execution, Schedule: of, Code: colour("sql", ran.QueryText).lines(execution.Error), Deliveries: deliveries}
	data.ErrorPlaced = placed(execution.Error, data.Code)
	zone := input.Zone(new(schedule.FieldErrors), "timezone", ran.Timezone)
	data.Slot, data.Parameters = time.Time(execution.ScheduledAt).In(zone).Format(time.DateTime)+" in "+zone.String(), parameterRows(ran.Parameters)
	data.Steps, err = r.steps()
	err = cmp.Or(err, scheduleErr, revisionErr, deliveriesErr, data.readResult(r))
	return page{template: "execution", Title: of.Name, Live: !data.isSettled(), Data: data}, err
}

func (p executionPage) IsRetry() bool { return p.RetryOf != uuid.Nil }

// StatusOfAttempt gives the last attempt the execution's own status, unless another is to come.
func (p executionPage) StatusOfAttempt(i int) schedule.ExecutionStatus {
	if p.Attempts[i].Error != nil && (i < len(p.Attempts)-1 || !p.Status.Ended()) {
		return schedule.Failed
	}
	return p.Status
}

func (p executionPage) isSettled() bool {
	for _, delivery := range p.Deliveries.Items {
		if delivery.Status == schedule.DeliveryPending {
			return false
		}
	}
	return p.Status.Ended()
}

func (p *executionPage) readResult(r *request) error {
	if p.Status != schedule.Success || p.Steps != nil && time.Time(p.ResultExpiresAt).IsZero() {
		return nil
	}
	result, err := r.Result(r.ctx, r.caller, r.id, scheduling.ResultRequest{Offset: r.param("offset")})
	if refusal, ok := errors.AsType[*schedule.Error](err); ok {
		if p.NoResult = sentence(refusal.Message); refusal.Code == schedule.Forbidden {
			p.NoResult = "Only admins, and the editor whom it ran as, can see this result. The schedule's owner can share results, under “Results are for”."
		}
		return nil
	} else if err != nil {
		return err
	}
	defer result.Close()
	table, err := newResultTable(result, result.Offset)
	p.Result, p.Chart = &table, table.chart(r.param("chart"))
	return err
}

func cancelExecution(r *request) (reply, error) {
	_, err := r.CancelExecution(r.ctx, r.caller, r.id, nil)
	return outcome{Notice: "Told the run to stop"}, err
}

func retryExecution(r *request) (reply, error) {
	retry, err := r.RetryExecution(r.ctx, r.caller, r.id, nil)
	return done(executionPath(retry.ID), "", err)
}

func resend(r *request) (reply, error) {
	delivery, err := r.Resend(r.ctx, r.caller, r.id, nil)
	return outcome{Notice: "Sending again to " + delivery.Recipient}, err
}
