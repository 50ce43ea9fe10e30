package workflow

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"qsched/service/input"
	"qsched/service/schedule"
)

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
