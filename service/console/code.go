package console

import (
	"html/template"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/chroma/v2"

	"qsched/service/schedule"
)

// maxColoured keeps pages quick: text past it is shown plain.
const maxColoured = 16 << 10

// paint is the class of a run of code.
type paint uint8

const (
	plain paint = iota
	keyword
	literal
	numeral
	comment
	placeholder
	blamed
)

var paintNames = [...]string{keyword: "keyword", literal: "literal", numeral: "numeral", comment: "comment", placeholder: "placeholder", blamed: "blamed"}

var tokenPaints = map[chroma.TokenType]paint{
	chroma.Keyword: keyword, chroma.LiteralString: literal, chroma.LiteralNumber: numeral, chroma.Comment: comment, chroma.NameVariable: placeholder,
}

// listing is source text, with a paint for each of its bytes.
type listing struct {
	source string
	paints []paint
}

func colour(language, source string) listing {
	source = strings.ToValidUTF8(strings.ReplaceAll(source, "\r\n", "\n"), "\uFFFD")
	l, head := listing{source, make([]paint, len(source))}, source[:min(len(source), maxColoured)]
	if tokens, err := lexers[language].Tokenise(&chroma.TokeniseOptions{State: "root"}, head); err == nil {
		at := 0
		for token := tokens(); token != chroma.EOF; token = tokens() {
			l.paint(at, at+len(token.Value), tokenPaints[token.Type])
			at += len(token.Value)
		}
	}
	return l
}

func (l listing) paint(from, to int, p paint) {
	for i := from; i < min(to, len(l.paints)); i++ {
		l.paints[i] = p
	}
}

// codeLine is one line of a listing, and the error that an engine placed on it.
type codeLine struct {
	Number int
	HTML   template.HTML
	Error  *schedule.Failure
}

var blamedWord = regexp.MustCompile(`^(?:[\pL\pN_]+|.)`)

// lines keeps each line's break, so that their text together is the source.
func (l listing) lines(failure *schedule.Failure) []codeLine {
	var lines []codeLine
	start := 0
	for content := range strings.Lines(l.source) {
		line := codeLine{Number: len(lines) + 1}
		if failure != nil && failure.Line == line.Number {
			line.Error = failure
			if at := offsetOfColumn(content, failure.Column); failure.Column > 0 {
				l.paint(start+at, start+at+len(blamedWord.FindString(content[at:])), blamed)
			}
		}
		line.HTML = l.html(start, start+len(content))
		lines, start = append(lines, line), start+len(content)
	}
	return lines
}

func offsetOfColumn(line string, column int) (at int) {
	for ; column > 1 && at < len(line); column-- {
		_, size := utf8.DecodeRuneInString(line[at:])
		at += size
	}
	return at
}

func (l listing) html(from, to int) template.HTML {
	var out strings.Builder
	for from < to {
		end := from + 1
		for end < to && l.paints[end] == l.paints[from] {
			end++
		}
		run := template.HTMLEscapeString(l.source[from:end])
		if name := paintNames[l.paints[from]]; name != "" {
			run = `<span class="` + name + `">` + run + `</span>`
		}
		out.WriteString(run)
		from = end
	}
	return template.HTML(out.String())
}

// highlight colours what is being typed in an editor.
func highlight(r *request) (reply, error) {
	language := "sql"
	if r.form.get("language") == "yaml" {
		language = "yaml"
	}
	return fragment("editor-lines", colour(language, r.form.get("text")).lines(nil), r.caller.Require(schedule.Viewer))
}
