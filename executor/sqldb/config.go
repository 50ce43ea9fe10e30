// Package sqldb runs statements on PostgreSQL and on MySQL or MariaDB. Their URLs come from
// tenants, so nothing here takes a file, a socket or a credential from the node.
package sqldb

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"qsched/service/netguard"
)

const (
	connectTimeout = 10 * time.Second
	// stopGrace is how long a server has to confirm that it has stopped a statement.
	stopGrace   = 5 * time.Second
	maxRowBytes = 64 << 20
)

var errNoConnections = errors.New("a source needs at least one connection")

// Config describes one data source.
type Config struct {
	URL string
	// MaxConnections bounds the statements that run at once. A ping or a cancel briefly takes one more.
	MaxConnections int
	// Dial makes every connection.
	Dial netguard.DialFunc
}

// urlForm is what one engine's URLs look like.
type urlForm struct {
	schemes     []string
	defaultPort string
	options     []string
}

// source is a checked URL.
type source struct {
	host           string
	port           uint16
	user, password string
	database       string
	// options has its keys in lower case.
	options map[string]string
	encryption
}

func (s source) address() string { return net.JoinHostPort(s.host, strconv.Itoa(int(s.port))) }

// parse never quotes the URL in an error: in a malformed one, any part may be the password.
func (f urlForm) parse(text string) (source, error) {
	example := f.schemes[0] + "://user:password@host:" + f.defaultPort + "/database"
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Fragment != "" || strings.Contains(parsed.EscapedPath()+parsed.RawQuery, "@") {
		return source{}, fmt.Errorf("the URL must look like %s, with any of @ / ? # %% in the password percent-encoded", example)
	}
	s := source{host: parsed.Hostname(), user: parsed.User.Username(), database: strings.TrimPrefix(parsed.Path, "/")}
	s.password, _ = parsed.User.Password()
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), f.defaultPort), 10, 16)
	s.port = uint16(port)
	switch {
	case !slices.Contains(f.schemes, parsed.Scheme):
		return source{}, fmt.Errorf("the URL must start with %s://", strings.Join(f.schemes, ":// or "))
	case s.host == "" || strings.ContainsAny(parsed.Host, `,/\`):
		return source{}, fmt.Errorf("the URL must name one host, reached over TCP, as in %s", example)
	case err != nil || port == 0:
		return source{}, errors.New("the URL's port must be from 1 to 65535")
	case s.user == "":
		return source{}, fmt.Errorf("the URL must name a user, as in %s", example)
	case strings.Contains(parsed.String(), "%00"):
		return source{}, errors.New("the URL must not hold a NUL character")
	}
	if s.options, err = f.parseOptions(parsed.RawQuery); err != nil {
		return source{}, err
	}
	s.encryption, err = parseEncryption(s.host, s.options)
	return s, err
}

func (f urlForm) parseOptions(query string) (map[string]string, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, errors.New("the URL's options must look like ?name=value&name=value, percent-encoded")
	}
	options := map[string]string{}
	for _, written := range slices.Sorted(maps.Keys(values)) {
		name := strings.ToLower(written)
		if !slices.Contains(f.options, name) {
			return nil, fmt.Errorf("the URL option %q is not allowed; the options are %s", written, strings.Join(f.options, ", "))
		}
		if _, repeated := options[name]; repeated || len(values[written]) > 1 {
			return nil, fmt.Errorf("the URL gives the option %s twice", name)
		}
		options[name] = values[written][0]
	}
	return options, nil
}
