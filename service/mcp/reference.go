package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"

	"qsched/openapi"
)

// reference is the schemas of openapi.yaml by name, so that a field is described in one place.
type reference map[string]*jsonschema.Schema

func readReference() (schemas reference, err error) {
	var document struct {
		Components struct{ Schemas map[string]any }
	}
	if err := yaml.Unmarshal(openapi.Document, &document); err != nil {
		return nil, fmt.Errorf("read openapi.yaml: %w", err)
	}
	encoded, err := json.Marshal(document.Components.Schemas)
	if err != nil {
		return nil, fmt.Errorf("read openapi.yaml: %w", err)
	}
	return schemas, json.Unmarshal(encoded, &schemas)
}

// input returns a request's schema as one that stands alone.
func (r reference) input(name string) (*jsonschema.Schema, error) {
	if r[name] == nil {
		return nil, fmt.Errorf("openapi.yaml has no schema %s", name)
	}
	w := writingOut{reference: r, recurring: reference{}}
	schema := w.expand(r[name].CloneSchemas(), []string{name})
	schema.Defs = w.recurring
	return schema, nil
}

// writingOut puts each schema in the place of its name, as many clients follow no $ref. Only one that holds itself keeps its name.
type writingOut struct {
	reference
	recurring reference
}

// expand is given the names of the schemas that s is inside.
func (w writingOut) expand(s *jsonschema.Schema, inside []string) *jsonschema.Schema {
	if s == nil {
		return nil
	}
	if s.Ref != "" {
		return w.follow(path.Base(s.Ref), inside)
	}
	for name, property := range s.Properties {
		if s.Properties[name] = w.expand(property, inside); s.Properties[name].ReadOnly {
			delete(s.Properties, name)
			s.Required = slices.DeleteFunc(slices.Clone(s.Required), func(required string) bool { return required == name })
		}
	}
	s.Items, s.AdditionalProperties = w.expand(s.Items, inside), w.expand(s.AdditionalProperties, inside)
	for _, parts := range [][]*jsonschema.Schema{s.AllOf, s.AnyOf, s.OneOf} {
		for i, part := range parts {
			parts[i] = w.expand(part, inside)
		}
	}
	if example, ok := s.Extra["example"]; ok {
		s.Examples = []any{example}
	}
	s.Extra, s.WriteOnly = nil, false // Extra holds OpenAPI's own keywords
	return merged(s)
}

func (w writingOut) follow(name string, inside []string) *jsonschema.Schema {
	if !slices.Contains(inside, name) {
		return w.expand(w.reference[name].CloneSchemas(), append(slices.Clip(inside), name))
	}
	if _, begun := w.recurring[name]; !begun {
		w.recurring[name] = nil
		w.recurring[name] = w.expand(w.reference[name].CloneSchemas(), []string{name})
	}
	return &jsonschema.Schema{Ref: "#/$defs/" + name}
}

// merged folds allOf into one object, as clients expect of a tool's arguments.
func merged(s *jsonschema.Schema) *jsonschema.Schema {
	if len(s.AllOf) == 0 {
		return s
	}
	whole := s.AllOf[0]
	whole.Description = cmp.Or(s.Description, whole.Description)
	for _, part := range s.AllOf[1:] {
		whole.Required = slices.Concat(whole.Required, part.Required)
		maps.Copy(whole.Properties, part.Properties)
	}
	return whole
}
