package e2e

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/tidwall/gjson"

	"qsched/openapi"
)

// maxCheckedBytes keeps the check cheap: a larger body is judged by its content type alone.
const maxCheckedBytes = 256 << 10

// Document returns openapi.yaml, parsed.
var Document = sync.OnceValue(func() *openapi3.T {
	document, err := openapi3.NewLoader().LoadFromData(openapi.Document)
	if err != nil {
		panic(fmt.Errorf("openapi.yaml: %w", err))
	}
	return document
})

// patterns matches requests to the document's operations, as the two spell paths alike.
var patterns = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for path, item := range Document().Paths.Map() {
		for method := range item.Operations() {
			mux.Handle(method+" "+path, http.NotFoundHandler())
		}
	}
	return mux
})

// operationOf gives a request that has no operation one whose only replies are problems.
func operationOf(request *http.Request) *openapi3.Operation {
	// The server redirects a path that ends in a slash.
	trimmed := &url.URL{Path: strings.TrimSuffix(request.URL.Path, "/"), RawPath: strings.TrimSuffix(request.URL.RawPath, "/")}
	_, pattern := patterns().Handler(&http.Request{Method: request.Method, URL: trimmed})
	if method, path, found := strings.Cut(pattern, " "); found {
		return Document().Paths.Value(path).GetOperation(method)
	}
	problem := Document().Components.Responses["NotFound"]
	return &openapi3.Operation{Responses: openapi3.NewResponses(
		openapi3.WithStatus(http.StatusNotFound, problem), openapi3.WithStatus(http.StatusMethodNotAllowed, problem),
	)}
}

// checkAgainstDocument fails on any 500, since no operation lists it.
func checkAgainstDocument(request *http.Request, payload []byte, reply Reply) error {
	operation := operationOf(request)
	response := operation.Responses.Status(reply.Status)
	if response == nil {
		return fmt.Errorf("the status %d is not documented: %.300s", reply.Status, reply.Body)
	}
	mediaType, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	if content := response.Value.Content; content[mediaType] == nil && len(content)+len(reply.Body) > 0 {
		return fmt.Errorf("the content type %q is not documented", mediaType)
	}
	for _, name := range []string{"Location", "ETag", "Idempotent-Replayed"} {
		if reply.Header.Values(name) != nil && response.Value.Headers[name] == nil {
			return fmt.Errorf("the header %s is not documented", name)
		}
	}
	isJSON := mediaType == "application/json" || mediaType == "application/problem+json"
	err := openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: &routers.Route{Spec: Document(), Operation: operation}},
		Status:                 reply.Status, Header: reply.Header, Body: io.NopCloser(bytes.NewReader(reply.Body)),
		Options: &openapi3filter.Options{
			ExcludeResponseBody:     !isJSON || len(reply.Body) > maxCheckedBytes,
			SchemaValidationOptions: []openapi3.SchemaValidationOption{openapi3.SetSchemaErrorMessageCustomizer(briefly)},
		},
	})
	if err != nil {
		return fmt.Errorf("%w, in %.1000s", err, reply.Body)
	}
	if reply.Status >= http.StatusBadRequest {
		return nil
	}
	return checkAccepted(operation, payload)
}

func briefly(err *openapi3.SchemaError) string {
	if err.Origin != nil {
		return err.Origin.Error()
	}
	return "/" + strings.Join(err.JSONPointer(), "/") + ": " + err.Reason
}

// checkAccepted looks at the names of fields alone, as the server takes values in more spellings than the document lists.
func checkAccepted(operation *openapi3.Operation, payload []byte) error {
	if operation.RequestBody == nil || len(payload) > maxCheckedBytes || !gjson.ValidBytes(payload) {
		return nil
	}
	return checkFields(operation.RequestBody.Value.Content["application/json"].Schema, gjson.ParseBytes(payload), "")
}

func checkFields(ref *openapi3.SchemaRef, value gjson.Result, path string) (err error) {
	if ref == nil || value.Type != gjson.JSON {
		return nil
	}
	schema := ref.Value
	for _, part := range slices.Concat(schema.AllOf, schema.AnyOf) {
		if err := checkFields(part, value, path); err != nil {
			return err
		}
	}
	value.ForEach(func(name, member gjson.Result) bool {
		switch inner, others := path+"/"+name.String(), schema.AdditionalProperties; {
		case value.IsArray():
			err = checkFields(schema.Items, member, inner)
		case schema.Properties[name.Str] != nil:
			err = checkFields(schema.Properties[name.Str], member, inner)
		case others.Has != nil && !*others.Has:
			err = fmt.Errorf("the field %s was accepted, and is not documented", inner)
		default:
			err = checkFields(others.Schema, member, inner)
		}
		return err == nil
	})
	return err
}
