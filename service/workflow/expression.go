package workflow

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"qsched/service/input"
)

// expression is what stands between {{ and }}: a name or a literal, and a path into its value.
type expression struct {
	text string
	// Either name, in lower case, or literal, as JSON, is set.
	name, literal string
	path          []selector
	// optional makes what is missing null, instead of an error.
	optional bool
}

// selector is .key, [argument], or .function().
type selector struct {
	key, function string
	argument      *expression
}

const (
	maxExpressionDepth = 10
	maxPathLength      = 30
)

var (
	nameToken    = regexp.MustCompile(`^(?:[A-Za-z_]\w*|\$)`)
	keyToken     = regexp.MustCompile(`^[\pL\pN_$-]+`)
	literalToken = regexp.MustCompile(`^(?:-?(?:0|[1-9]\d*)|"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")`)
)

// parser holds what is still to be read.
type parser struct{ rest string }

func (p *parser) take(sign string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " \t"), sign)
	return found
}

func (p *parser) token(pattern *regexp.Regexp) string {
	p.take("")
	token := pattern.FindString(p.rest)
	p.rest = p.rest[len(token):]
	return token
}

// expression reads one, and the sign that must close it.
func (p *parser) expression(closer string, depth int) (*expression, error) {
	start := p.rest
	e := &expression{name: strings.ToLower(p.token(nameToken))}
	if e.name == "" {
		e.literal = p.token(literalToken)
	}
	if e.name+e.literal == "" {
		return nil, errors.New(`a name must come first; for the braces themselves, write {{"{{"}}`)
	}
	for {
		if depth > maxExpressionDepth || len(e.path) > maxPathLength {
			return nil, errors.New("it is too long, or nested too deeply")
		}
		next, err := p.selector(depth)
		if err != nil {
			return nil, err
		}
		if next == nil {
			break
		}
		e.path = append(e.path, *next)
	}
	e.optional = p.take("?")
	e.text = strings.TrimSpace(start[:len(start)-len(p.rest)])
	if !p.take(closer) {
		return nil, fmt.Errorf("%s must follow %s; to calculate, use a script step", closer, input.Excerpt(e.text))
	}
	return e, nil
}

// selector returns nil at the end of the path.
func (p *parser) selector(depth int) (_ *selector, err error) {
	s := &selector{}
	if p.take("[") {
		s.argument, err = p.expression("]", depth+1)
		return s, err
	}
	if !p.take(".") {
		return nil, nil
	}
	if s.key = p.token(keyToken); s.key == "" {
		return nil, errors.New(`a key must follow the dot; write an unusual one as ["a key"]`)
	}
	if !p.take("(") {
		return s, nil
	}
	s.function, s.key = s.key, ""
	if functions[s.function] == nil || !p.take(")") {
		return nil, errors.New("the only functions are length() and millis(), and they take no arguments")
	}
	return s, nil
}

// firstKey returns the key that the path starts with, if that is known before the workflow runs.
func (e *expression) firstKey() (string, bool) {
	if len(e.path) == 0 || e.path[0].function != "" {
		return "", false
	}
	if argument := e.path[0].argument; argument != nil {
		return gjson.Parse(argument.literal).String(), argument.literal != ""
	}
	return e.path[0].key, true
}

// template is text with expressions in it. There is a text before each expression, and one after the last.
type template struct {
	texts       []string
	expressions []*expression
}

func parseTemplate(text string) (template, error) {
	var t template
	for {
		before, after, found := strings.Cut(text, "{{")
		for strings.HasPrefix(after, "{") { // in {{{name}}: 1}, the first brace is text
			before, after = text[:len(before)+1], after[1:]
		}
		if t.texts = append(t.texts, before); !found {
			return t, nil
		}
		p := parser{rest: after}
		e, err := p.expression("}}", 1)
		if err != nil {
			return t, fmt.Errorf("{{…}} number %d cannot be read: %w", len(t.texts), err)
		}
		t.expressions, text = append(t.expressions, e), p.rest
	}
}

// whole returns the expression, if that is all that the template is.
func (t template) whole() (*expression, bool) {
	if len(t.expressions) != 1 || t.texts[0]+t.texts[1] != "" {
		return nil, false
	}
	return t.expressions[0], true
}

// Literal returns a template that stands for the text, whatever is in it.
func Literal(text string) string { return strings.ReplaceAll(text, "{{", `{{"{{"}}`) }

// RewriteStrings replaces each string in a JSON document, but for its keys, with other JSON.
func RewriteStrings(document string, rewrite func(text string) (string, error)) (string, error) {
	var out strings.Builder
	for {
		start := strings.IndexByte(document, '"')
		if start < 0 {
			return out.String() + document, nil
		}
		token := gjson.Parse(document[start:])
		replacement := token.Raw
		out.WriteString(document[:start])
		document = strings.TrimLeft(document[start+len(token.Raw):], " \t\r\n")
		if !strings.HasPrefix(document, ":") {
			var err error
			if replacement, err = rewrite(token.Str); err != nil {
				return "", err
			}
		}
		if out.WriteString(replacement); out.Len() > maxValueBytes {
			return "", errTooLarge
		}
	}
}
