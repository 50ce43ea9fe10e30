package testenv

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/mail"
	"slices"
	"syscall"
	"testing"
)

// Mailbox is a mail server that keeps what it is sent.
type Mailbox struct {
	SMTPURL string // smtp://127.0.0.1:port
	APIURL  string // http://127.0.0.1:port, the root of Mailpit's own API
}

// Message is a received mail, decoded. Its addresses are bare, as in "ops@example.com".
type Message struct {
	ID          string // Mailpit's, for APIURL/api/v1/message/ID
	MessageID   string // the Message-ID header, without its angle brackets
	From        string
	To          []string
	Subject     string
	Text        string
	HTML        string
	Attachments []Attachment
}

// Attachment is a file attached to a Message.
type Attachment struct {
	FileName    string
	ContentType string
	Content     []byte
}

// Mailpit starts an empty mail server of the test's own. The arguments are Mailpit's flags,
// such as those for TLS, authentication and allowed recipients.
func Mailpit(t testing.TB, extraArgs ...string) *Mailbox {
	t.Helper()
	smtp, api := loopback(FreePort(t)), loopback(FreePort(t))
	server := &Server{
		t: t,
		command: append([]string{
			Program(t, "mailpit"), "--smtp", smtp, "--listen", api, "--database", "mail.db",
			"--max", "0", "--smtp-disable-rdns", "--disable-version-check",
		}, extraArgs...),
		dir:   t.TempDir(),
		crash: syscall.SIGKILL,
		ready: func() bool { return listening(smtp) && listening(api) },
	}
	server.launch()
	return &Mailbox{SMTPURL: "smtp://" + smtp, APIURL: "http://" + api}
}

// Messages returns all that has arrived, oldest first.
func (m *Mailbox) Messages(t testing.TB) []Message {
	t.Helper()
	var messages []Message
	for _, summary := range slices.Backward(m.list(t)) {
		messages = append(messages, m.message(t, summary.ID))
	}
	return messages
}

// WaitFor returns all that has arrived, oldest first, once that is at least n messages.
func (m *Mailbox) WaitFor(t testing.TB, n int) []Message {
	t.Helper()
	Eventually(t, fmt.Sprintf("%d mail messages", n), patience, func() bool { return len(m.list(t)) >= n })
	return m.Messages(t)
}

// Raw returns a message as it arrived.
func (m *Mailbox) Raw(t testing.TB, message Message) string {
	t.Helper()
	return string(m.get(t, "message/"+message.ID+"/raw"))
}

type messageSummary struct{ ID string }

// list returns the newest message first.
func (m *Mailbox) list(t testing.TB) []messageSummary {
	t.Helper()
	var page struct{ Messages []messageSummary }
	must(t, json.Unmarshal(m.get(t, "messages?limit=1000000"), &page))
	return page.Messages
}

func (m *Mailbox) message(t testing.TB, id string) Message {
	t.Helper()
	var stored struct {
		MessageID, Subject, Text, HTML string
		From                           mail.Address
		To                             []mail.Address
		Attachments                    []struct{ PartID, FileName, ContentType string }
	}
	must(t, json.Unmarshal(m.get(t, "message/"+id), &stored))
	message := Message{
		ID: id, MessageID: stored.MessageID, From: stored.From.Address,
		Subject: stored.Subject, Text: stored.Text, HTML: stored.HTML,
	}
	for _, to := range stored.To {
		message.To = append(message.To, to.Address)
	}
	for _, part := range stored.Attachments {
		content := m.get(t, "message/"+id+"/part/"+part.PartID)
		message.Attachments = append(message.Attachments, Attachment{part.FileName, part.ContentType, content})
	}
	return message
}

func (m *Mailbox) get(t testing.TB, path string) []byte {
	t.Helper()
	client := http.Client{Timeout: patience}
	reply, err := client.Get(m.APIURL + "/api/v1/" + path)
	must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	must(t, err)
	if reply.StatusCode != http.StatusOK {
		t.Fatalf("Mailpit answered %s with %s: %s", path, reply.Status, body)
	}
	return body
}
