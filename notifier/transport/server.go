package transport

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// encryption is how a connection comes to use TLS.
type encryption int

const (
	startTLSRequired encryption = iota
	startTLSOptional
	startTLSOff
	implicitTLS
)

var startTLSOptions = map[string]encryption{"required": startTLSRequired, "optional": startTLSOptional, "off": startTLSOff}

var defaultPorts = map[string]string{"smtp": "587", "smtps": "465"}

// Server is a mail server, and how to talk to it.
type Server struct {
	// Loopback is set for a server on this machine, to which nothing needs encrypting.
	Loopback bool

	host, port     string
	user, password string
	encryption     encryption
	roots          *x509.CertPool // nil for the system's
}

// ParseServer reads an smtp:// or smtps:// URL. Its errors never quote the URL,
// as a password with an unescaped symbol can end up in any part of it.
func ParseServer(address string) (Server, error) {
	u, err := url.Parse(address)
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" ||
		strings.Trim(u.Path, "/") != "" || u.Fragment != "" {
		return Server{}, errors.New("write smtp://[user:password@]host[:port], smtps://… or none, " +
			"and percent-encode any symbols in the password")
	}
	server := Server{host: u.Hostname(), port: cmp.Or(u.Port(), defaultPorts[u.Scheme]), user: u.User.Username()}
	server.password, _ = u.User.Password()
	server.Loopback = strings.EqualFold(server.host, "localhost") || net.ParseIP(server.host).IsLoopback()
	if port, err := strconv.ParseUint(server.port, 10, 16); err != nil || port == 0 {
		return Server{}, errors.New("the port must be from 1 to 65535")
	}
	if (server.user == "") != (server.password == "") {
		return Server{}, errors.New("give both a user and a password, as user:password@host, or neither")
	}
	switch {
	case u.Scheme == "smtps":
		server.encryption = implicitTLS
	case server.Loopback:
		server.encryption = startTLSOptional
	}
	if err := server.setOptions(u.RawQuery); err != nil {
		return Server{}, err
	}
	if server.user != "" && server.encryption == startTLSOff && !server.Loopback {
		return Server{}, errors.New("the password would cross the network in clear: remove starttls=off, or the user and password")
	}
	return server, nil
}

func (s *Server) setOptions(query string) error {
	errUnknown := errors.New("the only options are starttls and ca, as in ?starttls=optional&ca=/etc/ssl/mail-ca.pem")
	options, err := url.ParseQuery(query)
	if err != nil {
		return errUnknown
	}
	for name := range options {
		switch strings.ToLower(name) {
		case "starttls":
			err = s.setStartTLS(options.Get(name))
		case "ca":
			err = s.trust(options.Get(name))
		default:
			err = errUnknown
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) setStartTLS(option string) error {
	if s.encryption == implicitTLS {
		return errors.New("smtps:// uses TLS from the start: remove the starttls option, or write smtp://")
	}
	chosen, ok := startTLSOptions[strings.ToLower(option)]
	if !ok {
		return errors.New("starttls must be required, optional or off")
	}
	s.encryption = chosen
	return nil
}

func (s *Server) trust(file string) error {
	pem, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("ca must name a file of PEM certificates: %w", err)
	}
	s.roots = x509.NewCertPool()
	if !s.roots.AppendCertsFromPEM(pem) {
		return fmt.Errorf("ca must name a file of PEM certificates, and %s holds none", file)
	}
	return nil
}

func (s *Server) tlsConfig() *tls.Config {
	return &tls.Config{ServerName: s.host, RootCAs: s.roots, MinVersion: tls.VersionTLS12}
}
