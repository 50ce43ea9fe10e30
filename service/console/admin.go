package console

import (
	"cmp"
	"net/url"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

type adminPage struct {
	Tenant          scheduling.TenantView
	Workers, Quotas form
}

func showAdmin(r *request) (reply, error) {
	var bad schedule.FieldErrors
	id := schedule.TenantID(input.Line(&bad, "tenant", r.param("tenant"), 255))
	workers, err := r.WorkerCount(r.ctx, r.caller)
	if err := cmp.Or(err, bad.As(schedule.Invalid)); err != nil {
		return nil, err
	}
	tenant, err := r.Tenant(r.ctx, r.caller, cmp.Or(id, r.caller.Tenant))
	return page{template: "admin", Title: "Workers and quotas", Data: adminPage{tenant, form{valuesOf(workers)}, form{valuesOf(tenant)}}}, err
}

func saveWorkers(r *request) (reply, error) {
	workers, err := r.SetWorkerCount(r.ctx, r.caller, r.form.object("count").json())
	if err != nil {
		return nil, err
	}
	return outcome{Location: "/admin", Notice: "Each node now has " + counted(workers.Count, "worker")}, nil
}

func saveTenant(r *request) (reply, error) {
	body := r.form.object("share", "suspended", "maxSchedules", "maxWaitingExecutions", "maxResultBytes")
	body["allowedMailDomains"] = schedule.JSON(input.List(r.form.get("allowedMailDomains")).Items())
	_, err := r.SetTenant(r.ctx, r.caller, schedule.TenantID(r.name), body.json(), r.precondition())
	if schedule.CodeOf(err) == schedule.Stale {
		present, err := r.Tenant(r.ctx, r.caller, schedule.TenantID(r.name))
		return overtaken(present.Tag(), "", err)
	}
	return done("/admin?tenant="+url.QueryEscape(r.name), "Quotas saved", err)
}
