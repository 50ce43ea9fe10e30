// Package mcp drives the tools with the SDK's own client, over HTTP and through qsched mcp.
package mcp

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

// way is a transport to a node.
type way func(t *testing.T, url, token string) sdk.Transport

func overHTTP(_ *testing.T, url, token string) sdk.Transport {
	return &sdk.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}}
}

func overStdio(t *testing.T, url, token string) sdk.Transport {
	command := exec.Command(e2e.Binary(t), "mcp")
	command.Env = e2e.Settings{"URL": url, "TOKEN": token}.Environment()
	return &sdk.CommandTransport{Command: command}
}

type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(request)
}

// site is a node with the source "db" in the tenant acme, and one way to reach it.
type site struct {
	t    *testing.T
	node *e2e.Node
	way  way
}

func bothWays(t *testing.T, test func(s site)) {
	for name, way := range map[string]way{"HTTP": overHTTP, "stdio": overStdio} {
		t.Run(name, func(t *testing.T) {
			node := e2e.Start(t, e2e.Embedded(t).With(e2e.Settings{"MAX_REQUEST_BYTES": "64KiB"}))
			source := e2e.Object{"name": "db", "engineType": "POSTGRES", "url": testenv.Postgres(t)}
			node.As(t, "acme", "admin", schedule.Admin).Post("/v1/data-sources", source).Want(http.StatusCreated)
			test(site{t, node, way})
		})
	}
}

func (s site) token(tenant, user string, role schedule.Role) string {
	return strings.TrimPrefix(s.node.As(s.t, tenant, user, role).Header.Get("Authorization"), "Bearer ")
}

func (s site) connect(token string, options *sdk.ClientSessionOptions) (*sdk.ClientSession, error) {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(s.t.Context(), s.way(s.t, s.node.URL, token), options)
	if err == nil {
		s.t.Cleanup(func() { session.Close() })
	}
	return session, err
}

// assistant calls tools as one user.
type assistant struct {
	*sdk.ClientSession
	t    *testing.T
	used map[string]bool
}

func (s site) as(tenant, user string, role schedule.Role) assistant {
	s.t.Helper()
	session, err := s.connect(s.token(tenant, user, role), nil)
	if err != nil {
		s.t.Fatal(err)
	}
	return assistant{session, s.t, map[string]bool{}}
}

// try sends the arguments as they are written, so that no digit is lost on the way.
func (a assistant) try(tool, arguments string) (reply gjson.Result, refused bool) {
	a.t.Helper()
	a.used[tool] = true
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		a.t.Fatalf("%s %s: %v", tool, arguments, err)
	}
	return gjson.Parse(result.Content[0].(*sdk.TextContent).Text), result.IsError
}

func (a assistant) call(tool, arguments string) gjson.Result {
	a.t.Helper()
	reply, refused := a.try(tool, arguments)
	if refused {
		a.t.Fatalf("%s %s: %s", tool, arguments, reply)
	}
	return reply
}

// expect checks a part of a reply, given by a gjson path.
func (a assistant) expect(tool, arguments, path, want string) gjson.Result {
	a.t.Helper()
	reply := a.call(tool, arguments)
	if got := reply.Get(path).String(); got != want {
		a.t.Errorf("%s %s: %s is %.300s, want %s, in %.1000s", tool, arguments, path, got, want, reply)
	}
	return reply
}

func (a assistant) refused(tool, arguments string, code schedule.Code) gjson.Result {
	a.t.Helper()
	reply, refused := a.try(tool, arguments)
	if !refused || reply.Get("code").Str != string(code) {
		a.t.Errorf("%s %s: got %s, want %s", tool, arguments, reply, code)
	}
	return reply
}

// run triggers a schedule, and returns the id of its execution once that has succeeded.
func (a assistant) run(arguments string) string {
	a.t.Helper()
	return a.expect("trigger_schedule", `{"waitSeconds": 50, `+arguments+`}`, "status", "SUCCESS").Get("id").Str
}

func (a assistant) tools() map[string]*sdk.Tool {
	a.t.Helper()
	tools := map[string]*sdk.Tool{}
	for tool, err := range a.Tools(a.t.Context(), nil) {
		if err != nil {
			a.t.Fatal(err)
		}
		tools[tool.Name] = tool
	}
	return tools
}

func (a assistant) mustHaveUsedEveryTool() {
	a.t.Helper()
	for name := range a.tools() {
		if !a.used[name] {
			a.t.Errorf("no case calls %s", name)
		}
	}
}
