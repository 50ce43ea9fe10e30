package api

import (
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// listener hangs up on whoever connects.
type listener struct {
	address string
	calls   atomic.Int64
}

func deadEnd(t *testing.T) *listener {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	l := &listener{address: socket.Addr().String()}
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			l.calls.Add(1)
			conn.Close()
		}
	}()
	return l
}

func (l *listener) url(password string) string {
	return "postgres://reports:" + password + "@" + l.address + "/shop"
}

// neverShown looks for a secret in replies, in the node's log, and in its database's files.
func (a *tenant) neverShown(t *testing.T, secret string, replies ...e2e.Reply) {
	t.Helper()
	places := map[string]string{"the log": a.node.Log()}
	for _, reply := range replies {
		places[string(reply.Body)] = string(reply.Body)
	}
	files, _ := filepath.Glob(filepath.Join(a.node.Settings["DATA_DIR"], "*"))
	for _, file := range files {
		if content, err := os.ReadFile(file); err == nil {
			places[file] = string(content)
		}
	}
	for place, text := range places {
		if strings.Contains(text, secret) {
			t.Errorf("the secret %s is in %s", secret, place)
		}
	}
}

func sourceSecrets(t *testing.T, a *tenant) {
	host, elsewhere, password := deadEnd(t), deadEnd(t), rand.Text()
	created := a.admin.With("Idempotency-Key", "k").Post("/v1/data-sources", object{"name": "shop", "engineType": "postgres", "url": host.url(password)})
	path := location(created)
	expect(t, created, "url", host.url("xxxxx"), "maxConcurrency", "16")
	for _, moved := range []string{elsewhere.url("xxxxx"), strings.Replace(host.url("xxxxx"), "reports", "root", 1)} {
		refused(t, patch(a.admin, path, object{"url": moved}), 422, "give the secret in full")
	}
	if host.calls.Load() > 0 {
		t.Error("saving contacted the source")
	}
	scheduled := a.create(object{"dataSource": "shop", "maxRetries": 0})
	a.neverShown(t, password, created, a.Get(path), a.Get("/v1/data-sources"), a.Get(scheduled),
		a.admin.Post(path+"/test", nil).Want(200), a.Await(a.Trigger(scheduled), schedule.Failed),
		a.Post("/v1/queries/test", object{"queryText": "SELECT 1", "dataSource": "shop"}).Want(200),
		patch(a.admin, path, object{"url": host.url(password + "/@")}).Want(422),
		patch(a.admin, path, object{"url": host.url("1/" + password)}).Want(422),
		patch(a.admin, path, object{"url": []string{host.url(password)}}).Want(422),
		patch(a.admin, path, object{"url": host.url("x") + "?password=" + password}).Want(422),
		a.admin.Post("/v1/data-sources", object{"name": "lake", "engineType": "TRINO", "url": "https://u@" + host.address + "?accessToken=" + password}).Want(201))
}

func badSources(t *testing.T, a *tenant) {
	blames(t, a.admin.Post("/v1/data-sources", object{"name": "a/b", "engineType": "DUCKDB", "url": "shop", "maxConcurrency": 0}), "name", "engineType", "url", "maxConcurrency")
	source := object{"name": "shop", "engineType": "POSTGRES", "url": deadEnd(t).url("password")}
	path := location(a.admin.Post("/v1/data-sources", source))
	a.admin.Post("/v1/data-sources", source).Want(409)
	refused(t, patch(a.admin, path, object{"name": "store"}), 422, "cannot be changed")
	refused(t, patch(a.admin, path, object{"engineType": "MYSQL"}), 422, "cannot be changed")
	blames(t, a.save(object{"dataSource": "shop", "engineType": "TRINO"}), "engineType")
}

func TestAddressGuardAndKeptPassword(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	a := newTenant(t, e2e.Start(t, e2e.Embedded(t).With(e2e.Settings{"ALLOW_NETWORKS": ""})), "")
	operator, private := a.node.As(t, a.id, "operator", schedule.Operator), deadEnd(t)
	path := location(a.admin.Post("/v1/data-sources", object{"name": "shop", "engineType": "POSTGRES", "url": private.url("password")}))
	outcome := func() e2e.Reply { return a.admin.Post(path+"/test", nil).Want(200) }
	expect(t, outcome(), "ok", "false", "error.code", "ADDRESS_NOT_ALLOWED")
	patch(operator, path, object{"maxConcurrency": 2}).Want(200) // which does not vouch for the address
	expect(t, outcome(), "error.code", "ADDRESS_NOT_ALLOWED")

	sentBack := string(patch(a.admin, path, object{"url": database}).Want(200).Body)
	operator.Do("PUT", path, sentBack).Want(200)
	patch(operator, path, sentBack).Want(200)
	unchanged := object{"url": a.admin.Get(path).Text("url")}
	patch(a.admin, path, unchanged).Want(200)
	expect(t, outcome(), "error.code", "ADDRESS_NOT_ALLOWED")

	patch(operator, path, unchanged).Want(200)
	expect(t, outcome(), "ok", "true")
	fetched := a.admin.Get(path)
	a.admin.Do("PUT", path, string(fetched.Body)).Want(200)
	expect(t, outcome(), "ok", "true")

	// With the password redacted, another database on the same server is an address that only an operator can vouch for.
	other, _ := url.Parse(fetched.Text("url"))
	other.Path = "/postgres"
	patch(operator, path, object{"url": other.String()}).Want(200)
	expect(t, outcome(), "ok", "true")
	patch(a.admin, path, object{"url": fetched.Text("url")}).Want(200)
	expect(t, outcome(), "error.code", "ADDRESS_NOT_ALLOWED")
	if private.calls.Load() > 0 {
		t.Error("a private address was dialled")
	}
}

func webhookSecrets(t *testing.T, a *tenant) {
	token, called := rand.Text(), make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { called <- r.URL.Path }))
	t.Cleanup(receiver.Close)
	created := a.save(object{"notifyOnSuccess": true, "webhooks": []object{{"url": receiver.URL + "/" + token}}})
	path, shown, secret := location(created), created.Text("webhooks.0.url"), created.Text("webhooks.0.secret")
	if !strings.HasPrefix(secret, "whsec_") {
		t.Fatalf("the first reply should show a signing secret: %s", created.Body)
	}
	kept := patch(a.Client, path, object{"description": "edited", "webhooks": []object{{"url": shown}}}).Want(200)
	deliveries := eventually(t, a.Client, a.run(path)+"/deliveries", "items.0.status", "SENT")
	if got := <-called; got != "/"+token {
		t.Errorf("the webhook was called at %s", got)
	}
	later := []e2e.Reply{kept, deliveries, a.Get(path), a.Get("/v1/schedules"), a.Get(path + "/revisions")}
	a.neverShown(t, secret, later...)
	a.neverShown(t, token, append(later, created, a.save(object{"webhooks": []string{receiver.URL + "/" + token}}).Want(201))...)
	refused(t, a.colleague.Post("/v1/schedules", a.draft(object{"webhooks": []object{{"url": shown}}})), 422, "give the whole URL")
	blames(t, a.save(object{"webhooks": []object{{"url": receiver.URL, "secret": "short"}, {"url": receiver.URL}}}), "webhooks[0].secret", "webhooks[1].url")
}
