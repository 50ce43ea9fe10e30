package manifest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"qsched/service/input"
)

const (
	maxDepth = 100
	// Aliases may make a document this many times its size, within the two bounds.
	aliasGrowth             = 100
	leastGrowth, mostGrowth = 1 << 20, 64 << 20
)

// converter writes YAML's nodes as JSON.
type converter struct {
	out []byte
	// room is how much more it may read. An alias is paid for each time that it is followed.
	room   int
	local  *locality
	source source
}

func newConverter(text []byte) *converter {
	return &converter{room: 2*len(text) + min(leastGrowth+aliasGrowth*len(text), mostGrowth), source: source{text: text}}
}

func (c *converter) convert(node *yaml.Node) ([]byte, error) {
	c.out = nil
	err := c.value(node, 0)
	return c.out, err
}

func tooDeep(node *yaml.Node) error {
	return faultAt(node, "it is nested over %d deep, or an alias refers to itself", maxDepth)
}

// visit returns the node that an alias stands for, or else the node itself.
func (c *converter) visit(node *yaml.Node, depth int) (*yaml.Node, error) {
	target := node
	if node.Kind == yaml.AliasNode {
		target = node.Alias
	}
	switch c.room -= 1 + len(target.Value); {
	case depth > maxDepth:
		return nil, tooDeep(node)
	case c.room < 0:
		return nil, faultAt(node, "aliases make the document far larger than it is written; use fewer")
	case target.Style&yaml.TaggedStyle != 0 && target.Tag != "!!str":
		return nil, faultAt(node, "the tag %s is not supported; remove it, or put the value in quotes", input.Excerpt(target.Tag))
	}
	return target, nil
}

func (c *converter) value(node *yaml.Node, depth int) (err error) {
	if node, err = c.visit(node, depth); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.MappingNode:
		return c.object(node, depth)
	case yaml.SequenceNode:
		return c.list('[', ']', len(node.Content), func(i int) error { return c.value(node.Content[i], depth+1) })
	default:
		return c.scalar(node)
	}
}

func (c *converter) list(opening, closing byte, length int, item func(int) error) error {
	c.out = append(c.out, opening)
	for i := range length {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		if err := item(i); err != nil {
			return err
		}
	}
	c.out = append(c.out, closing)
	return nil
}

func (c *converter) object(node *yaml.Node, depth int) error {
	members, err := c.members(node, depth)
	if err != nil {
		return err
	}
	return c.list('{', '}', len(members), func(i int) error {
		m, err := c.local.member(members[i], depth)
		if err != nil {
			return err
		}
		c.quote(m.key.Value)
		c.out = append(c.out, ':')
		if m != members[i] {
			return c.scalar(m.value) // a file's text is no part of the document's size
		}
		if err := c.source.checkFolding(m.key.Value, m.value); err != nil {
			return err
		}
		defer c.local.enter(m.key.Value)()
		return c.value(m.value, depth+1)
	})
}

type member struct{ key, value *yaml.Node }

// members lists a mapping's own keys, and then those that it takes from others with <<.
func (c *converter) members(mapping *yaml.Node, depth int) ([]member, error) {
	var members, inherited []member
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, err := c.visit(pair[0], depth)
		switch {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, faultAt(key, "a key must be text; put a value that starts with {{ in quotes")
		case key.Style == 0 && strings.HasPrefix(key.Value, noBreakSpace):
			return nil, faultAt(key, "it is indented with no-break spaces, as text from a web page is; replace them with spaces")
		case key.Style == 0 && strings.HasPrefix(key.Value, "// "):
			return nil, faultAt(key, notAComment)
		case key.Value == "<<" && key.Style == 0:
			merged, err := c.merged(pair[1], depth+1)
			if err != nil {
				return nil, err
			}
			inherited = append(inherited, merged...)
		case lines[key.Value] > 0:
			return nil, faultAt(key, "%s is also given at line %d; keep one", input.Excerpt(key.Value), lines[key.Value])
		default:
			members, lines[key.Value] = append(members, member{key, pair[1]}), key.Line
		}
	}
	for _, m := range inherited {
		if c.room--; lines[m.key.Value] == 0 {
			members, lines[m.key.Value] = append(members, m), m.key.Line
		}
	}
	return members, nil
}

func (c *converter) merged(source *yaml.Node, depth int) (members []member, err error) {
	switch source, err = c.visit(source, depth); {
	case err != nil:
		return nil, err
	case source.Kind == yaml.MappingNode:
		return c.members(source, depth)
	case source.Kind != yaml.SequenceNode:
		return nil, faultAt(source, "<< takes an alias of a mapping, such as *defaults, or a list of such")
	}
	for _, item := range source.Content {
		more, err := c.merged(item, depth+1)
		if err != nil {
			return nil, err
		}
		members = append(members, more...)
	}
	return members, nil
}

var (
	nullWords = []string{"", "~", "null", "Null", "NULL"}
	literal   = regexp.MustCompile(`^(true|True|TRUE|false|False|FALSE|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)$`)
)

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Style == 0 && slices.Contains(nullWords, node.Value)
}

func (c *converter) scalar(node *yaml.Node) error {
	text, err := c.local.scalar(node)
	switch {
	case isNull(node):
		c.out = append(c.out, "null"...)
	case node.Style != 0 || !literal.MatchString(text):
		c.quote(text)
	case strings.ContainsAny(text[:1], "TF"):
		c.out = append(c.out, strings.ToLower(text)...)
	default: // a key such as 12E34 may be taken as text, so its E stays
		c.out = append(c.out, text...)
	}
	return err
}

func (c *converter) quote(text string) {
	encoder := json.NewEncoder(c)
	encoder.SetEscapeHTML(false) // SQL is full of < and >
	_ = encoder.Encode(text)     // text always has a JSON form
	c.out = c.out[:len(c.out)-len("\n")]
}

func (c *converter) Write(p []byte) (int, error) {
	c.out = append(c.out, p...)
	return len(p), nil
}
