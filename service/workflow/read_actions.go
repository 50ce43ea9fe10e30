package workflow

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"qsched/service/input"
	"qsched/service/recurrence"
	"qsched/service/schedule"
	"qsched/service/sqltext"
)

func (r *reader) sql(field string, s *Step) {
	switch {
	case !s.Result:
	case r.resultStep != "":
		r.blame(field+".result", "%s is already the result, and an execution has only one", r.resultStep)
	case r.loop != "":
		r.blame(field+".result", "a step that repeats cannot be the result; put it after the loop")
	default:
		r.resultStep = field
	}
	source, faults := r.Source(s.EngineType, s.DataSource, s.session())
	if r.blameWithin(field, faults); source == nil {
		return
	}
	s.EngineType, s.DataSource = string(source.Engine), strings.TrimSpace(s.DataSource)
	if parsed := r.statement(field+".sql", s); parsed != nil {
		r.access(field, s, parsed)
	}
}

func (r *reader) statement(field string, s *Step) *sqltext.Statement {
	if int64(len(s.SQL)) > r.SQLBytes {
		r.blame(field, "it has %d bytes, and the limit is %d (QSCHED_MAX_SQL_BYTES); shorten it, perhaps with a view", len(s.SQL), r.SQLBytes)
		return nil
	}
	parsed, err := sqltext.Parse(sqltext.Dialect(s.EngineType), s.SQL)
	if !r.check(field, err) {
		return nil
	}
	if fault := parsed.PasteFault(); fault != nil && (r.Old == nil || !r.Old.has(func(old *Step) bool { return old.SQL == s.SQL })) {
		r.check(field, fault)
	}
	for _, name := range parsed.Names() {
		r.template(field, "{{"+name+"}}")
	}
	for _, name := range parsed.QuotedNames() {
		if r.knows(nameToken.FindString(name)) {
			r.blame(field, "{{%s}} is inside quotes, where it would stay as it is; remove the quotes, as it is sent as a typed value", input.Excerpt(name))
		}
	}
	return parsed
}

func (r *reader) access(field string, s *Step, parsed *sqltext.Statement) {
	if word := parsed.UnknownVerb(); word != "" && s.Access == "" {
		r.blame(field+".sql", "%q does not start any known statement%s", input.Excerpt(word), input.DidYouMean(word, sqltext.Verbs))
	}
	implied := schedule.Read
	if parsed.Writes() {
		implied = schedule.Write
	}
	s.Access = string(input.Choice(r.bad, field+".access", s.Access, implied, schedule.Read, schedule.Write))
}

func (r *reader) wait(field string, s *Step) {
	s.Wait = input.Scalar(strings.TrimSpace(string(s.Wait)))
	text, isTime := cutUntil(s.Wait)
	var err error
	switch {
	case len(r.template(field, text).expressions) > 0:
	case isTime:
		_, err = recurrence.ParseTime(text, time.UTC)
	default:
		_, err = parseDuration(text)
	}
	r.check(field, err)
}

// methods has an entry for no method, which is what the other kinds of step have.
var methods = map[string]struct{ idempotent, writes bool }{
	"":                 {idempotent: true},
	http.MethodGet:     {idempotent: true},
	http.MethodHead:    {idempotent: true},
	http.MethodOptions: {idempotent: true},
	http.MethodPut:     {idempotent: true, writes: true},
	http.MethodDelete:  {idempotent: true, writes: true},
	http.MethodPost:    {writes: true},
	http.MethodPatch:   {writes: true},
}

var leadingMethod = regexp.MustCompile(`^[A-Za-z]+\s+`)

func splitRequest(request string) (method, address string) {
	method = leadingMethod.FindString(request)
	return strings.ToUpper(strings.TrimSpace(method)), request[len(method):]
}

// originPattern matches up to where the host ends. What follows cannot change it.
var originPattern = regexp.MustCompile(`^(?i:https?)://[^/?#{}]+([/?#]|$)`)

func originOf(request string) string {
	_, address := splitRequest(request)
	return strings.ToLower(strings.TrimRight(originPattern.FindString(address), "/?#"))
}

func (r *reader) http(field string, s *Step) {
	method, address := splitRequest(strings.TrimSpace(s.HTTP))
	if method == "" {
		if method = http.MethodGet; s.Body != nil {
			r.blame(field+".http", "with a body, it needs its method, as in POST https://example.com/orders")
		}
	}
	s.HTTP = method + " " + address
	if _, known := methods[method]; !known {
		r.blame(field+".http", "the method must be GET, HEAD, OPTIONS, POST, PUT, PATCH or DELETE, not %s", input.Excerpt(method))
	}
	switch parsed, err := url.Parse(strings.Join(r.template(field+".http", address).texts, "x")); {
	case originOf(s.HTTP) == "":
		r.blame(field+".http", "it must be a URL with its host written out, as in POST https://example.com/orders/{{day}}; values may come only after the host")
	case err != nil || parsed.Hostname() == "":
		r.blame(field+".http", "it is not a valid URL; percent-encode its special characters")
	case parsed.User != nil:
		r.blame(field+".http", "the whole tenant can read a URL; give the user and password as an Authorization header")
	}
	if slices.ContainsFunc(s.AllowStatus, func(status int) bool { return status < 200 || status > 599 }) {
		r.blame(field+".allowStatus", "each must be an HTTP status, from 200 to 599")
	}
	r.document(field+".body", s.Body)
	r.headers(field, s)
}
