package runs

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func TestAttachment(t *testing.T) {
	t.Parallel()
	s, box := startWithMail(t, embedded(t).With(e2e.Settings{"MAX_ATTACHMENT_BYTES": "1MB"}))
	path := s.Create(e2e.Object{"name": "Digests", "queryText": "SELECT md5(range::VARCHAR) AS digest FROM range(90000)", "attachResult": "CSV"})
	execution := s.run(path, schedule.Success)
	whole := s.Get(pathOf(execution.Result) + "/result?format=csv").Body
	e2e.Equal(t, "megabytes of CSV", len(whole)/1e6, 3)

	message := e2e.Only(t, "mails", box.WaitFor(t, 1))
	e2e.Equal(t, "attachments", len(message.Attachments), 0)
	e2e.Holds(t, "the mail", strings.Join(strings.Fields(message.Text), " "), "too large to attach", "1.0 MB")
	link := strings.TrimPrefix(regexp.MustCompile(`\S+signature=\S+`).FindString(message.Text), s.node.URL)
	reader := s.node.Anonymous(t)
	e2e.Equal(t, "the link gives the result", bytes.Equal(reader.Get(link).Body, whole), true)
	scanned := link + "&utm_source=mail&seen=a;b"
	e2e.Equal(t, "so does a scanner's form of it", bytes.Equal(reader.Get(scanned).Body, whole), true)
	e2e.Equal(t, "HEAD", reader.Do(http.MethodHead, scanned, nil).Want(http.StatusOK).Header.Get("X-Execution-ID"), execution.Text("id"))
	reader.Do(http.MethodHead, strings.Replace(link, "signature=", "signature=1", 1), nil).Want(http.StatusForbidden)

	for _, part := range []string{"signature=", "expires=", "tenant="} {
		reader.Do(http.MethodGet, strings.Replace(link, part, part+"1", 1), nil).Want(http.StatusForbidden)
	}
	other := s.run(s.Create(nil), schedule.Success)
	reader.Do(http.MethodGet, strings.Replace(link, execution.Text("id"), other.Text("id"), 1), nil).Want(http.StatusForbidden)
	bare, _, _ := strings.Cut(link, "?")
	reader.Do(http.MethodGet, bare, nil).Want(http.StatusForbidden)
	lacks(t, "the log", s.node.Log(), mustParse(t, link).Query().Get("signature"))

	s.Do(http.MethodDelete, path, nil).Want(http.StatusNoContent)
	reader.Do(http.MethodGet, link, nil).Want(http.StatusNotFound)
}

func TestOnlyReadersGetTheResult(t *testing.T) {
	t.Parallel()
	s, box := startWithMail(t, embedded(t))
	path := s.Create(e2e.Object{
		"queryText": "SELECT * FROM payroll", "attachResult": "XLSX", "notificationEmails": "Finance <cfo@example.com>", "failureEmails": "oncall@example.com",
	})
	s.run(path, schedule.Failed)
	s.succeed(statement("CREATE TABLE payroll AS SELECT 'ninety thousand' AS salary"))
	s.run(path, schedule.Success)
	s.allDelivered(path)

	messages := box.Messages(t)
	report := e2e.Only(t, "mails to the reader", mailTo(messages, "cfo@example.com", ""))
	_, values := readers["xlsx"](t, e2e.Only(t, "attachments", report.Attachments).Content)
	e2e.Equal(t, "the attachment", values, []string{"ninety thousand"})
	e2e.Only(t, "mails of failure", mailTo(messages, "oncall@example.com", "failed"))
	recovered := e2e.Only(t, "mails of recovery", mailTo(messages, "oncall@example.com", "recovered"))
	lacks(t, "the mail of recovery", recovered.Text+recovered.HTML, "ninety thousand", "signature=")
	e2e.Equal(t, "its attachments", len(recovered.Attachments), 0)
}

func TestAlertStartsAndClears(t *testing.T) {
	t.Parallel()
	s, box := startWithMail(t, embedded(t))
	s.succeed(statement("CREATE TABLE refunds (rate DECIMAL(4, 3))"))
	path := s.Create(e2e.Object{
		"name": "Refunds", "queryText": "FROM refunds", "notificationEmails": "risk@example.com",
		"alert": e2e.Object{"when": "THRESHOLD", "column": "rate", "operator": ">", "value": 0.05},
	})
	for _, step := range []struct {
		rate, state string
		mails       int
	}{{"0.050", "OK", 0}, {"0.064", "TRIGGERED", 1}, {"0.070", "TRIGGERED", 1}, {"0.012", "OK", 2}, {"0.011", "OK", 2}} {
		s.succeed(statement("CREATE OR REPLACE TABLE refunds AS SELECT " + step.rate + " AS rate"))
		s.delivered(pathOf(s.run(path, schedule.Success).Result))
		e2e.Equal(t, "the state at "+step.rate, s.Get(path).Text("alertState"), step.state)
		e2e.Equal(t, "mails by "+step.rate, len(box.Messages(t)), step.mails)
	}
	e2e.Holds(t, "the alert", e2e.Only(t, "alerts", mailTo(box.Messages(t), "risk@example.com", "Refunds alert: rate > 0.05")).Text, "0.064")
	e2e.Holds(t, "the all-clear", e2e.Only(t, "all-clears", mailTo(box.Messages(t), "risk@example.com", "alert cleared")).Text, "0.012")
}

