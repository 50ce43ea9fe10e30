package runs

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

// receiver keeps the webhooks that it is sent.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	received []webhook
}

type webhook struct {
	Header     http.Header
	Path, Body string
}

// newReceiver answers with each of the statuses in turn, and then with 200.
func newReceiver(t *testing.T, statuses ...int) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // a short body fails the test that reads it
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.received) < len(statuses) {
			w.WriteHeader(statuses[len(r.received)])
		}
		r.received = append(r.received, webhook{request.Header, request.URL.Path, string(body)})
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) requests() []webhook {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.received)
}

func TestSignedJSONWebhook(t *testing.T) {
	t.Parallel()
	s, hook := start(t, embedded(t)), newReceiver(t, http.StatusServiceUnavailable)
	created := s.Post("/v1/schedules", e2e.Object{
		"name": "Ledger", "queryText": "SELECT 9223372036854775807 AS n, 1.50 AS price", "intervalSeconds": 86400,
		"notifyOnSuccess": true, "webhooks": []e2e.Object{{"url": hook.URL + "/private-path"}},
	}).Want(http.StatusCreated)
	path, secret := "/v1/schedules/"+created.Text("id"), created.Text("webhooks.0.secret")
	verifier, err := standardwebhooks.NewWebhook(secret)
	must(t, err)
	fetched := s.Get(path).Raw
	lacks(t, "the schedule, fetched", fetched, secret, "private-path")
	s.Do(http.MethodPut, path, fetched).Want(http.StatusOK)

	execution := s.run(path, schedule.Success)
	delivery := e2e.Only(t, "deliveries", s.delivered(pathOf(execution.Result)).Get("items").Array())
	e2e.Equal(t, "the delivery", delivery.Get("[channel,event,status,attempts]").Raw, `["JSON","SUCCEEDED","SENT",2]`)
	e2e.Equal(t, "requests", len(hook.requests()), 2)
	for _, request := range hook.requests() {
		must(t, verifier.Verify([]byte(request.Body), request.Header))
		e2e.Equal(t, "path and id", request.Path+" "+request.Header.Get("webhook-id"), "/private-path "+delivery.Get("id").Str)
		e2e.Equal(t, "the body", gjson.Get(request.Body, "[type,data.schedule.name,data.execution.id,data.result.rows]").Raw,
			`["execution.succeeded","Ledger","`+execution.Text("id")+`",[[9223372036854775807,"1.50"]]]`)
	}
}

func TestSlackWebhookAndResend(t *testing.T) {
	t.Parallel()
	s, hook := start(t, embedded(t)), newReceiver(t, http.StatusNotFound)
	execution := s.succeed(e2e.Object{
		"name": "Stock <!channel>", "queryText": "SELECT 4711 AS units", "notifyOnSuccess": true, "webhooks": []e2e.Object{{"url": hook.URL, "format": "slack"}},
	})
	refused := e2e.Only(t, "deliveries", s.delivered(execution).Get("items").Array())
	e2e.Holds(t, "the error", refused.Get("lastError").Str, "404")

	resend := "/v1/deliveries/" + refused.Get("id").Str + "/resend"
	s.as("acme", "colleague", schedule.Editor).Post(resend, nil).Want(http.StatusForbidden)
	s.Post(resend, nil).Want(http.StatusAccepted)
	e2e.Equal(t, "deliveries", s.delivered(execution).Text("items.#.[channel,status,attempts]"), `[["SLACK","FAILED",1],["SLACK","SENT",1]]`)

	body := e2e.Only(t, "resent requests", hook.requests()[1:]).Body
	e2e.Holds(t, "the message", body, "4711")
	e2e.Holds(t, "its summary", gjson.Get(body, "text").Str, "Stock &lt;!channel&gt;", "succeeded")
	s.Await(execution, schedule.Success)
}
