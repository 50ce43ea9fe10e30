package scheduling

import (
	"maps"
	"net/url"
	"strings"

	"qsched/service/input"
	"qsched/service/schedule"
)

// redacted stands for a secret in a source's URL.
const redacted = "xxxxx"

// maxSourceURL leaves room for a token and a certificate.
const maxSourceURL = 64 << 10

// setSourceURL seals a source's URL. One that an operator gives is trusted, until anyone else changes it.
func (s *Service) setSourceURL(bad *schedule.FieldErrors, source *schedule.Source, given string, caller schedule.Caller) {
	given = input.Line(bad, "url", given, maxSourceURL)
	address, err := url.Parse(given)
	if err != nil || address.Host == "" {
		bad.Addf("url", "it must be a URL such as postgres://user:password@host:5432/database, with special characters in the password percent-encoded")
		return
	}
	if given == source.ShownURL {
		return
	}
	if spillsPassword(address) {
		bad.Addf("url", "it has an @ after its host; in a password, write / as %%2F, ? as %%3F and # as %%23, and elsewhere write @ as %%40")
		return
	}
	scope := string(source.Tenant)
	stored, _ := s.Box.Open(scope, source.SealedURL)
	if !restoreSecrets(address, stored) {
		bad.Addf("url", "a redacted secret is kept only for the same scheme, user, host and port; give the secret in full")
	}
	source.Trusted = caller.Role >= schedule.Operator || source.Trusted && address.String() == stored
	source.SealedURL, source.ShownURL = s.Box.Seal(scope, address.String()), redact(*address)
}

// spillsPassword finds a password that a /, ? or # has cut short. The rest of it would not be redacted.
func spillsPassword(address *url.URL) bool {
	firstOption, _, _ := strings.Cut(address.RawQuery, "=")
	return strings.Contains(address.EscapedPath()+firstOption+address.Fragment, "@")
}

// patchesOnlyURL tells an operator's approval of an unchanged URL from an edit that merely carries it along.
func patchesOnlyURL(edit Edit) bool {
	body, _ := input.Clean(edit.Body)
	members := maps.Collect(input.Members(body))
	return edit.Patch && len(members) == 1 && members["url"] != nil
}

func isSecretOption(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "token") || strings.Contains(name, "password")
}

func redact(address url.URL) string {
	options := address.Query()
	for name := range options {
		if isSecretOption(name) {
			options.Set(name, redacted)
			address.RawQuery = options.Encode()
		}
	}
	return address.Redacted()
}

// restoreSecrets puts the stored secrets in place of redacted ones. It refuses if that would send them anywhere new.
func restoreSecrets(address *url.URL, storedURL string) bool {
	stored, err := url.Parse(storedURL)
	if err != nil {
		return false
	}
	restored := false
	if password, _ := address.User.Password(); password == redacted {
		password, _ = stored.User.Password()
		address.User, restored = url.UserPassword(address.User.Username(), password), true
	}
	options := address.Query()
	for name := range options {
		if isSecretOption(name) && options.Get(name) == redacted {
			options.Set(name, stored.Query().Get(name))
			address.RawQuery, restored = options.Encode(), true
		}
	}
	return !restored || address.Scheme == stored.Scheme && address.Host == stored.Host && address.User.Username() == stored.User.Username()
}
