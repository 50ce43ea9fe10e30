package manifest

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// ToYAML writes JSON as YAML for people to read: keys in order, and text of several lines as a block.
// [ToJSON] gives the same values back.
func ToYAML(document []byte) ([]byte, error) {
	if !json.Valid(document) {
		return nil, errors.New("only JSON can be written as YAML")
	}
	root, err := parseJSON(document)
	if err != nil {
		return nil, err
	}
	restyle(root)
	return yaml.Dump(root, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteDouble))
}

// mistakable is text that one YAML reader or another would take for something else, were it not in quotes.
var mistakable = regexp.MustCompile(`^(?i:|~|<<|=|null|true|false|y|n|yes|no|on|off|[-+]?\.(inf|nan)|[-+.\d][-+._:\de]*|[-+]?0[xob]\w+|\d{4}-\d.*|(\x{a0}|//).*)$`)

// unfitForBlock is text that a block would not give back exactly.
var unfitForBlock = regexp.MustCompile(`^\s|\n\n$|[\r\x{85}\x{2028}\x{2029}]`)

func restyle(node *yaml.Node) {
	for _, child := range node.Content {
		restyle(child)
	}
	switch {
	case node.Style != yaml.DoubleQuotedStyle, unfitForBlock.MatchString(node.Value):
	case strings.Contains(node.Value, "\n"):
		node.Style = yaml.LiteralStyle
	case !mistakable.MatchString(node.Value):
		node.Style = 0
	}
}
