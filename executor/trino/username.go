package trino

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"qsched/service/schedule"
)

// DefaultUserTemplate gives each user of each tenant a Trino user of their own.
const DefaultUserTemplate = "{user}@{tenant}"

// escapeMark starts an escaped byte. It means nothing in a regular expression, a header or a URL.
const escapeMark = '~'

var templateClaim = regexp.MustCompile(`\{([^{}]+)\}`)

// userTemplate builds Trino user names so that different values never give the same name,
// even to a reader that ignores letter case: no value can hold the punctuation that parts
// it from its neighbours, nor a capital.
type userTemplate struct {
	claims   []string
	literals []string // the text before each claim, and after the last
	reserved string   // the punctuation that values must not hold
}

// TemplateClaims returns the token claims that a template needs besides {user} and {tenant}.
func TemplateClaims(template string) ([]string, error) {
	parsed, err := parseUserTemplate(template)
	claims := slices.DeleteFunc(parsed.claims, func(claim string) bool { return claim == "user" || claim == "tenant" })
	slices.Sort(claims)
	return slices.Compact(claims), err
}

func parseUserTemplate(text string) (userTemplate, error) {
	var t userTemplate
	if text = strings.TrimSpace(text); text == "" {
		return t, nil
	}
	t.literals = templateClaim.Split(text, -1)
	for _, match := range templateClaim.FindAllStringSubmatch(text, -1) {
		t.claims = append(t.claims, strings.TrimSpace(match[1]))
	}
	if err := t.findSeparators(); err != nil {
		return userTemplate{}, fmt.Errorf("the Trino user template %q %w, as in %s", text, err, DefaultUserTemplate)
	}
	return t, nil
}

func (t *userTemplate) findSeparators() error {
	if slices.Contains(t.claims, "") {
		return errors.New("needs a claim's name in each pair of braces")
	}
	for i, literal := range t.literals {
		if !printable(literal) || strings.ContainsAny(literal, "{} "+string(escapeMark)) {
			return errors.New("must be printable ASCII with no blank, no ~ and no unmatched brace")
		}
		if strings.Contains(literal, "@") {
			t.reserved += "@"
		}
		if i == 0 || i == len(t.claims) {
			continue
		}
		punctuation := slices.DeleteFunc([]byte(strings.ToLower(literal)), lowerAlphanumeric)
		if len(punctuation) == 0 {
			return errors.New("needs punctuation between its claims")
		}
		t.reserved += string(punctuation)
	}
	return nil
}

func (t *userTemplate) empty() bool { return len(t.literals) == 0 }

func (t *userTemplate) render(tenant schedule.TenantID, user schedule.User) (string, *schedule.Failure) {
	name := []byte(t.literals[0])
	for i, claim := range t.claims {
		value := claimValue(claim, tenant, user)
		if value == "" {
			return "", schedule.Failuref(schedule.Permanent, codeBadUser,
				"Trino's user name is built from the claim %q, which the owner's token lacked; "+
					"have the owner save the schedule again, with a token that has it", claim)
		}
		name = append(t.appendEscaped(name, value), t.literals[i+1]...)
	}
	return string(name), nil
}

func claimValue(claim string, tenant schedule.TenantID, user schedule.User) string {
	switch claim {
	case "user":
		return string(user.ID)
	case "tenant":
		return string(tenant)
	case "email":
		return cmp.Or(user.Email, user.Claims[claim])
	}
	return user.Claims[claim]
}

func (t *userTemplate) appendEscaped(name []byte, value string) []byte {
	for _, c := range []byte(value) {
		if lowerAlphanumeric(c) || strings.IndexByte("._-+@", c) >= 0 && strings.IndexByte(t.reserved, c) < 0 {
			name = append(name, c)
		} else {
			name = fmt.Appendf(name, "%c%02x", escapeMark, c)
		}
	}
	return name
}

func lowerAlphanumeric(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }
