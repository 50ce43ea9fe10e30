package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"qsched/service/auth"
	"qsched/service/schedule"
)

// Object is a JSON object to send.
type Object map[string]any

// Client calls a node as one user. It checks every reply against openapi.yaml.
type Client struct {
	t      testing.TB
	url    string
	Header http.Header
}

// Anonymous returns a client with no token.
func (n *Node) Anonymous(t testing.TB) *Client {
	return &Client{t: t, url: n.URL, Header: http.Header{}}
}

// As returns a client for a user, whose mail address is user@example.com.
func (n *Node) As(t testing.TB, tenant, user string, role schedule.Role) *Client {
	t.Helper()
	config := auth.Config{Secret: []byte(Secret), UserClaim: "sub", TenantClaim: "tenant_id", RolesClaim: "roles", EmailClaim: "email"}
	caller := schedule.Caller{Tenant: schedule.TenantID(tenant), User: schedule.User{ID: schedule.UserID(user), Email: user + "@example.com"}, Role: role}
	token, err := auth.Issue(config, caller, 24*time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	return n.Anonymous(t).With("Authorization", "Bearer "+token).With("X-Tenant-ID", tenant)
}

// With returns a copy that sends one more header. An empty value removes it.
func (c *Client) With(name, value string) *Client {
	other := &Client{t: c.t, url: c.url, Header: c.Header.Clone()}
	if other.Header.Set(name, value); value == "" {
		other.Header.Del(name)
	}
	return other
}

// Reply is an answer. Its Get reads the body as JSON, by a gjson path.
type Reply struct {
	gjson.Result
	t      testing.TB
	call   string
	Status int
	Header http.Header
	Body   []byte
}

// Want ends the test unless the reply has the status.
func (r Reply) Want(status int) Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s: got %d, want %d: %s", r.call, r.Status, status, r.Body)
	}
	return r
}

// Text returns a part of the body as text.
func (r Reply) Text(path string) string { return r.Get(path).String() }

// Try is Do for a node that may be down. It may be called from any goroutine.
func (c *Client) Try(method, path string, body any) (Reply, error) {
	payload, err := encode(body)
	if err != nil {
		return Reply{}, err
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, bytes.NewReader(payload))
	if err != nil {
		return Reply{}, err
	}
	if request.Header = c.Header.Clone(); body != nil && request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	reply := Reply{t: c.t, call: method + " " + path, Status: response.StatusCode, Header: response.Header}
	if reply.Body, err = io.ReadAll(response.Body); err != nil {
		return Reply{}, err
	}
	reply.Result = gjson.ParseBytes(reply.Body)
	if err := checkAgainstDocument(request, payload, reply); err != nil {
		c.t.Errorf("%s does not match openapi.yaml: %v", reply.call, err)
	}
	return reply, nil
}

func encode(body any) ([]byte, error) {
	if text, isText := body.(string); isText || body == nil {
		return []byte(text), nil
	}
	return json.Marshal(body)
}

// Do sends a body that is nil, a string as it is, or anything else as JSON.
func (c *Client) Do(method, path string, body any) Reply {
	c.t.Helper()
	reply, err := c.Try(method, path, body)
	if err != nil {
		c.t.Fatal(err)
	}
	return reply
}

// Get reads something that must be there.
func (c *Client) Get(path string) Reply {
	c.t.Helper()
	return c.Do(http.MethodGet, path, nil).Want(http.StatusOK)
}

// Post sends a POST.
func (c *Client) Post(path string, body any) Reply {
	c.t.Helper()
	return c.Do(http.MethodPost, path, body)
}

// Create saves a schedule and returns its path. Unless it says otherwise, it has a name of its own and runs once a year.
func (c *Client) Create(fields Object) string {
	c.t.Helper()
	all := Object{"name": schedule.NewID().String(), "queryText": "SELECT 1", "intervalSeconds": 365 * 24 * 3600}
	for name := range fields {
		if strings.HasPrefix(name, "interval") || name == "scheduleType" || name == "cronExpression" {
			delete(all, "intervalSeconds")
		} else if name == "savedQueryId" || name == "workflowName" {
			delete(all, "queryText")
		}
	}
	maps.Copy(all, fields)
	return c.Post("/v1/schedules", all).Want(http.StatusCreated).Header.Get("Location")
}

// Trigger triggers the schedule at a path, and returns the path of the execution.
func (c *Client) Trigger(path string) string {
	c.t.Helper()
	return c.Post(path+"/trigger", nil).Want(http.StatusAccepted).Header.Get("Location")
}

// Await waits for the execution at a path to end, as it must, with the status.
func (c *Client) Await(path string, status schedule.ExecutionStatus) Reply {
	c.t.Helper()
	execution := c.Get(path + "?wait=3m")
	if execution.Text("status") != string(status) {
		c.t.Fatalf("the execution should be %s: %s", status, execution.Body)
	}
	return execution
}
