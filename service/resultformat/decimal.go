package resultformat

import (
	"bytes"
	"math/bits"
)

// decimal is a number in plain notation, cut at its point.
type decimal struct {
	negative        bool
	whole, fraction []byte // whole has no leading zeros
}

func parseDecimal(text []byte) (d decimal, ok bool) {
	text, d.negative = bytes.CutPrefix(text, []byte{'-'})
	whole, rest := cutDigits(text)
	if len(rest) > 0 && rest[0] == '.' {
		d.fraction, rest = cutDigits(rest[1:])
	}
	d.whole = bytes.TrimLeft(whole, "0")
	return d, len(rest) == 0 && len(whole)+len(d.fraction) > 0
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n] >= '0' && text[n] <= '9' {
		n++
	}
	return text[:n], text[n:]
}

// significantDigits leaves out the zeros that lead the number, and those that end its fraction.
func (d decimal) significantDigits() int {
	fraction := bytes.TrimRight(d.fraction, "0")
	if len(d.whole) == 0 {
		fraction = bytes.TrimLeft(fraction, "0")
	}
	return len(d.whole) + len(fraction)
}

// unscaled returns d times 10^scale in 128 bits of two's complement. That must be an integer of at most 38 digits.
func (d decimal) unscaled(scale int) (high, low uint64) {
	push := func(digit byte) {
		overflow, product := bits.Mul64(low, 10)
		sum, carry := bits.Add64(product, uint64(digit-'0'), 0)
		high, low = high*10+overflow+carry, sum
	}
	for _, digit := range d.whole {
		push(digit)
	}
	for _, digit := range d.fraction {
		push(digit)
	}
	for range scale - len(d.fraction) {
		push('0')
	}
	if d.negative {
		negated, borrow := bits.Sub64(0, low, 0)
		high, low = -high-borrow, negated
	}
	return high, low
}
