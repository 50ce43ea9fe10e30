package input

import "testing"

func TestRecaseTouchesOnlyKnownFields(t *testing.T) {
	type part struct {
		MaxRuns int   `json:"maxRuns"`
		On      *bool `json:"on"`
	}
	type whole struct {
		Text  string          `json:"text"`
		Parts [][]part        `json:"parts"`
		Named map[string]part `json:"named"`
	}
	got := Recase[whole]([]byte(`{"TEXT": "no", "Parts": [[{"max_runs": 1.0, "ON": "Yes"}, 7]], "named": {"Key": {"On": "off"}}, "Other": {"Text": 1}}`))
	if want := `{"text":"no","parts":[[{"maxRuns":1.0,"on":true},7]],"named":{"Key":{"on":false}},"Other":{"Text": 1}}`; string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
