package console

import (
	"cmp"
	"html/template"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"qsched/openapi"
	"qsched/service/schedule"
)

// apiDocument is as much of an OpenAPI file as the reference shows.
type apiDocument struct {
	Info struct{ Description string }
	Tags []struct{ Name, Description string }
	// Paths holds each path's operations by method, beside the parameters that they share.
	Paths      ordered[ordered[yaml.Node]]
	Components struct {
		Parameters    map[string]apiParameter
		RequestBodies map[string]apiMessage `yaml:"requestBodies"`
		Responses     map[string]apiMessage
		Schemas       ordered[apiSchema]
	}
	Operations map[string][]apiOperation `yaml:"-"`
}

type apiOperation struct {
	Method, Path         string `yaml:"-"`
	ID                   string `yaml:"operationId"`
	Tags                 []string
	Summary, Description string
	Parameters           []apiParameter
	RequestBody          *apiMessage `yaml:"requestBody"`
	Responses            map[string]apiMessage
}

type apiParameter struct {
	Ref                   string `yaml:"$ref"`
	Name, In, Description string
	Schema                apiSchema
}

type apiMessage struct {
	Ref         string `yaml:"$ref"`
	Description string
	Content     map[string]struct{ Schema apiSchema }
}

type apiSchema struct {
	Ref               string `yaml:"$ref"`
	Type, Description string
	Default           string
	ReadOnly          bool `yaml:"readOnly"`
	Enum              []string
	Items             *apiSchema
	Properties        ordered[apiSchema]
	AllOf             []apiSchema `yaml:"allOf"`
	AnyOf             []apiSchema `yaml:"anyOf"`
	OneOf             []apiSchema `yaml:"oneOf"`
}

// Named is the schema that this one refers to, if any.
func (s apiSchema) Named() string { return strings.TrimPrefix(s.Ref, "#/components/schemas/") }

// Parts are the schemas that this one is made of, or is one of.
func (s apiSchema) Parts() []apiSchema {
	return slices.DeleteFunc(slices.Concat(s.AllOf, s.AnyOf, s.OneOf), func(part apiSchema) bool { return part.Ref+part.Type == "" })
}

// ordered is a mapping in the order of the file.
type ordered[T any] []entry[T]

type entry[T any] struct {
	Name  string
	Value T
}

// UnmarshalYAML goes through a map, which applies merge keys.
func (o *ordered[T]) UnmarshalYAML(node *yaml.Node) error {
	var nodes map[string]yaml.Node
	if err := node.Decode(&nodes); err != nil {
		return err
	}
	for _, name := range slices.SortedFunc(maps.Keys(nodes), func(a, b string) int {
		return cmp.Or(nodes[a].Line-nodes[b].Line, nodes[a].Column-nodes[b].Column)
	}) {
		e := entry[T]{Name: name}
		if err := new(nodes[name]).Decode(&e.Value); err != nil {
			return err
		}
		*o = append(*o, e)
	}
	return nil
}

func readAPIDocument() (*apiDocument, error) {
	d := &apiDocument{Operations: map[string][]apiOperation{}}
	if err := yaml.Unmarshal(openapi.Document, d); err != nil {
		return nil, err
	}
	for _, route := range d.Paths {
		for _, method := range route.Value {
			if method.Name == "parameters" {
				continue // the path shows its own, and the introduction tells of the headers
			}
			operation := apiOperation{Method: strings.ToUpper(method.Name), Path: route.Name}
			if err := method.Value.Decode(&operation); err != nil {
				return nil, err
			}
			d.resolve(&operation)
			for _, tag := range operation.Tags {
				d.Operations[tag] = append(d.Operations[tag], operation)
			}
		}
	}
	return d, nil
}

func (d *apiDocument) resolve(o *apiOperation) {
	for i, parameter := range o.Parameters {
		if parameter.Ref != "" {
			o.Parameters[i] = d.Components.Parameters[path.Base(parameter.Ref)]
		}
	}
	if o.RequestBody != nil && o.RequestBody.Ref != "" {
		o.RequestBody = new(d.Components.RequestBodies[path.Base(o.RequestBody.Ref)])
	}
	for status, response := range o.Responses {
		if response.Ref != "" {
			o.Responses[status] = d.Components.Responses[path.Base(response.Ref)]
		}
	}
}

// reference is the same for everyone, so it is drawn once.
var reference = sync.OnceValues(func() (template.HTML, error) {
	document, err := readAPIDocument()
	if err != nil {
		return "", err
	}
	return render("reference-body", document)
})

func showReference(r *request) (reply, error) {
	body, err := reference()
	return page{template: "reference", Title: "API reference", Data: body}, cmp.Or(r.caller.Require(schedule.Viewer), err)
}
