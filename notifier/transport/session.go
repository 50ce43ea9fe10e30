package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail/smtp"
)

const (
	dialTimeout = 10 * time.Second
	quitTimeout = 500 * time.Millisecond
)

// session is one connection to the server. It uses go-mail's protocol client rather than its mail.Client,
// which cannot be held to a deadline, and leaves the socket open when TLS or signing in fails.
type session struct {
	conn   net.Conn
	client *smtp.Client
}

func connect(ctx context.Context, server *Server) (*session, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(server.host, server.port))
	if err != nil {
		return nil, &Error{Public: "the mail server could not be reached", Cause: err}
	}
	s := &session{conn: conn}
	s.obey(ctx)
	if err := s.open(ctx, server); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return s, nil
}

// obey applies ctx's deadline. That fails only on a closed connection, as the next command then will.
func (s *session) obey(ctx context.Context) {
	deadline, _ := ctx.Deadline()
	_ = s.conn.SetDeadline(deadline)
}

func (s *session) open(ctx context.Context, server *Server) error {
	conn := s.conn
	if server.encryption == implicitTLS {
		secured := tls.Client(conn, server.tlsConfig())
		if err := secured.HandshakeContext(ctx); err != nil {
			return insecure(err)
		}
		conn = secured
	}
	if err := s.greet(conn, server); err != nil {
		return serverError("the connection", err)
	}
	if err := s.startTLS(server); err != nil {
		return insecure(err)
	}
	if err := s.signIn(server); err != nil {
		return signInError(err)
	}
	return nil
}

func (s *session) greet(conn net.Conn, server *Server) (err error) {
	if s.client, err = smtp.NewClient(conn, server.host); err != nil {
		return err
	}
	hostname, _ := os.Hostname()
	return s.client.Hello(ownName(hostname, conn.LocalAddr().(*net.TCPAddr).AddrPort().Addr()))
}

// ownName is a full domain name or else an address, as RFC 5321 asks. Strict servers refuse
// every recipient of a client that gives a bare name, such as a container's.
func ownName(hostname string, address netip.Addr) string {
	switch address = address.Unmap().WithZone(""); {
	case strings.Contains(hostname, "."):
		return hostname
	case address.Is6():
		return "[IPv6:" + address.String() + "]"
	}
	return "[" + address.String() + "]"
}

func (s *session) startTLS(server *Server) error {
	if server.encryption == implicitTLS || server.encryption == startTLSOff {
		return nil
	}
	if offered, _ := s.client.Extension("STARTTLS"); offered {
		return s.client.StartTLS(server.tlsConfig())
	}
	if server.encryption == startTLSRequired {
		return errors.New("it does not offer STARTTLS: in QSCHED_SMTP_URL, use a port that does, or smtps://, or allow clear text with ?starttls=optional")
	}
	return nil
}

func (s *session) signIn(server *Server) error {
	if server.user == "" {
		return nil
	}
	if _, encrypted := s.client.TLSConnectionState(); !encrypted && !server.Loopback {
		return errors.New("it does not offer STARTTLS, and the password is never sent in clear")
	}
	_, offered := s.client.Extension("AUTH")
	offers := func(mechanism string) bool {
		return slices.Contains(strings.Fields(strings.ToUpper(offered)), mechanism)
	}
	// The channel is private by now. PLAIN comes first, as servers often list challenges that their accounts cannot answer.
	switch {
	case offers("PLAIN"):
		return s.client.Auth(smtp.PlainAuth("", server.user, server.password, server.host, server.Loopback))
	case offers("LOGIN"):
		return s.client.Auth(smtp.LoginAuth(server.user, server.password, server.host, server.Loopback))
	case offers("SCRAM-SHA-256"):
		return s.client.Auth(smtp.ScramSHA256Auth(server.user, server.password))
	case offers("CRAM-MD5"):
		return s.client.Auth(smtp.CRAMMD5Auth(server.user, server.password))
	}
	return fmt.Errorf("it offers none of PLAIN, LOGIN, SCRAM-SHA-256 and CRAM-MD5, but %q: "+
		"if it needs no password, remove the user from QSCHED_SMTP_URL", offered)
}

// begin names the sender. Nothing has been sent yet if it fails.
func (s *session) begin(ctx context.Context, letter Letter) error {
	s.obey(ctx)
	// A message marked SMTPUTF8 may bounce at a later hop that lacks it, so it is asked for only when needed.
	s.client.SkipSMTPUTF8(!letter.needsUTF8())
	if err := s.client.Mail(bracketed(letter.From)); err != nil {
		return serverError("the sender", err)
	}
	return nil
}

func (s *session) deliver(letter Letter) error {
	if offered, _ := s.client.Extension("SMTPUTF8"); !offered && letter.needsUTF8() {
		return &Error{Public: "the mail server takes only ASCII before an address's @ (it lacks SMTPUTF8)", Permanent: true}
	}
	// Going by the limit that the server announces saves the upload, in the middle of which some servers hang up.
	_, size := s.client.Extension("SIZE")
	if limit, _ := strconv.Atoi(size); limit > 0 && len(letter.Data) > limit {
		return &Error{Public: fmt.Sprintf("the mail server takes no message over %d bytes", limit), Permanent: true, TooLarge: true}
	}
	if err := s.client.Rcpt(bracketed(letter.To)); err != nil {
		return letterError("the recipient", err)
	}
	if err := s.write(letter.Data); err != nil {
		return letterError("the message", err)
	}
	return nil
}

func (s *session) write(data []byte) error {
	body, err := s.client.Data()
	if err != nil {
		return err
	}
	if _, err := body.Write(data); err != nil {
		return err
	}
	return body.Close()
}

// quit says goodbye as a courtesy: every outcome is known by now.
func (s *session) quit() {
	_ = s.conn.SetDeadline(time.Now().Add(quitTimeout))
	_ = s.client.Quit()
	_ = s.conn.Close()
}

func bracketed(address string) string { return (&netmail.Address{Address: address}).String() }
