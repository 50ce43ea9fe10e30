package resultformat

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
)

const fileNameRunes = 60

// FileName names a result's file after its schedule and its slot's date. It keeps
// only the name's letters and digits, so it is safe on any file system and in any header.
func (f Format) FileName(schedule string, slot time.Time) string {
	start := fmt.Sprintf("%.*s", fileNameRunes, schedule)
	words := strings.FieldsFunc(start, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) })
	return fmt.Sprintf("%s-%s.%s", cmp.Or(strings.Join(words, "-"), "result"), slot.Format(time.DateOnly), f)
}
