package sqltext

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// syntax is what the dialects disagree on.
type syntax struct {
	nestedComments bool
	// mysqlComments adds # comments and executable ones, and needs a blank after --.
	mysqlComments bool
	// mysqlStrings take backslash escapes, and may be in double quotes.
	mysqlStrings bool
	// escapeStrings, written E'…', take backslash escapes.
	escapeStrings  bool
	dollarQuotes   bool
	backticks      bool
	questionMarker bool // ?
	numberedMarker bool // $1
	namedMarker    bool // $name
}

var syntaxes = map[Dialect]syntax{
	Trino:    {dollarQuotes: true, backticks: true, questionMarker: true},
	DuckDB:   {nestedComments: true, escapeStrings: true, dollarQuotes: true, questionMarker: true, numberedMarker: true, namedMarker: true},
	Postgres: {nestedComments: true, escapeStrings: true, dollarQuotes: true, numberedMarker: true},
	MySQL:    {mysqlComments: true, mysqlStrings: true, backticks: true, questionMarker: true},
}

type tokenKind uint8

const (
	blankToken tokenKind = iota // white space or a comment, which is not kept
	oddBlankToken
	wordToken
	stringToken
	placeholderToken
	markerToken // the engine's own parameter marker
	fenceToken  // the opening or closing of an executable comment
	otherToken  // a quoted name, a number, or one character of punctuation
)

var (
	dollarTag         = regexp.MustCompile(`^\$([A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
	executableComment = regexp.MustCompile(`^/\*M?![0-9]*`)
	// A string goes on in the next one, under the same rules, if only a line break parts them.
	stringContinuation = regexp.MustCompile(`^[ \t\f]*(--[^\n\r]*)?[\n\r](\s|--[^\n\r]*[\n\r])*'`)
)

// unterminated is the length of a string or comment that never ends.
const unterminated = -1

type lexer struct {
	syntax
	code
	// openFence is where the executable comment that we are in began, if we are in one.
	openFence *token
}

func newLexer(dialect Dialect, sql string) *lexer {
	return &lexer{syntax: syntaxes[dialect], code: code{dialect: dialect, sql: sql}}
}

func lex(dialect Dialect, sql string) (*code, error) {
	l := newLexer(dialect, sql)
	if at := strings.IndexByte(sql, 0); at >= 0 {
		return nil, l.errorAt(at, "the SQL holds a NUL character; save it as UTF-8 text")
	}
	for at := 0; at < len(sql); {
		kind, length := l.next(sql[at:])
		if length == unterminated {
			return nil, l.errorAt(at, unterminatedMessages[kind])
		}
		l.add(token{kind: kind, start: at, end: at + length})
		at += length
	}
	if l.openFence != nil {
		return nil, l.errorAt(l.openFence.start, unterminatedMessages[blankToken])
	}
	return &l.code, nil
}

var unterminatedMessages = map[tokenKind]string{
	blankToken:       "this comment is never closed; end it with */",
	stringToken:      "this string is never closed; add its closing quote",
	otherToken:       "this quoted name is never closed; add its closing quote",
	placeholderToken: "malformed {{…}}: write {{name}}, with a name of letters, digits and underscores that does not start with a digit",
}

func (l *lexer) add(t token) {
	switch {
	case t.kind == blankToken:
	case t.kind == oddBlankToken:
		l.oddBlanks = append(l.oddBlanks, t.start)
	case t.kind != fenceToken:
		l.tokens = append(l.tokens, t)
	case l.sql[t.start] == '/':
		l.openFence = new(t)
		l.verbInDoubt = l.verbInDoubt || len(l.tokens) == 0
	default:
		l.openFence, l.lastFenceEnd = nil, t.end
	}
}

// next measures the token at the start of rest.
func (l *lexer) next(rest string) (tokenKind, int) {
	if kind, length := l.comment(rest); length != 0 {
		return kind, length
	}
	if kind, length := l.quoted(rest); length != 0 {
		return kind, length
	}
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case isOddBlank(first):
		return oddBlankToken, size
	case unicode.IsSpace(first):
		return blankToken, size
	case first == '{' && l.opensPlaceholder(rest):
		return placeholderToken, placeholderLength(rest)
	case first == '?' && l.questionMarker:
		return markerToken, 1
	case first == '$' && l.isDollarMarker(rest[1:]):
		return markerToken, 1 + wordLength(rest[1:])
	case isDigit(first):
		return otherToken, l.numberLength(rest)
	case isWordPart(first):
		return wordToken, wordLength(rest)
	}
	return otherToken, size
}

