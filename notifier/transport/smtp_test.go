package transport

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"qsched/scripts/testenv"
)

const patience = 20 * time.Second

var letter = Letter{From: "reports@example.com", To: "ops@example.com", Data: []byte("Subject: Hello\r\n\r\nHello\r\n")}

func open(t *testing.T, address string) *SMTP {
	t.Helper()
	server, err := ParseServer(address)
	if err != nil {
		t.Fatal(err)
	}
	s := NewSMTP(server)
	t.Cleanup(s.Rest)
	return s
}

// wantSend sends the letter. An empty want is success.
func wantSend(t *testing.T, s *SMTP, timeout time.Duration, want string, permanent bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	_, err := s.Send(ctx, letter)
	if err == nil && want == "" {
		return
	}
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Public != want || failure.Permanent != permanent {
		t.Fatalf("got %v (%+v), want %q with permanent=%v", err, failure, want, permanent)
	}
	if strings.Contains(err.Error(), "sesame") {
		t.Fatalf("the error holds the password: %v", err)
	}
}

func TestEncryptionAndSigningIn(t *testing.T) {
	const (
		password = "sesame:/#@"
		noTLS    = "no secure connection to the mail server could be made"
		noSignIn = "qsched could not sign in to the mail server"
		demands  = "the mail server requires TLS or a password (530 5.7.0)"
	)
	files, accounts := testenv.Certificate(t), filepath.Join(t.TempDir(), "accounts")
	if err := os.WriteFile(accounts, []byte("me:"+password+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	certificate, auth := []string{"--smtp-tls-cert", files.CertFile, "--smtp-tls-key", files.KeyFile}, []string{"--smtp-auth-file", accounts}
	var (
		plain     = testenv.Mailpit(t)
		plainAuth = testenv.Mailpit(t, append(auth, "--smtp-auth-allow-insecure")...)
		startTLS  = testenv.Mailpit(t, append(certificate, "--smtp-require-starttls")...)
		startAuth = testenv.Mailpit(t, slices.Concat(certificate, auth)...)
		tlsAuth   = testenv.Mailpit(t, slices.Concat(certificate, auth, []string{"--smtp-require-tls"})...)
	)
	me := url.UserPassword("me", password).String()
	for _, c := range []struct {
		name   string
		box    *testenv.Mailbox
		url    string
		remote bool // treat the server as if it were on another machine
		want   string
	}{
		{name: "plain", box: plain, url: "smtp://HOST"},
		{name: "STARTTLS", box: startTLS, url: "smtp://HOST?ca=CA"},
		{name: "STARTTLS and password", box: startAuth, url: "SMTP://" + me + "@HOST/?startTLS=Required&ca=CA", remote: true},
		{name: "TLS and password", box: tlsAuth, url: "smtps://" + me + "@HOST?ca=CA", remote: true},
		{name: "password in clear to loopback", box: plainAuth, url: "smtp://" + me + "@HOST"},
		{name: "optional STARTTLS not offered", box: plain, url: "smtp://HOST?starttls=optional", remote: true},
		{name: "required STARTTLS not offered", box: plain, url: "smtp://HOST?starttls=required", want: noTLS},
		{name: "unknown authority, STARTTLS", box: startTLS, url: "smtp://HOST", want: noTLS},
		{name: "unknown authority, TLS", box: tlsAuth, url: "smtps://" + me + "@HOST", want: noTLS},
		{name: "TLS to a plain port", box: plain, url: "smtps://HOST", want: noTLS},
		{name: "STARTTLS off but demanded", box: startTLS, url: "smtp://HOST?starttls=off", want: demands},
		{name: "password missing", box: startAuth, url: "smtp://HOST?ca=CA", want: demands},
		{name: "password wrong", box: startAuth, url: "smtp://me:sesame@HOST?ca=CA", want: noSignIn},
		{name: "password in clear elsewhere", box: plainAuth, url: "smtp://" + me + "@HOST?starttls=optional", remote: true, want: noSignIn},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := open(t, strings.NewReplacer("HOST", strings.TrimPrefix(c.box.SMTPURL, "smtp://"), "CA", url.QueryEscape(files.CAFile)).Replace(c.url))
			s.server.Loopback = !c.remote
			before := len(c.box.Messages(t))
			wantSend(t, s, patience, c.want, false)
			if arrived := len(c.box.Messages(t)) > before; arrived != (c.want == "") {
				t.Fatalf("arrived: %v", arrived)
			}
		})
	}
}

func TestOnlyLoopbackMayGoWithoutSTARTTLS(t *testing.T) {
	for host, want := range map[string]encryption{
		"mail.example.com": startTLSRequired, "localhost.example.com": startTLSRequired, "192.0.2.1": startTLSRequired,
		"LocalHost": startTLSOptional, "127.0.0.2": startTLSOptional, "[::1]": startTLSOptional,
	} {
		if server, err := ParseServer("smtp://" + host); err != nil || server.encryption != want {
			t.Errorf("%s: got %v, %v; want %v", host, server.encryption, err, want)
		}
	}
}

func TestOnlyARefusalOfTheLetterIsFinal(t *testing.T) {
	for _, c := range []struct {
		fault, want string
		permanent   bool
	}{
		{"Recipient:550:100", "the mail server refused the recipient (550)", true},
		{"Recipient:451:100", "the mail server deferred the recipient (451)", false},
		{"Recipient:530:100", "the mail server requires TLS or a password (530)", false},
		{"Sender:553:100", "the mail server refused the sender (553)", false},
	} {
		t.Run(c.fault, func(t *testing.T) {
			wantSend(t, open(t, testenv.Mailpit(t, "--chaos-triggers", c.fault).SMTPURL), patience, c.want, c.permanent)
		})
	}
}

func TestConnectionIsReusedAndReplaced(t *testing.T) {
	box := testenv.Mailpit(t)
	relay := testenv.Proxy(t, strings.TrimPrefix(box.SMTPURL, "smtp://"))
	s := open(t, "smtp://"+relay.Addr)
	wantSend(t, s, patience, "", false)
	relay.Cut()
	wantSend(t, s, patience, "", false)

	relay.Refuse(true)
	wantSend(t, s, patience, "", false)
	s.Rest()
	wantSend(t, s, patience, "the mail server could not be reached", false)

	relay.Refuse(false)
	relay.DropReplies(true)
	wantSend(t, s, time.Second, "the mail server did not answer in time", false)
	if got := len(box.Messages(t)); got != 3 {
		t.Fatalf("%d messages arrived, want 3", got)
	}
}
