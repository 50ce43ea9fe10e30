package input

import (
	"net/mail"
	"slices"
	"strings"
	"testing"

	"qsched/service/schedule"
)

var listsOfAAndB = []string{
	"a@example.com;b@example.com,\r\n A@EXAMPLE.COM ,",
	"a@example.com\tb@example.com",
	"a@example.com (Sales), mailto:b@example.com",
	`"Sales, EMEA; <north>" <a@example.com>, "c@example.com" <b@example.com>`,
	`'a@example.com'; "b@example.com"`,
	"“Sales, EMEA”\u00a0<a@example.com>,\u200bb@example.com\u202c",
	// Outlook
	"Sales, EMEA (Team) <a@example.com>; Équipe, Données, Inc. <b@example.com>",
	"'a@example.com' <a@example.com>; b@example.com <B@example.com>;",
	"Sales <a@example.com<mailto:a@example.com>>; Support [mailto:b@example.com]",
	"a@example.com<mailto:a@example.com>; Support (b@example.com) <b@example.com>",
	// Gmail
	"Sales Team <a@example.com>,\n\"b@example.com\" <b@example.com>, ",
}

func TestAddressesAsTheyArePasted(t *testing.T) {
	for _, list := range listsOfAAndB {
		var bad schedule.FieldErrors
		if got := Addresses(&bad, "field", List(list)); !strings.EqualFold(strings.Join(got, " "), "a@example.com b@example.com") || bad != nil {
			t.Errorf("%q: got %q, %v", list, got, bad)
		}
	}
	check(t, func(bad *schedule.FieldErrors, text string) string {
		return strings.Join(Addresses(bad, "field", List(text)), " ")
	}, map[string]string{
		"o’clock+tag@bücher.example":              "o'clock+tag@bücher.example",
		"sales, Support <b@example.com>":          blamed, // a name with a comma, or half an address
		"a@example.com Support <b@example.com>":   blamed,
		"<a@example.com> <b@example.com>":         blamed,
		"a@example.com'":                          blamed,
		"a@example.com.":                          blamed,
		"a@example,com":                           blamed,
		"a@example.com\r\nBcc: b@example.com":     blamed,
		`"a b"@example.com`:                       blamed,
		strings.Repeat("a", 250) + "@example.com": blamed,
	})
}

func TestEveryBadAddressIsNamedOrCounted(t *testing.T) {
	var bad schedule.FieldErrors
	Addresses(&bad, "field", List("owner, b@example.com, analyst"+strings.Repeat(", x", 20)))
	for _, want := range []string{`"owner"`, `"analyst"`, "and 12 more"} {
		if !strings.Contains(bad[0].Message, want) {
			t.Errorf("%q lacks %s", bad[0].Message, want)
		}
	}
}

// FuzzAddresses checks that each address is fit for a mail's header, and that a list which is fetched and sent back is the same.
func FuzzAddresses(f *testing.F) {
	for _, list := range listsOfAAndB {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		var bad schedule.FieldErrors
		addresses := Addresses(&bad, "field", List(list))
		for _, address := range addresses {
			if parsed, err := mail.ParseAddress(address); err != nil || parsed.Address != address {
				t.Fatalf("%q gave %q: %v", list, address, err)
			}
		}
		if again := Addresses(&bad, "field", ListOf(addresses)); !slices.Equal(again, addresses) {
			t.Fatalf("%q gave %q, which is read back as %q", list, addresses, again)
		}
	})
}
