package transport

import (
	"errors"
	"net"
	"net/netip"
	"net/textproto"
	"testing"
)

// scripted returns the address of a server for what Mailpit cannot do. It answers each line from the script,
// hangs up at one that is not there, and takes a whole message as the line ".".
func scripted(t *testing.T, script map[string]string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		text := textproto.NewConn(conn)
		_ = text.PrintfLine("220 mx7.internal")
		_, _ = text.ReadLine()
		for line := "EHLO"; script[line] != ""; {
			_ = text.PrintfLine("%s", script[line])
			if line == "DATA" {
				_, _ = text.ReadDotBytes()
				line = "."
			} else {
				line, _ = text.ReadLine()
			}
		}
	}()
	return listener.Addr().String()
}

func TestRepliesThatMailpitCannotGive(t *testing.T) {
	for name, c := range map[string]struct {
		line, reply, want string
		permanent         bool
	}{
		"LOGIN alone":         {line: ".", reply: "250 queued"},
		"message too large":   {".", "552 5.3.4 too big for mx7.internal", "the mail server refused the message (552 5.3.4, message too large)", true},
		"message deferred":    {".", "451 10.0.0.7 is busy", "the mail server deferred the message (451)", false},
		"hang-up":             {".", "", "the connection to the mail server was lost", false},
		"password echoed":     {"c2VzYW1l", "535 sesame is wrong", "qsched could not sign in to the mail server", false},
		"no mechanism shared": {"EHLO", "250-hello\r\n250 AUTH GSSAPI", "qsched could not sign in to the mail server", false},
	} {
		t.Run(name, func(t *testing.T) {
			script := map[string]string{
				"EHLO":       "250-hello\r\n250-SMTPUTF8\r\n250 AUTH GSSAPI LOGIN",
				"AUTH LOGIN": "334 VXNlcm5hbWU6", "bWU=": "334 UGFzc3dvcmQ6", "c2VzYW1l": "235 welcome",
				"MAIL FROM:<reports@example.com>": "250 ok", "RCPT TO:<ops@example.com>": "250 ok", "DATA": "354 go on",
			}
			script[c.line] = c.reply
			wantSend(t, open(t, "smtp://me:sesame@"+scripted(t, script)), patience, c.want, c.permanent)
		})
	}
}

func TestAddressBeyondASCIINeedsAServerThatTakesIt(t *testing.T) {
	server := scripted(t, map[string]string{"EHLO": "250-hello\r\n250 SIZE", "MAIL FROM:<reports@example.com>": "250 ok"})
	_, err := open(t, "smtp://"+server).Send(t.Context(), Letter{From: "reports@example.com", To: "büro@example.com"})
	if failure, ok := errors.AsType[*Error](err); !ok || !failure.Permanent {
		t.Errorf("got %v, want a final refusal", err)
	}
}

func TestGreetingNamesADomainOrAnAddress(t *testing.T) {
	for _, c := range []struct{ hostname, address, want string }{
		{"node-1.example.com", "192.0.2.1", "node-1.example.com"},
		{"3f2a9c", "::ffff:192.0.2.1", "[192.0.2.1]"},
		{"", "fe80::1%eth0", "[IPv6:fe80::1]"},
	} {
		if got := ownName(c.hostname, netip.MustParseAddr(c.address)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
