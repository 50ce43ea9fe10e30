package console

import (
	"html/template"
	"regexp"
)

var (
	codeSpan = regexp.MustCompile("`([^`]+)`")
	bullet   = regexp.MustCompile(`(?m)^- (.*)$`)
)

// prose draws the little Markdown that hints and the API's descriptions use: code spans and bullets.
func prose(markdown string) template.HTML {
	html := codeSpan.ReplaceAllString(template.HTMLEscapeString(markdown), "<code>$1</code>")
	return template.HTML(bullet.ReplaceAllString(html, `<span class="bullet">$1</span>`))
}
