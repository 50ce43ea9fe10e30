package console

import (
	"cmp"
	"errors"
	"html/template"
	"net/http"
	"net/url"

	"qsched/service/httpapi"
	"qsched/service/schedule"
)

type reply interface{ write(*request) error }

// page is a whole document.
type page struct {
	// template draws Data.
	template string
	status   int
	Title    string
	// Live pages keep themselves up to date.
	Live bool
	Data any
}

func (p page) write(r *request) (err error) {
	s := screen{page: p, Caller: r.caller, url: r.http.Request.URL}
	if s.Content, err = render(p.template, s); err != nil {
		return err
	}
	document, err := render("layout", s)
	if err == nil {
		r.http.Data(cmp.Or(p.status, http.StatusOK), "text/html; charset=utf-8", []byte(document))
	}
	return err
}

// redirect sends the browser to another address.
type redirect string

func (to redirect) write(r *request) error {
	r.http.Redirect(http.StatusSeeOther, string(to))
	return nil
}

// outcome tells the script that sent a form what became of it. The form stays as it was typed.
type outcome struct {
	status int
	// Location is the page to go to. Without one, the present page is brought up to date.
	Location string `json:"location,omitempty"`
	Notice   string `json:"notice,omitempty"`
	// HTML is shown in the form's output or, if there is a Location, in a dialog before leaving.
	HTML template.HTML `json:"html,omitempty"`

	Problem string               `json:"problem,omitempty"`
	Fields  schedule.FieldErrors `json:"fields,omitempty"`
	// Revision is the one that a stale form must name to be saved after all.
	Revision int `json:"revision,omitempty"`
}

func (o outcome) write(r *request) error {
	if o.Location != "" && o.Problem == "" && !r.fromScript() {
		return redirect(o.Location).write(r)
	}
	r.http.JSON(cmp.Or(o.status, http.StatusOK), o)
	return nil
}

// done leads on to a page, unless the use case failed.
func done(location, notice string, err error) (reply, error) {
	return outcome{Location: location, Notice: notice}, err
}

// fragment answers a question that a form asks. Bad fields are an answer too, as they are usual while typing.
func fragment(name string, data any, err error) (reply, error) {
	if refusal, ok := errors.AsType[*schedule.Error](err); ok && refusal.Code == schedule.Invalid {
		return outcome{Problem: sentence(refusal.Message), Fields: refusal.Fields}, nil
	} else if err != nil {
		return nil, err
	}
	html, err := render(name, data)
	return outcome{HTML: html}, err
}

// overtaken refuses a form that was filled from an older revision, and lets it be sent again. Only a thing with a history has a changesAt.
func overtaken(revision int, changesAt string, err error) (reply, error) {
	if err != nil {
		return nil, err
	}
	return outcome{
		status: http.StatusPreconditionFailed, Revision: revision, Location: changesAt,
		Problem: "It was changed while you were editing. Your text is still here: save again to put it on top of that change.",
	}, nil
}

// refuse ends a request with an error. One without a code is logged, and not shown.
func (c *Console) refuse(r *request, err error) {
	refusal, ok := errors.AsType[*schedule.Error](err)
	if !ok {
		refusal = &schedule.Error{Code: schedule.Internal, Message: "something went wrong in qsched; its log has the cause"}
		if r.ctx.Err() == nil {
			c.Logger.Error("a page failed", "path", r.http.Request.URL.Path, "error", err)
		}
	}
	status, problem := httpapi.StatusOf(refusal.Code), sentence(refusal.Message)
	var rep reply = page{template: "error", status: status, Title: http.StatusText(status), Data: errorPage{status, problem}}
	switch {
	case r.fromScript():
		rep = outcome{status: status, Problem: problem, Fields: refusal.Fields}
	case refusal.Code == schedule.Unauthenticated && r.http.Request.Method == http.MethodGet:
		rep = redirect(signInPath + "?" + url.Values{"next": {r.http.Request.URL.RequestURI()}}.Encode())
	}
	if err := rep.write(r); err != nil {
		r.http.String(status, problem)
	}
}

type errorPage struct {
	Status  int
	Problem string
}
