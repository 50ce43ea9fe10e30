package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"qsched/service/input"
)

// locality supplies what only the machine that holds a file has: variables, and the SQL beside it.
// A nil one leaves all as it is written.
type locality struct {
	// folder is the one that is being applied.
	folder, file string
	variables    Variables
	section      Section
	// inData is set inside a field whose keys are the user's own, such as a step's body.
	inData bool
}

// inlineKey returns the key whose text a key names the file of, if it does.
func inlineKey(key string) string {
	switch {
	case !strings.HasSuffix(strings.ToLower(key), "file"):
		return ""
	case input.SameWord(key, "queryFile"):
		return "queryText"
	case input.SameWord(key, "sqlFile"):
		return "sql"
	default:
		return ""
	}
}

// scalar fills in variables. An unquoted value may thereby become a number, true or false, but never null or a structure.
func (l *locality) scalar(node *yaml.Node) (string, error) {
	if l == nil {
		return node.Value, nil
	}
	text, err := l.variables.fill(node.Value)
	if err != nil {
		return "", faultAt(node, "%v", err)
	}
	return text, nil
}

// stepLists are the fields of a workflow that lead to its steps.
var stepLists = []string{"steps", "parallel", "repeat", "olderVersions"}

// enter notes that a key's value is being read, until the function that it returns is called.
func (l *locality) enter(key string) (leave func()) {
	if l == nil || l.inData || l.section != Workflows || slices.ContainsFunc(stepLists, func(list string) bool { return input.SameWord(key, list) }) {
		return func() {}
	}
	l.inData = true
	return func() { l.inData = false }
}

// member puts the SQL of a file in place of the queryFile of an item, or the sqlFile of a workflow's step, that names it.
func (l *locality) member(m member, depth int) (member, error) {
	if l == nil {
		return m, nil
	}
	key := inlineKey(m.key.Value)
	if names := key == "queryText" && depth == 0 || key == "sql" && l.section == Workflows && !l.inData; !names {
		return m, nil
	}
	if m.value.Kind == yaml.AliasNode {
		m.value = m.value.Alias
	}
	name, err := l.scalar(m.value)
	if err != nil {
		return m, err
	}
	sql, err := readSQL(l.folder, l.file, name)
	if err != nil {
		return m, faultAt(m.key, "%s: %v", m.key.Value, err)
	}
	return member{&yaml.Node{Value: key}, &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.LiteralStyle, Value: sql, Line: m.key.Line}}, nil
}
