package notifier

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/xuri/excelize/v2"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const megabyte = 1_000_000

// mailing is a running node with its own mail server.
type mailing struct {
	*node
	box *testenv.Mailbox
}

func newMailing(t *testing.T, limit int64, mailpitArgs ...string) mailing {
	box := testenv.Mailpit(t, append(mailpitArgs, "--smtp-strict-rfc-headers")...)
	return mailing{newNode(t, Config{SMTPURL: box.SMTPURL, MaxAttachmentBytes: limit}).start(), box}
}

func (m mailing) receive(notice schedule.Notice) testenv.Message {
	m.t.Helper()
	return m.arrival(m.notify("ops@example.com", notice))
}

func (m mailing) arrival(id uuid.UUID) testenv.Message {
	m.t.Helper()
	m.await(id, schedule.DeliverySent, "")
	messages := m.box.Messages(m.t)
	return messages[len(messages)-1]
}

func (m mailing) wantSaid(message testenv.Message, attachments int, texts ...string) {
	m.t.Helper()
	wantText(m.t, message.Text, texts...)
	wantText(m.t, html.UnescapeString(message.HTML), texts...)
	if len(message.Attachments) != attachments {
		m.t.Fatalf("%d attachments, want %d", len(message.Attachments), attachments)
	}
}

func TestEveryDigitArrivesInlineAndAttached(t *testing.T) {
	m := newMailing(t, megabyte)

	message := m.receive(m.exactReport(schedule.AttachCSV))
	m.wantSaid(message, 1, append(exactNumbers, "NULL", "format=csv&until=", "attached as Daily-Revenue-Report-2027-02-01.csv")...)
	const csv = "\uFEFFid,id,note\r\n9223372036854775807,98765432109876543210.0123456780,'=1+1\r\n-9007199254740995,,<!channel>\r\n"
	if file := message.Attachments[0]; file.FileName != "Daily-Revenue-Report-2027-02-01.csv" || file.ContentType != "text/csv" || string(file.Content) != csv {
		t.Errorf("attached %s as %s: %q", file.FileName, file.ContentType, file.Content)
	}

	message = m.receive(m.exactReport(schedule.AttachXLSX))
	m.wantSaid(message, 1, "Download XLSX", "format=xlsx&until=", "2027-02-01.xlsx")
	book, err := excelize.OpenReader(bytes.NewReader(message.Attachments[0].Content))
	must(t, err)
	rows, err := book.GetRows("Sheet1")
	must(t, err)
	wantText(t, fmt.Sprint(rows), exactNumbers...)

	m.wantSaid(m.receive(m.exactReport("")), 0, exactNumbers...)
}

func TestFileNamesAreSafe(t *testing.T) {
	m := newMailing(t, megabyte)
	for name, want := range map[string]string{
		"../../etc/\"x\";\r\nname=a.exe": "etc-x-name-a-exe",
		"Größe & 売上":                     "Größe-売上",
		"...":                            "result",
		strings.Repeat("売", 300):         strings.Repeat("売", 60),
	} {
		report := m.exactReport(schedule.AttachCSV)
		report.ScheduleName = name
		if got := m.receive(report).Attachments[0].FileName; got != want+"-2027-02-01.csv" {
			t.Errorf("%q was attached as %q", name, got)
		}
	}
}

func TestOnlyReadersSeeTheResult(t *testing.T) {
	m := newMailing(t, megabyte)
	report := m.exactReport(schedule.AttachCSV)
	report.Event, report.ShowsResult = schedule.EventRecovered, false
	message := m.receive(report)
	m.wantSaid(message, 0, "recovered")
	if both := message.Text + message.HTML; strings.Contains(both, exactNumbers[0]) || strings.Contains(both, "until=") || m.room.read.Load() > 0 {
		t.Fatalf("the result was read or shown:\n%s", message.Text)
	}
}

func TestLinkEndsAfterAWeekOrWithTheResult(t *testing.T) {
	m := newMailing(t, megabyte)
	report, yesterday := m.exactReport(""), time.Now().Add(-24*time.Hour)
	madeAt := func(at time.Time) testenv.Message {
		return m.arrival(m.deliver(schedule.Delivery{Recipient: "ops@example.com", Notice: report, CreatedAt: at}))
	}
	m.wantSaid(madeAt(yesterday), 0, fmt.Sprint("until=", yesterday.Add(7*24*time.Hour).Unix()))
	if old := madeAt(yesterday.AddDate(0, 0, -7)); strings.Contains(old.Text, "until=") {
		t.Errorf("a link that has expired was sent:\n%s", old.Text)
	}
	report.Execution.ResultExpiresAt = time.Now().Add(time.Hour)
	m.wantSaid(madeAt(yesterday), 0, fmt.Sprint("until=", report.Execution.ResultExpiresAt.Unix()))
}

