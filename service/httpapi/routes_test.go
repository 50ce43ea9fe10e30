package httpapi

import (
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"

	"qsched/openapi"
)

// takes is what a route reads, besides its path and body.
type takes struct {
	Query          []string
	IdempotencyKey bool
}

var pathParameter = regexp.MustCompile(`:\w+|\{\w+\}`)

func routeKey(method, path string) string {
	return method + " " + pathParameter.ReplaceAllString(path, "*")
}

func TestRouterAndDocumentAgree(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromData(openapi.Document)
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil {
		t.Fatalf("openapi.yaml: %v", err)
	}
	if diff := cmp.Diff(documented(document), served()); diff != "" {
		t.Errorf("(-openapi.yaml +router):\n%s", diff)
	}
}

func documented(document *openapi3.T) map[string]takes {
	all := map[string]takes{}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			route := takes{IdempotencyKey: operation.Parameters.GetByInAndName("header", "Idempotency-Key") != nil}
			for _, parameter := range operation.Parameters {
				if parameter.Value.In == "query" {
					route.Query = append(route.Query, parameter.Value.Name)
				}
			}
			slices.Sort(route.Query)
			all[routeKey(method, path)] = route
		}
	}
	return all
}

func served() map[string]takes {
	all := map[string]takes{}
	for _, r := range New(Config{}).Routes() {
		all[routeKey(r.Method, r.Path)] = takes{}
	}
	linkHead := linkedResult
	linkHead.method = http.MethodHead
	for prefix, group := range map[string][]route{"/v1": routes, "": {linkedResult, linkHead}} {
		for _, r := range group {
			all[routeKey(r.method, prefix+r.path)] = takes{slices.Sorted(slices.Values(r.query)), r.method == post && !r.changesNothing}
		}
	}
	return all
}
