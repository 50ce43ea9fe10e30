// Package manifest reads and writes the YAML and JSON in which people keep schedules and workflows.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"qsched/service/schedule"
)

// maxMarks bounds the memory of YAML that is sent to a server, which is some hundreds of bytes for each value.
const maxMarks = 2_000_000

// ToJSON returns one YAML or JSON document as JSON, with its keys in order and its numbers spelled as they were.
// Of unquoted words, only null, true, false and JSON's numbers are not text, so no, 007 and 2027-03-01 are.
// An empty document is null. An error is coded, and gives the line.
func ToJSON(document []byte) ([]byte, error) {
	text, err := decodeText(document)
	if err != nil {
		return nil, schedule.Errorf(schedule.Unreadable, "%v", err)
	}
	if json.Valid(text) {
		return bytes.TrimSpace(text), nil
	}
	if countMarks(text) > maxMarks {
		return nil, schedule.Errorf(schedule.TooLarge,
			"the YAML has over %d colons, commas, dashes and brackets (a comma counts as three), the limit; send it as JSON, as qsched apply does", maxMarks)
	}
	converted, err := convertOne(text)
	if err != nil {
		return nil, schedule.Errorf(schedule.Unreadable, "%v", err)
	}
	return converted, nil
}

// countMarks counts the characters without which YAML cannot start another value.
// A comma counts three times, as the parser may hold all the tokens of a list in brackets as well as its values.
func countMarks(text []byte) (count int) {
	for _, mark := range []byte(":-?[{,,,") {
		count += bytes.Count(text, []byte{mark})
	}
	return count
}

func convertOne(text []byte) ([]byte, error) {
	switch documents, err := parseYAML(text); {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return []byte("null"), nil
	case len(documents) > 1:
		return nil, faultAt(documents[1], "a second document starts here; send one at a time")
	default:
		return newConverter(text).convert(documents[0])
	}
}

// fault is something wrong at a line of a document.
type fault struct {
	line    int
	message string
}

func (f *fault) Error() string { return fmt.Sprintf("line %d: %s", f.line, f.message) }

func faultAt(node *yaml.Node, format string, args ...any) error {
	return &fault{node.Line, fmt.Sprintf(format, args...)}
}

// decodeText returns UTF-8 with no byte-order mark. UTF-16 needs its mark, which PowerShell writes.
func decodeText(file []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err == nil && utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return text, nil
	}
	firstBad := max(0, bytes.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r == 0 }))
	return nil, &fault{1 + bytes.Count(text[:firstBad], []byte("\n")), "the text is not UTF-8; save it in that encoding"}
}

// parseYAML leaves out the documents that are empty.
func parseYAML(text []byte) (documents []*yaml.Node, err error) {
	if bytes.HasPrefix(text, []byte("//")) {
		return nil, &fault{1, notAComment}
	}
	loader, err := yaml.NewLoader(bytes.NewReader(text))
	for err == nil {
		var document yaml.Node
		if err = loader.Load(&document); err == nil && !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
	if errors.Is(err, io.EOF) {
		return documents, nil
	}
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		return nil, explainSyntax(syntax, &source{text: text})
	}
	return nil, err
}

// mends are for the slips that people make most, by a part of the parser's message.
var mends = [][2]string{
	{"alias", "put a value that starts with * in quotes, as a cron expression may"},
	{"mapping values are not allowed", `check the indentation, and put a value that holds ": " in quotes`},
	{"cannot start any token", "indent with spaces, not tabs, and put a value that starts with @, % or ` in quotes"},
	{"tab character", "indent with spaces"},
}

const (
	noBreakSpace = "\u00a0"
	notAComment  = "// does not start a comment in JSON or YAML; remove it, or write #"
)

func explainSyntax(syntax *yaml.LoadError, in *source) error {
	message, line := syntax.Message, cmp.Or(syntax.Mark.Line, 1)
	if syntax.ContextMsg != "" {
		message += fmt.Sprintf(" (%s from line %d)", syntax.ContextMsg, syntax.ContextMark.Line)
	}
	return &fault{line, "it is not YAML or JSON: " + message + mendFor(message, line, in)}
}

func mendFor(message string, line int, in *source) string {
	if bytes.HasPrefix(in.from(line), []byte("```")) {
		return "; remove the ``` lines, which are Markdown"
	}
	if bytes.HasPrefix(bytes.TrimLeft(in.from(max(1, line-1)), " \t"), []byte("//")) {
		return "; " + notAComment
	}
	// The parser notices a line that it took for a part of a value only on the next.
	near := in.from(max(1, line-1))
	if near = near[:len(near)-len(in.from(line+1))]; bytes.Contains(near, []byte(noBreakSpace)) {
		return "; this line or the one before has a no-break space, as text from a web page does, so replace that with a space"
	}
	for _, mend := range mends {
		if strings.Contains(message, mend[0]) {
			return "; " + mend[1]
		}
	}
	return ""
}

// jsonTree reads well-formed JSON, which the YAML parser would refuse for some escapes and long keys.
type jsonTree struct {
	text         string
	offset, line int
}

func parseJSON(text []byte) (*yaml.Node, error) {
	tree := jsonTree{text: string(text), line: 1}
	return tree.node(gjson.Parse(tree.text), 0)
}

func (t *jsonTree) node(value gjson.Result, depth int) (_ *yaml.Node, err error) {
	t.line, t.offset = t.line+strings.Count(t.text[t.offset:value.Index], "\n"), value.Index
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: t.line}
	switch {
	case depth > maxDepth:
		return nil, tooDeep(node)
	case value.Type == gjson.String:
		node.Value, node.Style = value.Str, yaml.DoubleQuotedStyle
		return node, nil
	case value.Type != gjson.JSON:
		node.Value = strings.TrimSpace(value.Raw)
		return node, nil
	case value.IsObject():
		node.Kind = yaml.MappingNode
	default:
		node.Kind = yaml.SequenceNode
	}
	add := func(part gjson.Result) bool {
		var child *yaml.Node
		child, err = t.node(part, depth+1)
		node.Content = append(node.Content, child)
		return err == nil
	}
	value.ForEach(func(key, item gjson.Result) bool { return (node.Kind == yaml.SequenceNode || add(key)) && add(item) })
	return node, err
}
