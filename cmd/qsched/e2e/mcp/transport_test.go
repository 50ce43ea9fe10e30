package mcp

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
	"qsched/service/schedule"
)

func TestOlderClientsAreServed(t *testing.T) {
	bothWays(t, func(s site) {
		for _, version := range []string{"2025-03-26", "2025-06-18", "2025-11-25"} {
			session, err := s.connect(s.token("acme", "owner", schedule.Viewer), &sdk.ClientSessionOptions{ProtocolVersion: version})
			if err != nil || session.InitializeResult().ProtocolVersion != version {
				s.t.Fatalf("%s: %v", version, err)
			}
			assistant{session, s.t, map[string]bool{}}.expect("list_schedules", `null`, "items", "[]")
		}
	})
}

func TestRelayExplainsRefusalsAndOutlastsThem(t *testing.T) {
	s := site{t, e2e.Start(t, e2e.Embedded(t).With(e2e.Settings{"MAX_REQUEST_BYTES": "4KiB"})), overStdio}
	fails := func(err error, words string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	_, err := s.connect(s.token("acme", "owner", schedule.Editor)+"AAAA", nil)
	fails(err, "401 Unauthorized: the token")

	owner := s.as("acme", "owner", schedule.Editor)
	list := func(text string) error {
		_, err := owner.CallTool(t.Context(), &sdk.CallToolParams{Name: "list_schedules", Arguments: json.RawMessage(`{"q": "` + text + `"}`)})
		return err
	}
	fails(list(strings.Repeat("x", 5000)), "4096 bytes")
	s.node.Stop()
	fails(list("x"), "QSCHED_URL")
	s.node.Start()
	owner.expect("list_schedules", `{}`, "items", "[]")
}

func TestWhoMayPost(t *testing.T) {
	s := site{t: t, node: e2e.Start(t, e2e.Embedded(t).With(e2e.Settings{"PUBLIC_URL": "https://qsched.example.com/", "MAX_REQUEST_BYTES": "4KiB"}))}
	token := s.token("acme", "owner", schedule.Viewer)
	post := func(body, header, value string) (int, string) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.node.URL+"/mcp", strings.NewReader(body))
		request.Host = "qsched.example.com" // as a proxy on the same machine sends it
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		request.Header.Set(header, value)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		reply, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(reply)
	}
	const call = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_schedules"}}`
	for _, row := range []struct {
		body, header, value string
		want                int
	}{
		{call, "X-Tenant-ID", "acme", http.StatusOK},
		{call, "X-Tenant-ID", "globex", http.StatusForbidden},
		{call, "Origin", "https://qsched.example.com", http.StatusOK},
		{call, "Origin", "https://qsched.example", http.StatusForbidden},
		{call, "Origin", "null", http.StatusForbidden},
		{call, "Authorization", "", http.StatusUnauthorized},
		{call, "Authorization", "Bearer " + token + "x", http.StatusUnauthorized},
		{call + strings.Repeat(" ", 5000), "Origin", "", http.StatusRequestEntityTooLarge},
	} {
		if status, reply := post(row.body, row.header, row.value); status != row.want {
			t.Errorf("%s %.40q: got %d %s, want %d", row.header, row.value, status, reply, row.want)
		}
	}
	for _, message := range []string{call, `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`} {
		var batch []string
		for id := range 17 {
			batch = append(batch, strings.Replace(message, "1", strconv.Itoa(id), 1))
		}
		if _, reply := post("["+strings.Join(batch[1:], ",")+"]", "Origin", ""); gjson.Get(reply, "#.result|#").Int() != 16 {
			t.Errorf("a batch of 16 got %.300s", reply)
		}
		if status, reply := post("["+strings.Join(batch, ",")+"]", "Origin", ""); status != http.StatusRequestEntityTooLarge {
			t.Errorf("a batch of 17 got %d %.300s", status, reply)
		}
	}
}
