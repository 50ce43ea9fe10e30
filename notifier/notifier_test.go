package notifier

import (
	"bytes"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

func TestEachEventArrives(t *testing.T) {
	box := testenv.Mailpit(t, "--smtp-strict-rfc-headers")
	n := newNode(t, Config{SMTPURL: box.SMTPURL}).start()
	words := map[schedule.Event]string{
		schedule.EventFailed: "failed", schedule.EventUnknown: "unknown", schedule.EventSucceeded: "succeeded",
		schedule.EventRecovered: "recovered", schedule.EventDisabled: "disabled", schedule.EventSkipped: "skipped",
		schedule.EventSourceDown: "down", schedule.EventBackfillEnded: "backfill",
		schedule.EventAlert: "alert", schedule.EventAlertCleared: "cleared", schedule.EventLate: "missed its deadline",
	}
	wordOf := map[string]string{}
	for event, word := range words {
		id := n.notify("ops@example.com", notice(event))
		wordOf[id.String()+"@example.com"] = word
		if sent := n.await(id, schedule.DeliverySent, ""); sent.DeliveredAt.IsZero() || !sent.NextAttemptAt.IsZero() {
			t.Errorf("recorded as %+v", sent)
		}
	}
	for _, m := range box.WaitFor(t, len(words)) {
		word, known := wordOf[m.MessageID]
		if !known || !strings.HasPrefix(m.Subject, "Daily Revenue Report") || !strings.Contains(m.Subject, word) {
			t.Errorf("message %s has subject %q, want the word %q", m.MessageID, m.Subject, word)
		}
		const page = "https://qsched.example.com/schedules/"
		if m.From != "reports@example.com" || !strings.Contains(m.Text, page) || !strings.Contains(m.HTML, page) {
			t.Errorf("got %+v", m)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	box := testenv.Mailpit(t, "--smtp-strict-rfc-headers")
	n := newNode(t, Config{SMTPURL: box.SMTPURL}).start()
	names := [][2]string{
		{"x\r\nBcc: thief@example.com\r\n\r\n.\r\n", "x Bcc: thief@example.com ."},
		{"=?utf-8?q?forged?=", "=\u2060?utf-8?q?forged?="},
		{strings.Repeat("売上", 100), strings.Repeat("売上", 100)},
		{strings.Repeat("x", 5000), strings.Repeat("x", 300) + "…"},
	}
	for i, name := range names {
		awkward := notice(schedule.EventFailed)
		awkward.ScheduleName = name[0]
		awkward.Execution.Error = &schedule.Failure{Code: "E", Message: "before\n.\nafter"}
		n.notify("ops'desk+sql@example.com", awkward)
		m := box.WaitFor(t, i+1)[i]
		if m.Subject != name[1]+" failed" || !slices.Equal(m.To, []string{"ops'desk+sql@example.com"}) || !strings.Contains(m.HTML, "after") {
			t.Errorf("%q arrived as %q, to %v", name[0], m.Subject, m.To)
		}
		wantFitForAnyServer(t, box.Raw(t, m))
	}
	n.await(n.tell("a@example.com\r\nRCPT TO:<b@example.com>"), schedule.DeliveryFailed, "the recipient is not a mail address")
}

// wantFitForAnyServer holds a message to RFC 5321's lines: ASCII, of at most 1,000 bytes, and ended by CRLF.
func wantFitForAnyServer(t *testing.T, raw string) {
	t.Helper()
	for line := range strings.SplitSeq(raw, "\r\n") {
		if len(line) > 998 || strings.ContainsFunc(line, func(r rune) bool { return r > '~' || r < ' ' && r != '\t' }) {
			t.Errorf("a line has %d bytes: %.200q", len(line), line)
		}
	}
}

func TestAddressesBeyondASCII(t *testing.T) {
	box := testenv.Mailpit(t, "--smtp-strict-rfc-headers")
	n := newNode(t, Config{SMTPURL: box.SMTPURL, From: "Büro <reports@bücher.example>"}).start()
	for i, c := range [][2]string{
		{"ops@Bücher.example", "ops@xn--bcher-kva.example"},
		{"ops@db--eu_1.example", "ops@db--eu_1.example"},
		{"büro@example.com", "büro@example.com"},
	} {
		n.await(n.tell(c[0]), schedule.DeliverySent, "")
		m := box.WaitFor(t, i+1)[i]
		if m.From != "reports@xn--bcher-kva.example" || !slices.Equal(m.To, c[1:]) {
			t.Errorf("mail for %s went from %s to %v", c[0], m.From, m.To)
		}
		if i == 0 {
			wantFitForAnyServer(t, box.Raw(t, m))
		}
	}
	n.await(n.tell("ops@example.com＞\u3000NOTIFY=NEVER"), schedule.DeliveryFailed, "the recipient is not a mail address")
}

func TestOneRefusedAndOneDeferredRecipientHoldUpNobody(t *testing.T) {
	box := testenv.Mailpit(t, "--smtp-allowed-recipients", `@example\.com$`)
	n := newNode(t, Config{SMTPURL: "smtp://" + greylist(t, box, "late@example.com")})
	refused, deferred := n.tell("nobody@example.org"), n.tell("late@example.com")
	want := []string{"a@example.com", "b@example.com", "c@example.com", "d@example.com", "e@example.com", "late@example.com"}
	var others []uuid.UUID
	for _, recipient := range want[:5] {
		others = append(others, n.tell(recipient))
	}
	n.start()

	n.await(deferred, schedule.DeliveryPending, "the mail server deferred the recipient (451 4.2.2, mailbox full)")
	n.await(deferred, schedule.DeliverySent, "")
	others = append(others, n.await(refused, schedule.DeliveryFailed, "the mail server refused the recipient (550 5.1.0)").ID)
	n.stop()
	for _, id := range others {
		if delivery := n.get(id); delivery.Attempts != 1 {
			t.Errorf("%s took %d attempts", delivery.Recipient, delivery.Attempts)
		}
	}
	var got []string
	for _, m := range box.Messages(t) {
		got = append(got, strings.Join(m.To, " and "))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("mail reached %v, want %v", got, want)
	}
}

func TestMailGoesOnlyToAllowedDomains(t *testing.T) {
	box := testenv.Mailpit(t)
	n := newNode(t, Config{SMTPURL: box.SMTPURL}).start()
	n.await(n.tell("me@"+forbiddenDomain), schedule.DeliveryFailed,
		"mail to this address is not allowed: an operator can add its domain to the tenant's allowedMailDomains")
	n.await(n.tell("me@"+unknowableDomain), schedule.DeliveryPending, "the tenant's allowed mail domains could not be read")
	if messages := box.Messages(t); len(messages) != 0 {
		t.Fatalf("sent %+v", messages)
	}
}

func TestMailIsSavedWithoutAServer(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mail")
	must(t, os.WriteFile(dir, nil, 0o600))
	n := newNode(t, Config{SMTPURL: "None", SaveDir: dir}).start()
	id := n.tell("ops@example.com")
	n.await(id, schedule.DeliveryPending, "the mail could not be saved")
	must(t, os.Remove(dir))
	n.await(id, schedule.DeliverySavedLocally, "")

	files, err := os.ReadDir(dir)
	must(t, err)
	info, err := files[0].Info()
	must(t, err)
	if len(files) != 1 || info.Name() != id.String()+".eml" || info.Mode().Perm() != 0o600 {
		t.Fatalf("saved %v with mode %v", files, info.Mode())
	}
	data, err := os.ReadFile(filepath.Join(dir, info.Name()))
	must(t, err)
	saved, err := mail.ReadMessage(bytes.NewReader(data))
	must(t, err)
	for header, want := range map[string]string{
		"To": "<ops@example.com>", "Subject": "Daily Revenue Report failed", "Message-ID": "<" + id.String() + "@example.com>",
		"Auto-Submitted": "auto-generated", "X-Qsched-Event": "FAILED",
	} {
		if got := saved.Header.Get(header); got != want {
			t.Errorf("%s is %q, want %q", header, got, want)
		}
	}
}

func TestBadSettingsNameTheMend(t *testing.T) {
	for _, c := range []struct{ url, from, want string }{
		{"", "", "set QSCHED_SMTP_URL"},
		{"smtp://mail.example.com", "", "QSCHED_MAIL_FROM is not set"},
		{"smtp://localhost", "reports", "QSCHED_MAIL_FROM is \"reports\": write one address"},
		{"mail.example.com:587", "", "QSCHED_SMTP_URL: write smtp://"},
		{"https://me:sesame@mail.example.com", "", "write smtp://"},
		{"smtp://me:sesame%zz@mail.example.com", "", "percent-encode"},
		{"smtp://me:12/sesame@mail.example.com", "", "percent-encode"},
		{"smtp://me:12#sesame@mail.example.com", "", "percent-encode"},
		{"smtp://me:12?sesame@mail.example.com", "", "only options are starttls and ca"},
		{"smtp://sesame@mail.example.com", "", "both a user and a password"},
		{"smtp://mail.example.com:70000", "", "1 to 65535"},
		{"smtp://mail.example.com?starttls=yes", "", "required, optional or off"},
		{"smtps://mail.example.com?starttls=off", "", "remove the starttls option"},
		{"smtp://me:sesame@mail.example.com?starttls=off", "", "in clear"},
		{"smtp://mail.example.com?ca=missing.pem", "", "no such file"},
		{"smtp://mail.example.com?ca=notifier.go", "", "holds none"},
	} {
		_, err := New(Config{SMTPURL: c.url, From: c.from}, nil, nil, nil)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q from %q: got %v, want %q", c.url, c.from, err, c.want)
		}
	}
}