func TestAllowedMailDomains(t *testing.T) {
	t.Parallel()
	s, box := startWithMail(t, embedded(t))
	older := s.Create(e2e.Object{"notifyOnSuccess": true, "notificationEmails": "in@example.com, out@example.org"})
	s.as("operations", "root", schedule.Operator).
		Do(http.MethodPut, "/v1/admin/tenants/acme", e2e.Object{"allowedMailDomains": []string{"Example.COM"}}).Want(http.StatusOK)

	for field, address := range map[string]string{"notificationEmails": "out@example.org", "failureEmails": "out@sub.example.com"} {
		refused := s.Post("/v1/schedules", e2e.Object{"name": "Leak", "queryText": "SELECT 1", "intervalSeconds": 3600, field: address})
		e2e.Equal(t, "the bad field", refused.Want(http.StatusUnprocessableEntity).Text("errors.0.field"), field)
	}
	s.Create(e2e.Object{"notificationEmails": "In@EXAMPLE.com"})
	s.as("globex", "analyst", schedule.Editor).Create(e2e.Object{"notificationEmails": "out@example.org"})

	deliveries := s.delivered(pathOf(s.run(older, schedule.Success).Result))
	e2e.Equal(t, "deliveries", deliveries.Text("items.#.[recipient,status]"), `[["in@example.com","SENT"],["out@example.org","FAILED"]]`)
	e2e.Equal(t, "recipients", e2e.Only(t, "mails", box.Messages(t)).To, []string{"in@example.com"})
}

func TestOneRecipientRefusedAndOneDeferred(t *testing.T) {
	t.Parallel()
	box := testenv.Mailpit(t, "--smtp-allowed-recipients", `@example\.com$`)
	relay, relent := deferring(t, mustParse(t, box.SMTPURL).Host, "full@example.com")
	settings := withTrino(t, cluster(t)).With(e2e.Settings{"SMTP_URL": "smtp://" + relay})
	s := start(t, settings)
	start(t, settings) // both nodes deliver from the one outbox
	recipients := []string{"a@example.com", "gone@example.org", "b@example.com", "full@example.com", "c@example.com"}
	execution := s.succeed(e2e.Object{"notifyOnSuccess": true, "notificationEmails": recipients})

	s.until(execution+"/deliveries", "items.#(attempts>0)#.status", `["SENT","FAILED","SENT","PENDING","SENT"]`)
	relent()
	deliveries := s.delivered(execution)
	e2e.Equal(t, "deliveries", deliveries.Text("items.#.status"), `["SENT","FAILED","SENT","SENT","SENT"]`)
	e2e.Equal(t, "attempts at the refused one", deliveries.Text("items.1.attempts"), "1")
	var reached []string
	for _, recipient := range recipients {
		reached = append(reached, fmt.Sprint(len(mailTo(box.Messages(t), recipient, "succeeded"))))
	}
	e2e.Equal(t, "messages to each", strings.Join(reached, " "), "1 0 1 1 1")
	s.Await(execution, schedule.Success)
}

// deferring stands before a mail server, and turns one recipient away with a 4xx until it relents.
func deferring(t *testing.T, server, recipient string) (address string, relent func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	var relented atomic.Bool
	pass := func(from, to net.Conn) {
		defer from.Close()
		defer to.Close()
		go func() { _, _ = io.Copy(from, to) }() // it ends when either is closed
		for commands := bufio.NewScanner(from); commands.Scan(); {
			if strings.HasPrefix(commands.Text(), "RCPT TO:<"+recipient) && !relented.Load() {
				fmt.Fprint(from, "452 4.2.2 mailbox full\r\n")
			} else {
				fmt.Fprintf(to, "%s\r\n", commands.Bytes())
			}
		}
	}
	go func() {
		for from, err := listener.Accept(); err == nil; from, err = listener.Accept() {
			if to, err := net.Dial("tcp", server); err == nil {
				go pass(from, to)
			}
		}
	}()
	return listener.Addr().String(), func() { relented.Store(true) }
}
