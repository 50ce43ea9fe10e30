package console

import (
	"embed"
	"html/template"
	"net/url"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
)

//go:embed templates
var templateFiles embed.FS

// templates are parsed on first use, so that the commands that serve no page do not wait for it.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"asset": assetPath, "icon": icon, "segment": url.PathEscape, "lower": lower,
		"when": when, "ago": ago, "took": took, "seconds": seconds, "number": number, "counted": counted,
		"bytes": func(size int64) string { return humanize.IBytes(uint64(size)) },
		"words": words, "engine": engineName, "sentence": sentence, "look": lookOf, "prose": prose,
		"hint": withHint, "example": withExample, "choices": withChoices, "listing": withListing, "kind": withKind,
	}).ParseFS(templateFiles, "templates/*.html", "templates/*/*.html"))
})

func render(name string, data any) (template.HTML, error) {
	var out strings.Builder
	err := templates().ExecuteTemplate(&out, name, data)
	return template.HTML(out.String()), err
}
