package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// TLSFiles names the PEM files of a server's certificate and of the authority that signed it.
type TLSFiles struct {
	CAFile   string
	CertFile string
	KeyFile  string
	Roots    *x509.CertPool // trusts that authority alone
}

// Certificate makes a new authority, and from it a certificate for 127.0.0.1 and localhost.
func Certificate(t testing.TB) TLSFiles {
	t.Helper()
	authority := issue(t, nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "qsched test authority"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	})
	server := issue(t, authority, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "localhost"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
	key, err := x509.MarshalPKCS8PrivateKey(server.key)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(authority.certificate)
	return TLSFiles{
		CAFile:   writePEM(t, "CERTIFICATE", authority.certificate.Raw),
		CertFile: writePEM(t, "CERTIFICATE", server.certificate.Raw),
		KeyFile:  writePEM(t, "PRIVATE KEY", key),
		Roots:    roots,
	}
}

type keyPair struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// issue makes a key and its certificate. Without a signer, the certificate signs itself.
func issue(t testing.TB, signer *keyPair, template *x509.Certificate) *keyPair {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	if signer == nil {
		signer = &keyPair{template, key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, signer.certificate, key.Public(), signer.key)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	return &keyPair{certificate, key}
}

func writePEM(t testing.TB, kind string, der []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tls.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}
