package trino

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
)

// source is what a URL says.
type source struct {
	scheme, host          string
	user, password, token string
	catalog, schema       string
	roots                 *x509.CertPool // nil means the system's
	properties            []string       // the session properties that a query may set, sorted
}

const urlForm = "http(s)://user[:password]@host:port?catalog=&schema="

// option is a parameter of the URL. Those that Trino's own clients have keep their names.
type option struct {
	name         string
	operatorOnly bool
	needsTLS     bool
	set          func(s *source, value string) error
}

var options = []option{
	{name: "catalog", set: func(s *source, value string) error {
		s.catalog = value
		return checkName(value)
	}},
	{name: "schema", set: func(s *source, value string) error {
		s.schema = value
		return checkName(value)
	}},
	{name: "accessToken", needsTLS: true, set: (*source).setToken},
	{name: "SSLCert", needsTLS: true, set: (*source).trust},
	{name: "SSLCertPath", needsTLS: true, operatorOnly: true, set: (*source).trustFile},
	{name: "allowSessionProperties", operatorOnly: true, set: (*source).allowProperties},
}

// parseSource never quotes the URL: with a stray character in a password, any part may be a secret.
func parseSource(raw string, trusted bool) (source, error) {
	address, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || !wellFormed(address) {
		return source{}, errors.New("a Trino URL has the form " + urlForm +
			", with no path, and with any of / ? # % in a password percent-encoded")
	}
	s := source{scheme: address.Scheme, host: address.Host, user: address.User.Username(), properties: safeProperties}
	s.password, _ = address.User.Password()

	given, err := url.ParseQuery(address.RawQuery)
	if err != nil {
		return source{}, errors.New("the Trino URL's options are unreadable: join them with &, and percent-encode ; and % in their values")
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := s.setOption(name, given[name], trusted); err != nil {
			return source{}, err
		}
	}
	return s, s.check()
}

func wellFormed(address *url.URL) bool {
	if _, err := strconv.ParseUint(address.Port(), 10, 16); err != nil && address.Port() != "" {
		return false
	}
	return (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != "" &&
		strings.Trim(address.Path, "/") == "" && address.Fragment == ""
}

func (s *source) setOption(name string, values []string, trusted bool) error {
	i := slices.IndexFunc(options, func(o option) bool { return strings.EqualFold(o.name, name) })
	if i < 0 {
		return unknownOption(trusted)
	}
	option := options[i]
	var err error
	switch {
	case len(values) > 1:
		err = errors.New("is given twice")
	case values[0] == "":
	case option.operatorOnly && !trusted:
		err = errors.New("is for the operator's source only")
	case option.needsTLS && s.scheme != "https":
		err = errors.New("needs https")
	default:
		err = option.set(s, values[0])
	}
	if err != nil {
		return fmt.Errorf("the Trino URL's option %s %w", option.name, err)
	}
	return nil
}

func unknownOption(trusted bool) error {
	var known []string
	for _, option := range options {
		if trusted || !option.operatorOnly {
			known = append(known, option.name)
		}
	}
	return fmt.Errorf("the Trino URL has an unknown option; the options are %s", strings.Join(known, ", "))
}

func (s *source) check() error {
	switch {
	case s.user == "" && s.token == "":
		return errors.New("the Trino URL names no user; its form is " + urlForm)
	case !printable(s.user) || strings.Contains(s.user, ":"):
		return errors.New("the Trino URL's user must be printable ASCII, with no colon")
	case s.password != "" && s.scheme != "https":
		return errors.New("the Trino URL's password needs https")
	case s.password != "" && s.token != "":
		return errors.New("the Trino URL has both a password and an accessToken; remove one")
	case s.schema != "" && s.catalog == "":
		return errors.New("the Trino URL has a schema but no catalog; add catalog=")
	}
	return nil
}

func (s *source) setToken(token string) error {
	if !isWord(token) {
		return errors.New("must be the token alone, with no blanks")
	}
	s.token = token
	return nil
}

func (s *source) trust(certificates string) error {
	if s.roots == nil {
		s.roots = x509.NewCertPool()
	}
	if !s.roots.AppendCertsFromPEM([]byte(certificates)) {
		return errors.New("holds no PEM certificate")
	}
	return nil
}

func (s *source) trustFile(path string) error {
	certificates, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	return s.trust(string(certificates))
}

func (s *source) allowProperties(list string) error {
	names := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' })
	for _, name := range names {
		if !propertyName.MatchString(name) {
			return errors.New("must be property names, separated by commas")
		}
	}
	s.properties = slices.Compact(slices.Sorted(slices.Values(append(names, s.properties...))))
	return nil
}

func (s *source) tlsConfig() *tls.Config {
	return &tls.Config{RootCAs: s.roots, MinVersion: tls.VersionTLS12}
}

// printable reports whether text can stand in an HTTP header and arrive unchanged.
func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// isWord reports whether text is printable, not empty, and free of blanks.
func isWord(text string) bool {
	return text != "" && printable(text) && !strings.Contains(text, " ")
}
