package alert

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
)

// number is sign × 0.digits × 10^exponent. It is compared as it is written, so no digit is lost and no exponent
// costs time or memory. Engines write a double with the fewest digits that identify it, so theirs of 0.1 equals 0.1.
type number struct {
	sign     int
	exponent int64
	// digits begin and end with one that is not zero, and may have the point among them.
	digits string
	isNaN  bool
}

func parseNumber(text string) (number, bool) {
	text, sign := strings.TrimSpace(text), 1
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		text, sign = rest, -1
	} else {
		text = strings.TrimPrefix(text, "+")
	}
	whole := countDigits(text)
	end, fraction := whole, 0
	if strings.HasPrefix(text[whole:], ".") {
		fraction = countDigits(text[whole+1:])
		end += 1 + fraction
	}
	if whole+fraction == 0 {
		return parseWord(text, sign)
	}
	exponent, ok := parseExponent(text[end:])
	digits := strings.TrimLeft(text[:end], "0.")
	if digits == "" {
		return number{}, ok
	}
	zeros := end - len(digits)
	if zeros > whole { // one of them was the point
		zeros--
	}
	return number{sign: sign, exponent: exponent + int64(whole-zeros), digits: strings.TrimRight(digits, "0.")}, ok
}

func countDigits(text string) int {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}

func parseWord(word string, sign int) (number, bool) {
	if strings.EqualFold(word, "Infinity") || strings.EqualFold(word, "Inf") {
		return number{sign: sign, exponent: math.MaxInt64}, true
	}
	return number{isNaN: true}, strings.EqualFold(word, "NaN")
}

// parseExponent stops counting at 32 bits, far beyond any engine's numbers.
func parseExponent(text string) (int64, bool) {
	if text == "" {
		return 0, true
	}
	exponent, err := strconv.ParseInt(text[1:], 10, 32)
	tooLarge := errors.Is(err, strconv.ErrRange) && countDigits(text[2:]) == len(text[2:])
	return exponent, (text[0] == 'e' || text[0] == 'E') && (err == nil || tooLarge)
}

func (n number) compare(m number) order {
	switch {
	case n.isNaN != m.isNaN:
		return unordered
	case n.sign != m.sign:
		return order(cmp.Compare(n.sign, m.sign))
	case n.exponent != m.exponent:
		return order(n.sign * cmp.Compare(n.exponent, m.exponent))
	default:
		return order(n.sign * compareDigits(n.digits, m.digits))
	}
}

func compareDigits(a, b string) int {
	for a != "" && b != "" {
		a, b = strings.TrimPrefix(a, "."), strings.TrimPrefix(b, ".")
		if a[0] != b[0] {
			return cmp.Compare(a[0], b[0])
		}
		a, b = a[1:], b[1:]
	}
	return cmp.Compare(len(a), len(b))
}
