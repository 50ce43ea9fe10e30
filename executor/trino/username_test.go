package trino

import (
	"slices"
	"strings"
	"testing"

	"qsched/service/schedule"
)

func userName(t *testing.T, template string, tenant schedule.TenantID, user schedule.User) (string, *schedule.Failure) {
	engine, err := Open(Config{URL: "http://qsched@host", UserTemplate: template, Dial: dial})
	if err != nil {
		t.Fatal(err)
	}
	return engine.userOf(schedule.Query{Tenant: tenant, RunAs: user})
}

func TestUserNames(t *testing.T) {
	const id = "0b8f6c1e-5d2a-4c7b-9e3f-1a2b3c4d5e6f"
	for _, c := range []struct {
		template string
		tenant   schedule.TenantID
		user     schedule.User
		want     string // empty for a refusal
	}{
		{DefaultUserTemplate, id, schedule.User{ID: "data.analyst_2"}, "data.analyst_2@" + id},
		{DefaultUserTemplate, "Acme", schedule.User{ID: "a@b ~é"}, "a~40b~20~7e~c3~a9@~41cme"},
		{"{email}", "acme", schedule.User{Email: "analyst+x@example.com"}, "analyst+x@example.com"},
		{"{tenant}_{login}", "a_b", schedule.User{Claims: map[string]string{"login": "c-d"}}, "a~5fb_c-d"},
		{"{user}@example.com", "acme", schedule.User{ID: "a.b@c"}, "a.b~40c@example.com"},
		{"qsched", "acme", schedule.User{ID: "analyst"}, "qsched"},
		{"", "acme", schedule.User{ID: "analyst"}, "qsched"},
		{"{login}@{tenant}", "acme", schedule.User{ID: "analyst"}, ""},
		{"{user}", "acme", schedule.User{ID: "qsched"}, ""},
	} {
		got, failure := userName(t, c.template, c.tenant, c.user)
		if got != c.want || c.want == "" && (failure.Kind != schedule.Permanent || failure.Code != codeBadUser) {
			t.Errorf("%s for %+v: got %q, %v; want %q", c.template, c.user, got, failure, c.want)
		}
	}
}

func TestNoTwoPeopleShareAName(t *testing.T) {
	pieces := []string{"", "a", "A", "x", "@", "_", "-", ".", "~", "~40", "40", " ", "\n", "é", "\xff"}
	ids := map[string]bool{}
	for _, first := range pieces[1:] {
		for _, second := range pieces {
			ids[first+second] = true
		}
	}
	for _, text := range []string{DefaultUserTemplate, "{tenant}_{user}", "{user}-x.{tenant}@x"} {
		template, err := parseUserTemplate(text)
		if err != nil {
			t.Fatal(err)
		}
		taken := map[string]bool{}
		for user := range ids {
			for tenant := range ids {
				name, _ := template.render(schedule.TenantID(tenant), schedule.User{ID: schedule.UserID(user)})
				if taken[strings.ToLower(name)] || !isWord(name) {
					t.Fatalf("%s gives %q of %q the name %q, which is taken or unsafe", text, user, tenant, name)
				}
				taken[strings.ToLower(name)] = true
			}
		}
	}
}

func TestTemplateClaims(t *testing.T) {
	claims, err := TemplateClaims("{login}.{ email }.{user}.{login}@{tenant}")
	if err != nil || !slices.Equal(claims, []string{"email", "login"}) {
		t.Errorf("got %q, %v", claims, err)
	}
	for _, template := range []string{"{user}{tenant}", "{user}x{tenant}", "{user}~{tenant}", "{user} {tenant}", "{user", "{}", "{ }", "{{user}}", "é{user}"} {
		if _, err := TemplateClaims(template); err == nil {
			t.Errorf("%s was accepted", template)
		}
	}
}
