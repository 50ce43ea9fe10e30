package sqldb

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
)

// encryption is how a source's connections use TLS.
type encryption struct {
	// tls is nil when TLS is off.
	tls *tls.Config
	// optional lets a server without TLS be used in the clear.
	optional bool
}

// parseEncryption reads sslmode, which MySQL spells ssl-mode and with other words, and sslrootcert.
func parseEncryption(host string, options map[string]string) (encryption, error) {
	config := &tls.Config{ServerName: host}
	authority, defaultMode := options["sslrootcert"], "prefer"
	if authority != "" {
		defaultMode = "verify-full"
	}
	if authority != "" && authority != "system" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(authority)) {
			return encryption{}, errors.New("sslrootcert cannot name a file; give the authority's PEM text, percent-encoded, or the word system")
		}
	}
	if options["sslmode"] != "" && options["ssl-mode"] != "" {
		return encryption{}, errors.New("the URL gives both sslmode and ssl-mode; keep one")
	}
	switch mode := strings.ToLower(cmp.Or(options["sslmode"], options["ssl-mode"], defaultMode)); mode {
	case "disable", "disabled":
		return encryption{}, nil
	case "verify-full", "verify_identity":
		return encryption{tls: config}, nil
	case "prefer", "preferred", "require", "required", "verify-ca", "verify_ca":
		config.InsecureSkipVerify = true // these modes do not check the host's name
		if authority != "" || strings.HasPrefix(mode, "verify") {
			config.VerifyConnection = signedBy(config.RootCAs)
		}
		return encryption{tls: config, optional: strings.HasPrefix(mode, "prefer") && authority == ""}, nil
	}
	return encryption{}, errors.New("sslmode must be disable, prefer, require, verify-ca or verify-full")
}

// signedBy checks a server's certificate, but not its name. Nil roots are the public authorities.
func signedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