func TestResultOverTheLimitIsLinkedAndNotReadToItsEnd(t *testing.T) {
	m := newMailing(t, megabyte)
	for _, attach := range []schedule.Attachment{schedule.AttachCSV, schedule.AttachXLSX} {
		m.room.read.Store(0)
		m.wantSaid(m.receive(m.largeReport(attach, 3*megabyte)), 0,
			"too large to attach: the limit is 1.0 MB (QSCHED_MAX_ATTACHMENT_BYTES)", "Download "+string(attach), "until=", "The first 10 of 75,000 rows")
		if read := m.room.read.Load(); read > 2.5*megabyte {
			t.Errorf("%d bytes were read for %s", read, attach)
		}
	}
}

func TestResultThatTheServerRefusesIsLinked(t *testing.T) {
	m := newMailing(t, 10*megabyte, "--max-message-size", "1")
	m.wantSaid(m.receive(m.largeReport(schedule.AttachCSV, 2*megabyte)), 0, "the mail server refused a message of that size", "until=")
}

func TestResultTooWideForASheetIsLinkedAsCSV(t *testing.T) {
	m := newMailing(t, megabyte)
	const columns = 1<<14 + 1
	report := m.report(schedule.AttachXLSX, slices.Repeat([]schedule.Column{{Name: "n", Type: "int"}}, columns), "["+strings.Repeat("1,", columns-1)+"1]")
	m.wantSaid(m.receive(report), 0, "more columns than a spreadsheet holds", "Download CSV", "16,373 more columns")
}

func TestResultThatIsGoneIsSaidToBe(t *testing.T) {
	m := newMailing(t, megabyte)
	deleted, expired, swept := m.exactReport(schedule.AttachCSV), m.exactReport(schedule.AttachCSV), m.largeReport(schedule.AttachCSV, megabyte)
	m.room.results.Delete(deleted.Execution.ID)
	expired.Execution.ResultExpiresAt = time.Now().Add(-time.Second)
	data, _ := m.room.results.Load(swept.Execution.ID)
	must(t, m.room.store.Remove(t.Context(), data.(schedule.ResultData).Key))
	for _, report := range []schedule.Notice{deleted, expired, swept} {
		m.wantSaid(m.receive(report), 0, "The result is no longer stored")
	}
}

func TestMailWaitsForTheResultStore(t *testing.T) {
	m := newMailing(t, megabyte)
	m.room.away.Store(true)
	id := m.notify("ops@example.com", m.exactReport(schedule.AttachCSV))
	m.await(id, schedule.DeliveryPending, "the result could not be read from storage")
	m.room.away.Store(false)
	m.wantSaid(m.arrival(id), 1, exactNumbers...)
}

func TestManyRecipientsShareOneConversion(t *testing.T) {
	const size = 100_000
	box := testenv.Mailpit(t)
	n := newNode(t, Config{SMTPURL: box.SMTPURL, MaxAttachmentBytes: megabyte})
	report := n.largeReport(schedule.AttachCSV, size)
	for i := range 100 {
		n.notify(fmt.Sprintf("reader%d@example.com", i), report)
	}
	n.start()
	for _, message := range box.WaitFor(t, 100) {
		if lines := bytes.Count(message.Attachments[0].Content, []byte("\n")); lines != 1+int(report.Execution.RowCount) {
			t.Fatalf("%v got %d lines", message.To, lines)
		}
	}
	if read := n.room.read.Load(); read >= 2*size {
		t.Fatalf("%d bytes were read of a result of %d", read, size)
	}
}

func TestLongestFileNameKeepsLinesShort(t *testing.T) {
	m := newMailing(t, megabyte)
	report := m.exactReport(schedule.AttachXLSX)
	report.ScheduleName = strings.Repeat("𠀀", 300)
	wantFitForAnyServer(t, m.box.Raw(t, m.receive(report)))
}
