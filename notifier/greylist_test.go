package notifier

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"qsched/scripts/testenv"
)

// greylist returns the address of a relay to Mailpit that defers one recipient once, as Mailpit cannot.
func greylist(t *testing.T, box *testenv.Mailbox, recipient string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	var deferred atomic.Bool
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", strings.TrimPrefix(box.SMTPURL, "smtp://"))
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		for lines := bufio.NewScanner(client); lines.Scan(); {
			if lines.Text() == "RCPT TO:<"+recipient+">" && !deferred.Swap(true) {
				fmt.Fprint(client, "451 4.2.2 mx7.internal has no room\r\n")
			} else {
				fmt.Fprint(server, lines.Text()+"\r\n")
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}
