package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"qsched/service/input"
)

// Bundle is some files made into one import. It remembers where each item came from.
type Bundle struct {
	items    map[Section][]bundled
	problems []error
}

type bundled struct {
	file string
	node *yaml.Node
	json []byte
}

// Load reads files and folders, with the SQL files that they name. It is for clients: a server reads no path.
// Its error has a line for each problem, with the file and line.
func Load(paths []string, variables Variables, stdin io.Reader) (*Bundle, error) {
	b := &Bundle{items: map[Section][]bundled{}}
	for _, path := range paths {
		files, folder, err := listFiles(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if local := (&locality{folder: folder, file: file, variables: variables}); file == Stdin {
				local.file = "stdin"
				text, err := ReadText(stdin)
				b.addFile(local, text, err)
			} else {
				text, err := readFile(file)
				b.addFile(local, text, err)
			}
		}
	}
	return b, errors.Join(b.problems...)
}

func (b *Bundle) complain(file string, err error) {
	if at, ok := errors.AsType[*fault](err); ok {
		file, err = fmt.Sprintf("%s:%d", file, at.line), errors.New(at.message)
	}
	if err != nil && len(b.problems) < input.MaxComplaints {
		b.problems = append(b.problems, fmt.Errorf("%s: %w", file, err))
	}
}

func (b *Bundle) addFile(local *locality, text []byte, err error) {
	var documents []*yaml.Node
	switch {
	case err != nil:
	case json.Valid(text):
		documents = make([]*yaml.Node, 1)
		documents[0], err = parseJSON(text)
	default:
		documents, err = parseYAML(text)
	}
	if err == nil && len(documents) == 0 {
		// With prune, a file that was emptied by mistake would delete what it held.
		err = errors.New("it is empty; remove it, or write schedules: []")
	}
	if err != nil {
		b.complain(local.file, err)
		return
	}
	c := newConverter(text)
	c.local = local
	for _, document := range documents {
		b.complain(local.file, b.addDocument(c, document))
	}
}

func (b *Bundle) addDocument(c *converter, document *yaml.Node) error {
	if document.Kind != yaml.MappingNode {
		return faultAt(document, sectionsHint)
	}
	members, err := c.members(document, 0)
	if err != nil {
		return err
	}
	for _, m := range members {
		section, err := sectionFor(m.key.Value)
		if err != nil {
			return faultAt(m.key, "%s: %v", input.Excerpt(m.key.Value), err)
		}
		if section != "" {
			if err := b.addSection(c, section, m.value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Bundle) addSection(c *converter, section Section, list *yaml.Node) (err error) {
	if list, err = c.visit(list, 1); err != nil {
		return err
	}
	if list.Kind != yaml.SequenceNode && !isNull(list) {
		return faultAt(list, "%s: %s", section, notAList)
	}
	c.local.section = section
	items := b.items[section]
	for _, node := range list.Content {
		converted, err := c.convert(node)
		if c.room < 0 {
			return err
		}
		b.complain(c.local.file, err)
		items = append(items, bundled{c.local.file, node, converted})
	}
	b.items[section] = items
	return nil
}

// JSON returns the body of the import.
func (b *Bundle) JSON() []byte {
	var lists [][]byte
	for section, items := range b.items {
		converted := make([][]byte, len(items))
		for i, item := range items {
			converted[i] = item.json
		}
		lists = append(lists, fmt.Appendf(nil, "%q:[%s]", section, bytes.Join(converted, []byte(","))))
	}
	slices.SortFunc(lists, bytes.Compare)
	return fmt.Appendf(nil, "{%s}", bytes.Join(lists, []byte(",")))
}

// itemPath matches an item's path, and the path inside it that may follow.
var itemPath = regexp.MustCompile(`^(\w+)\[(\d+)\]\.?(.*)$`)

// Locate turns a field that the server blamed, such as schedules[3].alert.when, into file:line and the field within the item.
// A field that is missing is placed at whatever should hold it. One that is in no item has no place.
func (b *Bundle) Locate(path string) (place, field string) {
	parts := itemPath.FindStringSubmatch(path)
	if parts == nil {
		return "", path
	}
	index, err := strconv.Atoi(parts[2])
	if err != nil || index >= len(b.items[parts[1]]) {
		return "", path
	}
	item := b.items[parts[1]][index]
	node, line := item.node, item.node.Line
	for step := range strings.FieldsFuncSeq(parts[3], func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		next, found := descend(node, step)
		if !found {
			break
		}
		node, line = next.value, next.key.Line
	}
	return fmt.Sprintf("%s:%d", item.file, line), parts[3]
}

// descend takes one step of a path. An item of a list is its own key.
func descend(node *yaml.Node, step string) (member, bool) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind == yaml.MappingNode {
		members, _ := (&converter{room: mostGrowth}).members(node, 0) // they have been read before
		for _, m := range members {
			if input.SameWord(m.key.Value, step) || inlineKey(m.key.Value) == step {
				return m, true
			}
		}
	} else if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(node.Content) {
		return member{node.Content[i], node.Content[i]}, true
	}
	return member{}, false
}
