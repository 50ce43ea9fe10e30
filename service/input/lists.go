package input

import (
	"encoding/json"
	"errors"
	"fmt"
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
