package pasted

import "testing"

func TestValue(t *testing.T) {
	for text, want := range map[string]string{
		"\uFEFF 9–17\u00a0MON\u200b\r\n": "9-17 MON",
		"“ a b ”":                        "a b",
		"'é'":                            "é",
		"`@daily`":                       "@daily",
		`"a"=x,"b"`:                      `"a"=x,"b"`,
		`"a`:                             `"a`,
		`"`:                              `"`,
		`""`:                             "",
	} {
		if got := Value(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
