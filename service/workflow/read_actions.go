package workflow

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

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

// Redacted stands, in an export, for the secret header that the step of the same name already has.
const Redacted = "redacted"

const (
	maxHeaders     = 100
	redactedPrefix = Redacted + "-"
)

var (
	credentialHeader = regexp.MustCompile(`(?i)auth|cookie|token|secret|password|(api|access|subscription|functions)[-_]?key`)
	transportHeaders = []string{"Host", "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Te", "Trailer", "Accept-Encoding"}
)

// headers seals the secret ones. A plain header that is named like a credential is taken to be one.
func (r *reader) headers(field string, s *Step) {
	if len(s.Headers)+len(s.SecretHeaders) > maxHeaders {
		r.blame(field+".headers", "there are more than %d, which is the limit", maxHeaders)
		return
	}
	plain, secrets := map[string]input.Scalar{}, map[string]input.Scalar{}
	read := func(field string, given map[string]input.Scalar, secret bool) {
		for _, spelled := range slices.Sorted(maps.Keys(given)) {
			name, value, at := http.CanonicalHeaderKey(spelled), strings.TrimSpace(string(given[spelled])), field+input.Excerpt(spelled)
			switch {
			case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
				r.blame(at, "a header's name has no spaces or colons, and its value is one line")
			case slices.Contains(transportHeaders, name):
				r.blame(at, "qsched sets this header itself; remove it")
			case plain[name] != "" || secrets[name] != "":
				r.blame(at, "it is given twice, as letter case does not count; keep one")
			case secret && strings.Contains(value, "{{"):
				r.blame(at, "a secret header is sent as it is written; put one that uses {{…}} in headers")
			case secret || credentialHeader.MatchString(name) && !strings.Contains(value, "{{"):
				secrets[name] = r.seal(at, s, name, value)
			default:
				r.template(at, value)
				plain[name] = input.Scalar(value)
			}
		}
	}
	read(field+".headers.", s.Headers, false)
	read(field+".secretHeaders.", s.SecretHeaders, true)
	s.Headers, s.SecretHeaders = plain, secrets
}

// secretScope binds a sealed header to the host that it is for.
func secretScope(tenant schedule.TenantID, origin string) string {
	return origin + " " + string(tenant)
}

// seal keeps what is stored for a secret that the workflow already sends there, given in full or redacted.
func (r *reader) seal(field string, s *Step, name, value string) input.Scalar {
	scope := secretScope(r.Tenant, originOf(s.HTTP))
	if r.Old != nil {
		for step := range r.Old.All() {
			sealed := step.SecretHeaders[name]
			standsForIt := value == string(redact(sealed)) || value == Redacted && step.Name == s.Name
			if stored, err := r.Box.Open(scope, string(sealed)); err == nil && (standsForIt || value == stored) {
				return sealed
			}
		}
	}
	if value == Redacted || strings.HasPrefix(value, redactedPrefix) {
		r.blame(field, "a redacted secret is kept only for the same workflow, header, scheme, host and port; give the secret in full (in a file, as ${var.NAME})")
	}
	return input.Scalar(r.Box.Seal(scope, value))
}

// redact tells one secret from another, and reveals nothing of either.
func redact(sealed input.Scalar) input.Scalar {
	digest := sha256.Sum256([]byte(sealed))
	return input.Scalar(redactedPrefix + hex.EncodeToString(digest[:6]))
}
