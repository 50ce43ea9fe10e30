package notifier

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"qsched/service/netguard"
	"qsched/service/schedule"
)

const secretPath = "/hooks/sesame?token=sesame"

func newHookNode(t *testing.T) *node {
	loopback := netguard.New([]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")})
	return newNode(t, Config{SaveDir: t.TempDir(), Dial: loopback.DialContext}).start()
}

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + secretPath
}

// receiveHook returns the body that arrives, having checked its signature and id.
func (n *node) receiveHook(format schedule.WebhookFormat, notice schedule.Notice) string {
	n.t.Helper()
	type arrival struct {
		header http.Header
		body   []byte
	}
	arrivals := make(chan arrival, 1)
	id := n.hook(serve(n.t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrivals <- arrival{r.Header, body}
		w.WriteHeader(http.StatusNoContent)
	}), format, notice)
	n.await(id, schedule.DeliverySent, "")
	got := <-arrivals
	verifier, err := standardwebhooks.NewWebhook(signingSecret)
	must(n.t, err)
	must(n.t, verifier.Verify(got.body, got.header))
	if got.header.Get("Webhook-Id") != id.String() || got.header.Get("Content-Type") != "application/json" || !json.Valid(got.body) {
		n.t.Fatalf("got %v and %s", got.header, got.body)
	}
	return string(got.body)
}

func TestJSONWebhookHoldsExactRowsAndALink(t *testing.T) {
	n := newHookNode(t)
	report := n.exactReport(schedule.AttachXLSX)
	body := n.receiveHook(schedule.WebhookJSON, report)
	wantText(t, body, `"type":"execution.succeeded"`, `"rowCount":2`, "format=xlsx",
		`"rows":[[9223372036854775807,"98765432109876543210.0123456780","=1+1"],[-9007199254740995,null,`)

	report.ShowsResult = false
	if body := n.receiveHook(schedule.WebhookJSON, report); gjson.Get(body, "data.result").Exists() {
		t.Errorf("the result went to one who may not read it: %s", body)
	}
	report.ShowsResult = true
	n.room.results.Clear()
	wantText(t, n.receiveHook(schedule.WebhookJSON, report), `"resultGone":true`)
}

func TestJSONWebhookHoldsOnlyWholeRowsThatFit(t *testing.T) {
	n := newHookNode(t)
	for size, want := range map[int]int64{10: 10, maxRowsBytes / 3: 2, maxRowsBytes: 0} {
		rows := slices.Repeat([]string{`["` + strings.Repeat("x", size) + `"]`}, 20)
		result := gjson.Get(n.receiveHook(schedule.WebhookJSON, n.report("", []schedule.Column{{Name: "x"}}, rows...)), "data.result")
		if got := result.Get("rows.#").Int(); got != want || !result.Get("rows").IsArray() || result.Get("rowCount").Int() != 20 {
			t.Errorf("%d rows of %d bytes were sent, want %d", got, size, want)
		}
	}
}

func TestSlackWebhookShowsTheResult(t *testing.T) {
	n := newHookNode(t)
	body := n.receiveHook(schedule.WebhookSlack, n.exactReport(schedule.AttachCSV))
	wantText(t, gjson.Get(body, "text").Str, "Daily Revenue Report succeeded")
	wantText(t, fmt.Sprint(gjson.Get(body, "blocks.#.text.text").Array()), append(exactNumbers, "&lt;!channel&gt;", "|Download CSV>")...)
}

func TestWebhookIsRetriedWhenItAsksAndItsSecretsStayOut(t *testing.T) {
	n := newHookNode(t)
	answer := func(status int, retryAfter string) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			http.Error(w, "sesame", status)
		})
	}
	failed := notice(schedule.EventFailed)
	for retryAfter, want := range map[string]time.Duration{"600": 10 * time.Minute, "99999999999999999999": time.Hour} {
		id := n.hook(answer(http.StatusTooManyRequests, retryAfter), schedule.WebhookJSON, failed)
		next := n.await(id, schedule.DeliveryPending, "the webhook answered 429 Too Many Requests").NextAttemptAt
		if wait := time.Until(next); wait > want || wait < want-time.Minute {
			t.Errorf("Retry-After %s gave a wait of %v", retryAfter, wait)
		}
	}
	n.await(n.hook(answer(http.StatusGone, "1"), schedule.WebhookJSON, failed), schedule.DeliveryFailed, "the webhook answered 410 Gone")
	n.stop()
	if log := n.log.String(); strings.Contains(log, "sesame") || !strings.Contains(log, "410 Gone") {
		t.Fatalf("the log:\n%s", log)
	}
}

func TestWebhooksReachOnlyPublicAddressesByDefault(t *testing.T) {
	var reached atomic.Bool
	url := serve(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	n := newNode(t, Config{SaveDir: t.TempDir()}).start()
	n.await(n.hook(url, schedule.WebhookJSON, notice(schedule.EventFailed)), schedule.DeliveryFailed,
		"the webhook's address is not public: an operator can add its network to QSCHED_ALLOW_NETWORKS")
	if reached.Load() {
		t.Fatal("the server was reached")
	}
}
