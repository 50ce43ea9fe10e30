package workflow

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"qsched/service/input"
	"qsched/service/schedule"
)

// withString changes the nth string of a document, from 1, as changing its bytes seldom leaves JSON.
// Text that is JSON goes in as it is, and text after a + is added to the string.
func withString(document []byte, n int, text string) []byte {
	changed, _ := RewriteStrings(string(document), func(old string) (string, error) {
		switch n--; {
		case n != 0:
			return string(schedule.JSON(old)), nil
		case json.Valid([]byte(text)):
			return text, nil
		case strings.HasPrefix(text, "+"):
			return string(schedule.JSON(old + text[1:])), nil
		default:
			return string(schedule.JSON(text)), nil
		}
	})
	return []byte(changed)
}

// A definition that is accepted can be stored, sent back as it is read, and run.
func FuzzRead(f *testing.F) {
	for _, steps := range []string{
		`{"sql": "DELETE FROM t WHERE a = {{a}} AND b = {{$.b}}", "with": {"b": [1]}, "sessionProperties": {"x": 1}, "result": true, "output": "{{output.row?}}"}`,
		`{"http": "post https://example.com/{{tick}}?a={{a}}", "headers": {"X-A": "{{a}}", "Cookie": "c", "X-Empty": ""}, "body": "{\"a\": {{a}}}", "allowStatus": [404]}`,
		`{"name": "a b", "wait": "0s", "output": null}, {"wait": "until {{scheduled_date}} 09:00", "with": "{{input}}", "output": "{{steps[\"a b\"]}}"}`,
		`{"parallel": [{"wait": "0s"}, [{"http": "http://example.com", "secretHeaders": {"K": "v"}, "timeout": "1s"}]]}`,
		`{"repeat": [{"script": "1", "if": "tick > 0"}], "while": "false", "every": "1m"}`,
	} {
		body := []byte(`{"inputs": {"a": "{{tick}}"}, "timeout": "1h", "steps": [` + steps + `], "outputs": {"n": "{{a.length()?}}"}}`)
		for which := range uint8(10) {
			for _, text := range []string{"", " ", "null", "0", "[]", "{}", "+ ", "+{{a}}", `+{{"{{"}}`} {
				f.Add(body, which, text)
			}
		}
	}
	f.Fuzz(func(t *testing.T, body []byte, which uint8, text string) {
		if !json.Valid(body) {
			return
		}
		body = withString(body, int(which%16), text)
		var draft Draft
		var bad schedule.FieldErrors
		if input.Decode[input.Nothing](body, &draft, &bad) != nil || len(bad) > 0 {
			return
		}
		definition, bad := readDraft(t, draft, nil)
		if len(bad) > 0 {
			return
		}
		stored, err := Load(definition.Encode())
		if err != nil {
			t.Fatalf("it cannot be loaded: %v", err)
		}
		if again, bad := readDraft(t, stored.Draft(), stored); len(bad) > 0 || !bytes.Equal(again.Encode(), stored.Encode()) {
			t.Fatalf("%s, sent back, is %s: %v", stored.Encode(), again.Encode(), bad)
		}

		host := &crashingHost{definition: stored, sent: map[string]int{}}
		interpreter := host.interpreter()
		interpreter.Box, interpreter.Limits.Passes = testBox, 2
		interpreter.transport = newTransport(func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no network") })
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		failure := interpreter.Advance(ctx, anyRun, host).Failure
		if failure != nil && (failure.Code == schedule.CodeInternal || strings.Contains(failure.Message, "cannot be read") || strings.Contains(failure.Message, "secretHeaders.")) {
			t.Fatalf("%s failed with %s", stored.Encode(), failure.Message)
		}
	})
}
