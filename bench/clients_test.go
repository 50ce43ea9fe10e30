package bench

import (
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
)

func (c caller) token() string { return strings.TrimPrefix(c.header.Get("Authorization"), "Bearer ") }

// signIn returns a caller that has the console's cookies in place of a token.
func (r *rig) signIn(c caller) caller {
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := browser.PostForm(c.url+"/sign-in", url.Values{"token": {c.token()}})
	check(r.b, err)
	check(r.b, response.Body.Close())
	signedIn := http.Request{Header: http.Header{}}
	for _, cookie := range response.Cookies() {
		signedIn.AddCookie(cookie)
	}
	c.header = signedIn.Header
	_, page, err := c.fetch(http.MethodGet, "/", nil)
	if check(r.b, err); page != "/" {
		r.b.Fatalf("signing in led to %s", page)
	}
	return c.with("Content-Type", "application/x-www-form-urlencoded")
}

// command runs qsched as a process, and returns its standard output.
func (c caller) command(b *testing.B, wantStatus int, arguments ...string) (string, error) {
	var data, remarks strings.Builder
	process := exec.Command(e2e.Binary(b), arguments...)
	process.Env = e2e.Settings{"URL": c.url, "TOKEN": c.token()}.Environment()
	process.Stdout, process.Stderr = &data, &remarks
	if err := process.Run(); process.ProcessState.ExitCode() != wantStatus {
		return "", fmt.Errorf("qsched %s did not exit with %d (%w): %s", arguments[0], wantStatus, err, &remarks)
	}
	return data.String(), nil
}

// callTool returns the text that an MCP tool answers with.
func (c caller) callTool(name string, arguments e2e.Object) (string, error) {
	c = c.with("Content-Type", "application/json").with("Accept", "application/json, text/event-stream")
	reply, _, err := c.fetch(http.MethodPost, "/mcp", jsonOf(e2e.Object{
		"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": e2e.Object{"name": name, "arguments": arguments},
	}))
	result := gjson.Get(reply, "result")
	if err == nil && (!result.Exists() || result.Get("isError").Bool()) {
		err = fmt.Errorf("%s was refused: %s", name, reply)
	}
	return result.Get("content.0.text").Str, err
}
