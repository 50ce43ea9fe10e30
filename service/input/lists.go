package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"strings"

	"qsched/service/schedule"
)

// List is items that may be sent as one string or as an array of strings. It is returned as one string.
type List string

// UnmarshalJSON implements [json.Unmarshaler].
func (l *List) UnmarshalJSON(value []byte) error {
	var items []string
	if json.Unmarshal(value, &items) == nil {
		*l = List(strings.Join(items, "\n"))
		return nil
	}
	if json.Unmarshal(value, (*string)(l)) != nil {
		return errors.New("it must be text in quotes, or a list of such")
	}
	return nil
}

// ListOf is the inverse of splitting.
func ListOf(items []string) List { return List(strings.Join(items, ", ")) }

// listItem runs up to a comma, semicolon or line end that is not inside quotes.
var listItem = regexp.MustCompile(`(?:"(?:[^"\\\r\n]|\\.)*"|[^,;\r\n])+`)

// Items splits the list, and leaves out blank items.
func (l List) Items() []string {
	var items []string
	for _, item := range listItem.FindAllString(string(l), -1) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Faults gathers what is wrong with the items of one list.
type Faults struct {
	first []string
	more  int
}

const maxFaultsNamed = 10

// Addf notes a bad item. Past the first few, they are only counted.
func (f *Faults) Addf(format string, args ...any) {
	if len(f.first) == maxFaultsNamed {
		f.more++
		return
	}
	f.first = append(f.first, fmt.Sprintf(format, args...))
}

// Blame blames the field if any item was bad, and ends the message with the mend.
func (f *Faults) Blame(bad *schedule.FieldErrors, field, mend string) {
	if f.more > 0 {
		mend = fmt.Sprintf("; and %d more", f.more) + mend
	}
	if len(f.first) > 0 {
		bad.Addf(field, "%s%s", strings.Join(f.first, "; "), mend)
	}
}

// maxAddressBytes is the most that SMTP carries.
const maxAddressBytes = 254

// Addresses returns the bare, distinct mail addresses of a list, in which each may also be `Name <address>`.
func Addresses(bad *schedule.FieldErrors, field string, list List) []string {
	var addresses []string
	var faults Faults
	seen := map[string]bool{}
	for _, item := range list.Items() {
		parsed, err := mail.ParseAddress(strings.TrimPrefix(item, "mailto:"))
		if err != nil || len(parsed.Address) > maxAddressBytes || strings.ContainsAny(parsed.Address, "\" ,;<>\t") || strings.Count(parsed.Address, "@") != 1 {
			faults.Addf("%q is not a mail address", Excerpt(item))
			continue
		}
		if key := strings.ToLower(parsed.Address); !seen[key] {
			seen[key], addresses = true, append(addresses, parsed.Address)
		}
	}
	faults.Blame(bad, field, `; write a@example.com or "Name" <a@example.com>, with commas between`)
	return addresses
}
