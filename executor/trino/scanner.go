package trino

// maxDepth bounds the nesting of a value, so that whatever reads it next cannot run out of stack.
const maxDepth = 1000

// jsonValue is a value's text, with what the scanner noticed on its way through.
type jsonValue struct {
	text []byte
	// commas counts those between the value's own elements.
	commas int
	// spaced means that there is white space outside its strings.
	spaced bool
}

// scanner finds where JSON values end, without decoding them. It checks only
// as much as that takes, so the text must also be validated.
type scanner struct {
	text []byte
	at   int
	// short is set if the text ended too soon, and bad if it is wrong in another way.
	short, bad bool
}

// peek returns the next byte that is not white space, or 0 if the scan is over.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text) && !s.bad; s.at++ {
		if c := s.text[s.at]; classes[c] != space {
			return c
		}
	}
	s.short = s.short || !s.bad
	return 0
}

func (s *scanner) accept(c byte) bool {
	found := s.peek() == c
	if found {
		s.at++
	}
	return found
}

func (s *scanner) expect(c byte) {
	s.bad = !s.accept(c)
}

const (
	plain = iota
	space
	quote
	opener
	closer
	comma
	colon
)

var classes = [256]uint8{
	' ': space, '\t': space, '\r': space, '\n': space,
	'"': quote, '[': opener, '{': opener, ']': closer, '}': closer, ',': comma, ':': colon,
}

// value scans the next value.
func (s *scanner) value() (v jsonValue) {
	if s.peek(); s.bad {
		return v
	}
	text, depth := s.text, 0
	for i := s.at; i < len(text); i++ {
		class := classes[text[i]]
		switch {
		case class == plain:
		case class == quote:
			i = closingQuote(text, i)
		case class == opener:
			if depth++; depth > maxDepth {
				s.bad = true
				return v
			}
		case depth == 0:
			v.text, s.at = text[s.at:i], i
			return v
		case class == closer:
			depth--
		case class == comma && depth == 1:
			v.commas++
		case class == space:
			v.spaced = true
		}
	}
	s.at, s.short = len(text), true
	return v
}

// closingQuote returns where the string that opens at start closes, or a place past the end.
func closingQuote(text []byte, start int) int {
	i := start + 1
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}
