package soak

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"

	"qsched/scripts/testenv"
)

// effect is a mark that a run leaves outside qsched.
type effect string

const (
	row     effect = "rows"
	mail    effect = "mails"
	webhook effect = "webhooks"
	call    effect = "calls from workflows"
)

type mark struct {
	effect    effect
	execution string
}

// outside is all that runs act on: a warehouse, a mail server and a web server.
type outside struct {
	warehouseURL string
	warehouse    *pgx.Conn
	mailbox      *testenv.Mailbox
	web          *httptest.Server

	mu       sync.Mutex
	received []mark
}

func newOutside(t *testing.T) *outside {
	o := &outside{warehouseURL: testenv.Postgres(t), mailbox: testenv.Mailpit(t)}
	o.warehouse = connectPostgres(t, o.warehouseURL)
	_, err := o.warehouse.Exec(t.Context(), `CREATE TABLE loads (execution text NOT NULL)`)
	must(t, err)

	routes := http.NewServeMux()
	routes.Handle("POST /webhook", o.receive(webhook, "data.execution.id"))
	routes.Handle("POST /call", o.receive(call, "execution"))
	o.web = httptest.NewServer(routes)
	t.Cleanup(o.web.Close)
	return o
}

func (o *outside) receive(e effect, idPath string) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body names no execution, which the audit finds
		o.mu.Lock()
		defer o.mu.Unlock()
		o.received = append(o.received, mark{e, gjson.GetBytes(body, idPath).Str})
	}
}

var executionLink = regexp.MustCompile(`/executions/([0-9a-f-]{36})`)

// marks returns all that runs have left, with any repeats.
func (o *outside) marks(t *testing.T) []mark {
	o.mu.Lock()
	marks := slices.Clone(o.received)
	o.mu.Unlock()

	var loaded []string
	must(t, o.warehouse.QueryRow(t.Context(), `SELECT array_agg(execution) FROM loads`).Scan(&loaded))
	for _, execution := range loaded {
		marks = append(marks, mark{row, execution})
	}
	for _, message := range o.mailbox.Messages(t) {
		link := executionLink.FindStringSubmatch(message.Text)
		if link == nil {
			t.Fatalf("the mail %q is about no execution", message.Subject)
		}
		marks = append(marks, mark{mail, link[1]})
	}
	return marks
}
