package input

import (
	"net/mail"
	"regexp"
	"slices"
	"strings"

	"qsched/service/input/pasted"
	"qsched/service/schedule"
)

// maxAddressBytes is the most that SMTP carries.
const maxAddressBytes = 254

var (
	// unquotedName is a name at the start of an entry that semicolons part from others. Outlook leaves the comma of "Last, First" bare.
	unquotedName = regexp.MustCompile(`(?m)(^|;)[^;\r\n@<>"]+<`)
	// linkedTwice is what becomes of a link in a mail's plain text: a@example.com<mailto:a@example.com>.
	linkedTwice  = regexp.MustCompile(`<([^<>]+)<mailto:[^<>]+>>`)
	namedAddress = regexp.MustCompile(`^([^<>]*)(?:<([^<>]*)>|\[(mailto:[^<>]*)\])$`)
	quotedName   = regexp.MustCompile(`^"(?:[^"\\]|\\.)*"`)
	// bareAddress is stricter than the standard, which lets a stray quote or bracket pass as a part of the domain.
	bareAddress = regexp.MustCompile(`^[^"@\s,;<>]+@[\pL\pM\pN_.-]+$`)
)

// Addresses returns the bare, distinct mail addresses of a list, in which each may also be `Name <address>`.
func Addresses(bad *schedule.FieldErrors, field string, list List) []string {
	var addresses []string
	var faults Faults
	seen := map[string]bool{}
	for _, entry := range entriesOf(list) {
		address, ok := addressIn(entry)
		if !ok {
			faults.Addf("%q is not a mail address", Excerpt(entry))
		} else if key := strings.ToLower(address); !seen[key] {
			seen[key], addresses = true, append(addresses, address)
		}
	}
	faults.Blame(bad, field, `; write a@example.com or "Last, First" <a@example.com>, with commas between`)
	return addresses
}

func entriesOf(list List) (entries []string) {
	text := linkedTwice.ReplaceAllString(pasted.Plain(string(list)), "<$1>")
	if strings.Contains(text, ";") {
		text = unquotedName.ReplaceAllString(text, "$1<")
	}
	for _, item := range List(text).Items() {
		// Blanks part entries too, as in a spreadsheet's row, if there is nothing but addresses between them.
		if words := strings.Fields(item); strings.Contains(item, "<") || slices.ContainsFunc(words, lacksAtSign) {
			entries = append(entries, item)
		} else {
			entries = append(entries, words...)
		}
	}
	return entries
}

func lacksAtSign(word string) bool { return !strings.Contains(word, "@") }

func addressIn(entry string) (string, bool) {
	entry = pasted.Unquote(entry)
	var name string
	if parts := namedAddress.FindStringSubmatch(quotedName.ReplaceAllString(entry, "")); parts != nil {
		name, entry = parts[1], pasted.Unquote(parts[2]+parts[3])
	}
	parsed, err := mail.ParseAddress(strings.TrimPrefix(entry, "mailto:"))
	if err != nil {
		return "", false
	}
	// Mail programs repeat an address as its name. Another one there has lost its comma, and must not be dropped.
	hidesAnother := strings.Contains(strings.Replace(strings.ToLower(name), strings.ToLower(parsed.Address), "", 1), "@")
	return parsed.Address, !hidesAnother && len(parsed.Address) <= maxAddressBytes && bareAddress.MatchString(parsed.Address)
}
