package conductor

import (
	"io"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"qsched/cmd/qsched/e2e"
)

func TestUnservedRoutesAnswerAsConductorDoes(t *testing.T) {
	t.Parallel()
	node := e2e.Start(t, e2e.Embedded(t))
	for path, status := range map[string]int{"/api/tasks/poll/x": 404, "/api": 404, "/api/metadata/workflow": 405} {
		response, err := http.Get(node.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		reply := gjson.ParseBytes(body)
		if response.StatusCode != status || !gjson.ValidBytes(body) || reply.Get("status").Int() != int64(status) || reply.Get("message").Str == "" {
			t.Errorf("%s: got %d %s, want %d with a message", path, response.StatusCode, body, status)
		}
	}
}
