package console

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v4"

	"qsched/service/schedule"
	"qsched/service/slice"
)

// blameLines turns complaints about a document's fields into ones about its lines.
func blameLines(document []byte, err error) error {
	refusal, ok := errors.AsType[*schedule.Error](err)
	if !ok || refusal.Code != schedule.Unreadable && len(refusal.Fields) == 0 {
		return err
	}
	if len(refusal.Fields) == 0 {
		return schedule.FieldErrorf(refusal.Code, "document", "%s", refusal.Message)
	}
	var root yaml.Node
	_ = yaml.Unmarshal(document, &root) // it has been read once, to get this far
	return &schedule.Error{Code: refusal.Code, Message: refusal.Message, Fields: slice.Map(refusal.Fields, func(bad schedule.FieldError) schedule.FieldError {
		return schedule.FieldError{Field: "document", Message: fmt.Sprintf("line %d, %s: %s", lineOf(&root, bad.Field), bad.Field, bad.Message)}
	})}
}

var pathPart = regexp.MustCompile(`[^.\[\]]+`)

// lineOf follows a path such as steps[2].repeat[0].sql for as far as the document has it.
func lineOf(node *yaml.Node, path string) (line int) {
	if len(node.Content) == 0 {
		return 1
	}
	node, line = node.Content[0], node.Content[0].Line
	for _, part := range pathPart.FindAllString(path, -1) {
		if index, err := strconv.Atoi(part); err == nil && node.Kind == yaml.SequenceNode && index >= 0 && index < len(node.Content) {
			node, line = node.Content[index], node.Content[index].Line
			continue
		}
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if key := node.Content[i]; key.Value == part {
				node, line = node.Content[i+1], key.Line
				break
			}
		}
	}
	return line
}
