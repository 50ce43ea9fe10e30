package trino

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"qsched/service/schedule"
)

func TestBadURLsAreExplainedWithoutTheirSecrets(t *testing.T) {
	for address, want := range map[string]string{
		"":                                              "has the form",
		"trino://me:s3cret@host":                        "has the form",
		"https://me:s3cret/x@host":                      "percent-encoded",
		"https://me:s3cret%zz@host":                     "percent-encoded",
		"https://me:12#s3cret@host":                     "percent-encoded",
		"https://me:s3cret@host:99999":                  "has the form",
		"https://me:s3cret@host/hive":                   "no path",
		"https://host":                                  "names no user",
		"https://me%0d%0aX:s3cret@host":                 "printable ASCII",
		"http://me:s3cret@host":                         "password needs https",
		"http://me@host?accessToken=s3cret":             "accessToken needs https",
		"https://me:s3cret@host?accessToken=s3cret":     "remove one",
		"https://me@host?accessToken=Bearer+s3cret":     "token alone",
		"https://me@host?s3cret":                        "the options are catalog, schema, accessToken, SSLCert",
		"https://me@host?httpProxy=proxy:80":            "unknown option",
		"https://me@host?catalog=a;schema=s3cret":       "join them with &",
		"https://me@host?catalog=a&catalog=b":           "given twice",
		"https://me@host?catalog=a%0d%0aX:y":            "printable ASCII",
		"https://me@host?schema=a":                      "add catalog=",
		"https://me@host?SSLCert=s3cret":                "no PEM certificate",
		"https://me@host?sslcertpath=ca.pem":            "operator's source only",
		"https://me@host?allowSessionProperties=spill_": "operator's source only",
	} {
		_, err := Open(Config{URL: address, Dial: dial})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want an error with %q and no secret", address, err, want)
		}
	}
}

func TestURLAsPeopleTypeIt(t *testing.T) {
	got, err := parseSource(" HTTPS://me:p%2Fw@[::1]:8443/?Catalog=hive&schema=&allowSessionProperties=Spill_Enabled,+hive.x\n", true)
	if err != nil || got.host != "[::1]:8443" || got.password != "p/w" || got.catalog != "hive" {
		t.Fatalf("got %+v, %v", got, err)
	}
	if added := len(got.properties) - len(safeProperties); added != 2 || !slices.Contains(got.properties, "spill_enabled") {
		t.Errorf("got the properties %s", got.properties)
	}
}

func TestCheckSession(t *testing.T) {
	engine := open(t, "http://me@host?allowSessionProperties=hive.compression_codec")
	type properties = map[string]string
	for _, c := range []struct {
		session schedule.Session
		blamed  string
	}{
		{schedule.Session{}, ""},
		{schedule.Session{Catalog: "hive", Schema: "my sales", Properties: properties{"hive.compression_codec": "ZSTD"}}, ""},
		{schedule.Session{Schema: "sales"}, "schema"},
		{schedule.Session{Catalog: "a\r\nX-Trino-User: admin", Schema: "é", Properties: properties{"query_max_memory": "1TB"}}, "catalog schema sessionProperties"},
		{schedule.Session{Catalog: strings.Repeat("a", 257)}, "catalog"},
		{schedule.Session{Properties: properties{"join_distribution_type=x,query_priority": "9"}}, "sessionProperties"},
		{schedule.Session{Properties: properties{"join_distribution_type": "a\nb"}}, "sessionProperties"},
		{schedule.Session{Properties: properties{"join_distribution_type": ""}}, "sessionProperties"},
		{schedule.Session{Properties: properties{"redistribute_writes": "true", "REDISTRIBUTE_WRITES": "false"}}, "sessionProperties"},
	} {
		var blamed []string
		for _, bad := range engine.CheckSession(c.session) {
			blamed = append(blamed, bad.Field)
		}
		if got := strings.Join(blamed, " "); got != c.blamed {
			t.Errorf("%+v: blamed %q, want %q", c.session, got, c.blamed)
		}
	}
}

func TestPublishedRulesAllowTheSameProperties(t *testing.T) {
	text, err := os.ReadFile("../../docs/trino-rules.json")
	if err != nil {
		t.Fatal(err)
	}
	var rules struct {
		Properties []struct{ Property string } `json:"system_session_properties"`
	}
	if err := json.Unmarshal(text, &rules); err != nil {
		t.Fatal(err)
	}
	var allowed []string
	for _, rule := range rules.Properties {
		allowed = append(allowed, strings.Split(rule.Property, "|")...)
	}
	if !slices.Equal(allowed, safeProperties) {
		t.Errorf("the rules allow %s, and the engine %s", allowed, safeProperties)
	}
}
