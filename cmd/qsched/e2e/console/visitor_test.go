// Package console tests the web console through the real binary: in Chromium, and by plain requests.
package console

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

const patience = time.Minute

// visitor keeps cookies as a browser does, but follows no redirect and runs no script.
type visitor struct {
	t      *testing.T
	url    string
	client *http.Client
}

func anonymous(t *testing.T, node *e2e.Node) *visitor {
	jar, err := cookiejar.New(nil)
	must(t, err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &visitor{t, node.URL, &http.Client{Jar: jar, CheckRedirect: stay}}
}

func signedIn(t *testing.T, node *e2e.Node, tenant, user string, role schedule.Role) *visitor {
	t.Helper()
	v := anonymous(t, node)
	v.signIn(tokenOf(node.As(t, tenant, user, role)), "").want(http.StatusSeeOther)
	return v
}

func tokenOf(api *e2e.Client) string {
	return strings.TrimPrefix(api.Header.Get("Authorization"), "Bearer ")
}

type answer struct {
	t          *testing.T
	call, body string
	status     int
	header     http.Header
}

// do takes a path or a whole URL, and headers as "Name: value".
func (v *visitor) do(method, address, form string, headers ...string) answer {
	v.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = v.url + address
	}
	request, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(form))
	must(v.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := v.client.Do(request)
	must(v.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(v.t, err)
	return answer{v.t, method + " " + address, string(body), response.StatusCode, response.Header}
}

func (v *visitor) get(address string, headers ...string) answer {
	v.t.Helper()
	return v.do(http.MethodGet, address, "", headers...)
}

func (v *visitor) signIn(token, next string) answer {
	v.t.Helper()
	return v.do(http.MethodPost, "/sign-in", url.Values{"token": {token}, "next": {next}}.Encode())
}

func (v *visitor) isSignedIn() bool { return v.get("/schedules").status == http.StatusOK }

func (a answer) want(status int, texts ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: got %d, want %d: %s", a.call, a.status, status, a.content())
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Errorf("%s lacks %q: %s", a.call, text, a.content())
		}
	}
	return a
}

func (a answer) content() string { return a.body[max(0, strings.Index(a.body, "<main")):] }

func (a answer) location() string { return a.header.Get("Location") }

// pageOf turns the API's path for something into the console's.
func pageOf(apiPath string) string { return strings.TrimPrefix(apiPath, "/v1") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
