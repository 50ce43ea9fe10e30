package trino

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"unicode/utf8"

	"qsched/service/schedule"
)

const trickyPage = `{"id":"q","warnings":[{"data":[[0]]}],"infoUri":"\"data\":[[0]]\\",` +
	`"columns":[{"name":"data","type":"json"}], "d\u0061ta" : [ ["]\\\"[,",{"a":[1,2]}] ,` + "\n" + `[null, -1.5e3]],"stats":{"state":"RUNNING"}}`

func parsePage(text []byte) (*page, error) {
	p := new(page)
	p.body.Write(text)
	return p, p.parse()
}

func TestOnlyTheTopLevelDataIsRows(t *testing.T) {
	p, err := parsePage([]byte(trickyPage))
	if err != nil {
		t.Fatal(err)
	}
	var rows []string
	for row := range p.rows {
		rows = append(rows, string(new(result).tidy(row)))
	}
	if want := []string{`["]\\\"[,",{"a":[1,2]}]`, `[null,-1.5e3]`}; !slices.Equal(rows, want) {
		t.Errorf("got the rows %s, want %s", rows, want)
	}
	if want := `{"id":"q","warnings":[{"data":[[0]]}],"infoUri":"\"data\":[[0]]\\","stats":{"state":"RUNNING"}}`; string(p.rest) != want {
		t.Errorf("got the rest %s, want %s", p.rest, want)
	}
}

func TestPageCutAnywhereIsKnownToBeShort(t *testing.T) {
	for length := range len(trickyPage) {
		if _, err := parsePage([]byte(trickyPage[:length])); !errors.Is(err, errShortPage) {
			t.Errorf("%s: got %v", trickyPage[:length], err)
		}
	}
}

// FuzzPage holds the scanner to encoding/json's reading of the same text.
func FuzzPage(f *testing.F) {
	f.Add([]byte(trickyPage))
	f.Add([]byte(`{"id":"q","data":[[],["{\"a\": 1}","\"x\""],[[[]]]]}`))
	f.Add([]byte(`{"data":null,"id":"q","updateCount":3}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := parsePage(text)
		if err != nil || !p.validData() {
			return
		}
		rows := slices.Collect(p.rows)
		var want struct{ Data []json.RawMessage }
		err = json.Unmarshal(text, &want)
		if !json.Valid(text) { // in its columns, or in data that a repeated key replaces
			err = json.Unmarshal(fmt.Appendf(nil, `{"data":%s}`, cmp.Or(string(p.data), "null")), &want)
		}
		if err != nil || len(want.Data) != len(rows) {
			t.Fatalf("got %d rows, want %d (%v)", len(rows), len(want.Data), err)
		}
		for i, row := range rows {
			var cells []json.RawMessage
			_ = json.Unmarshal(want.Data[i], &cells) // what is not a list has no cells
			if !bytes.Equal(row.text, want.Data[i]) || widthOf(row) != len(cells) {
				t.Fatalf("got the row %s of width %d, want %s", row.text, widthOf(row), want.Data[i])
			}
			allJSON := &result{columns: slices.Repeat([]schedule.Column{{Type: "json"}}, len(cells)), hasJSON: len(cells) > 0}
			if line := allJSON.tidy(row); !json.Valid(line) || bytes.ContainsAny(line, "\r\n") {
				t.Fatalf("%s became %s", row.text, line)
			}
		}
	})
}

// FuzzRows is the converse: whatever encoding/json takes for a list of rows is accepted, and keeps its values.
func FuzzRows(f *testing.F) {
	f.Add([]byte(`[ ["]\\\"[,", {"a":[1,2]}] ,[null, -1.5e3], [ ], ["\ud83d\ude00\\", 1E+400]]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var want [][]json.RawMessage
		if json.Unmarshal(data, &want) != nil || !utf8.Valid(data) || bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxDepth {
			return
		}
		p, err := parsePage(fmt.Appendf(nil, `{"data":%s,"id":"q"}`, data))
		if err != nil || !p.validData() {
			t.Fatalf("refused: %v", err)
		}
		rows := slices.Collect(p.rows)
		if len(rows) != len(want) {
			t.Fatalf("got %d rows, want %d", len(rows), len(want))
		}
		for i, row := range rows {
			var compact bytes.Buffer
			encoder := json.NewEncoder(&compact)
			encoder.SetEscapeHTML(false)
			if got := string(new(result).tidy(row)) + "\n"; encoder.Encode(want[i]) != nil || got != compact.String() || widthOf(row) != len(want[i]) {
				t.Fatalf("got the row %s of width %d, want %s", got, widthOf(row), &compact)
			}
		}
	})
}