func (l *lexer) comment(rest string) (tokenKind, int) {
	switch {
	case l.mysqlComments && (rest[0] == '#' || strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' ')):
		return blankToken, lengthBefore(rest, "\n")
	case !l.mysqlComments && strings.HasPrefix(rest, "--"):
		return blankToken, lengthBefore(rest, "\r\n")
	case l.openFence != nil && strings.HasPrefix(rest, "*/"):
		return fenceToken, 2
	case !strings.HasPrefix(rest, "/*"):
		return blankToken, 0
	case l.mysqlComments && executableComment.MatchString(rest):
		return fenceToken, len(executableComment.FindString(rest))
	}
	return blankToken, blockCommentLength(rest, l.nestedComments)
}

func (l *lexer) quoted(rest string) (tokenKind, int) {
	switch first := rest[0]; {
	case first == '\'' || first == '"' && l.mysqlStrings:
		return stringToken, quotedLength(rest, l.mysqlStrings)
	case first == '"' || first == '`' && l.backticks:
		return otherToken, quotedLength(rest, false)
	case l.escapeStrings && (strings.HasPrefix(rest, "E'") || strings.HasPrefix(rest, "e'")):
		return stringToken, escapeStringLength(rest)
	case first == '$' && l.dollarQuotes:
		return stringToken, dollarQuotedLength(rest)
	}
	return blankToken, 0
}

// opensPlaceholder tells {{ from the braces of DuckDB's maps: MAP {{{key}}: 1} and MAP {{'a': 1}: 2}.
func (l *lexer) opensPlaceholder(rest string) bool {
	if !strings.HasPrefix(rest, "{{") {
		return false
	}
	inMap := l.dialect == DuckDB && l.is(len(l.tokens)-1, "MAP")
	return !inMap || leadingPlaceholder.MatchString(rest)
}

func (l *lexer) isDollarMarker(after string) bool {
	first, _ := utf8.DecodeRuneInString(after)
	return l.numberedMarker && isDigit(first) || l.namedMarker && wordLength(after) > 0
}

// numberLength takes in the decimal point, which would otherwise seem to qualify the next word.
func (l *lexer) numberLength(rest string) int {
	if l.dialect == MySQL && wordLength(rest) > lengthWhile(rest, isDigit) {
		return wordLength(rest) // a name may start with a digit
	}
	return lengthWhile(rest, func(r rune) bool { return isDigit(r) || r == '.' })
}

func placeholderLength(rest string) int {
	if match := leadingPlaceholder.FindString(rest); match != "" {
		return len(match)
	}
	return unterminated
}

func blockCommentLength(rest string, nested bool) int {
	depth := 1
	for at := 2; at+1 < len(rest); at++ {
		switch pair := rest[at : at+2]; {
		case pair == "*/" && depth == 1:
			return at + 2
		case pair == "*/":
			depth, at = depth-1, at+1
		case pair == "/*" && nested:
			depth, at = depth+1, at+1
		}
	}
	return unterminated
}

// quotedLength measures from the quote that starts rest to its partner. A doubled quote is text.
func quotedLength(rest string, backslashes bool) int {
	quote := rest[0]
	for at := 1; at < len(rest); at++ {
		switch {
		case rest[at] == '\\' && backslashes:
			at++
		case rest[at] != quote:
		case at+1 < len(rest) && rest[at+1] == quote:
			at++
		default:
			return at + 1
		}
	}
	return unterminated
}

func escapeStringLength(rest string) int {
	for at := 1; ; {
		length := quotedLength(rest[at:], true)
		if length == unterminated {
			return unterminated
		}
		at += length
		gap := stringContinuation.FindString(rest[at:])
		if gap == "" {
			return at
		}
		at += len(gap) - 1
	}
}

// dollarQuotedLength returns 0 if the dollar sign opens no string.
func dollarQuotedLength(rest string) int {
	tag := dollarTag.FindString(rest)
	if tag == "" {
		return 0
	}
	body := strings.Index(rest[len(tag):], tag)
	if body < 0 {
		return unterminated
	}
	return body + 2*len(tag)
}

func lengthBefore(rest, stops string) int {
	return lengthWhile(rest, func(r rune) bool { return !strings.ContainsRune(stops, r) })
}

func wordLength(rest string) int { return lengthWhile(rest, isWordPart) }

func lengthWhile(rest string, belongs func(rune) bool) int {
	return len(rest) - len(strings.TrimLeftFunc(rest, belongs))
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isWordPart(r rune) bool {
	return r == '_' || r == '$' || isDigit(r) || unicode.IsLetter(r) || r >= utf8.RuneSelf && !isOddBlank(r)
}
