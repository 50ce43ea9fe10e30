package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

type tool struct {
	name, title, description string
	effect                   sdk.ToolAnnotations
	action
}

// What a tool can do to the world. A schedule's SQL may write anything, and its notices go anywhere.
var (
	reads    = sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)}
	halts    = sdk.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)}
	enables  = sdk.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(true), OpenWorldHint: new(true)}
	runsWork = sdk.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}
)

// action takes its arguments as they were sent: the SDK's own decoding would round big integers.
type action struct {
	schema func(reference) (*jsonschema.Schema, error)
	run    func(c *call, arguments []byte) (reply string, err error)
}

// call is one use of a tool.
type call struct {
	*scheduling.Service
	*visit
	stopping <-chan struct{}
}

// takingBody is an action whose arguments are a use case's body, which openapi.yaml has under the given name.
func takingBody[View any](component string, run func(*call, []byte) (View, error)) action {
	return action{
		schema: func(r reference) (*jsonschema.Schema, error) { return r.input(component) },
		run: func(c *call, body []byte) (string, error) {
			view, err := run(c, body)
			if err != nil {
				return "", err
			}
			return string(schedule.JSON(view)), nil
		},
	}
}

// taking is an action with arguments of its own, which their tags describe.
func taking[Arguments, View any](run func(*call, Arguments) (View, error)) action {
	a := takingBody("", func(c *call, body []byte) (view View, err error) {
		var arguments Arguments
		var bad schedule.FieldErrors
		err = input.Decode[input.Nothing](body, &arguments, &bad)
		if err := cmp.Or(err, bad.As(schedule.Invalid)); err != nil {
			return view, err
		}
		return run(c, arguments)
	})
	a.schema = func(reference) (*jsonschema.Schema, error) {
		return jsonschema.For[Arguments](&jsonschema.ForOptions{
			TypeSchemas: map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[scheduling.Parameters](): {Type: "object"}},
		})
	}
	return a
}

func (t tool) describe(r reference) (*sdk.Tool, error) {
	schema, err := t.schema(r)
	if err != nil {
		return nil, fmt.Errorf("describe the tool %s: %w", t.name, err)
	}
	return &sdk.Tool{Name: t.name, Title: t.title, Description: t.description, InputSchema: schema, Annotations: &t.effect}, nil
}

// handle replies with JSON as text alone. Clients parse structured content, and most of them round big integers as they do.
func (s *Server) handle(t tool) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		c := &call{Service: s.Service, visit: ctx.Value(visitKey{}).(*visit), stopping: s.Stopping}
		reply, failure := c.use(t, request.Params.Arguments)
		s.Logger.Info("tool", "name", t.name, "refusal", schedule.CodeOf(failure), "tenant", c.caller.Tenant, "user", c.caller.User.ID)
		if failure != nil {
			reply = string(schedule.JSON(s.refusalOf(c, t, failure)))
			reply = strings.ReplaceAll(reply, "/openapi.yaml lists the fields", "the tool's input schema lists the fields")
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: reply}}, IsError: failure != nil}, nil
	}
}

// use runs on a goroutine of the SDK's, where a panic would end the node.
func (c *call) use(t tool, arguments []byte) (reply string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := c.Recognize(c.ctx, c.caller); err != nil {
		return "", err
	}
	if string(arguments) == "null" {
		arguments = nil
	}
	return t.run(c, arguments)
}

// refusal has the fields of the REST API's problems that are not about HTTP.
type refusal struct {
	Code   schedule.Code        `json:"code"`
	Detail string               `json:"detail"`
	Errors schedule.FieldErrors `json:"errors,omitempty"`
}

func (s *Server) refusalOf(c *call, t tool, err error) refusal {
	if coded, ok := errors.AsType[*schedule.Error](err); ok {
		return refusal{Code: coded.Code, Detail: coded.Message, Errors: coded.Fields}
	}
	if c.ctx.Err() == nil {
		s.Logger.Error("a tool failed", "name", t.name, "error", err)
	}
	return refusal{Code: schedule.Internal, Detail: "something went wrong in qsched; its log has the cause"}
}
