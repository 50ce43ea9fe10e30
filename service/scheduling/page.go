package scheduling

import (
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"qsched/service/input"
	"qsched/service/schedule"
)

// Paging asks for a page of a list. Both fields are as the caller typed them, and may be empty.
type Paging struct{ Limit, Cursor string }

// Page is part of a list. NextCursor is null on the last.
type Page[T any] struct {
	Items      []T     `json:"items"`
	NextCursor *string `json:"nextCursor"`
}

const (
	defaultPageSize = 100
	maxPageSize     = 1000
	badCursor       = "it is not a nextCursor of this list; leave it out to start from the top"
)

// read returns the page's size, and the key of the item that it follows.
func (p Paging) read(bad *schedule.FieldErrors) (size int, after string) {
	key, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || !utf8.Valid(key) || strings.ContainsRune(string(key), 0) {
		bad.Addf("cursor", badCursor)
	}
	return int(wholeNumber(bad, "limit", p.Limit, defaultPageSize, 1, maxPageSize)), string(key)
}

// readDescending is read for a list whose keys are falling numbers.
func (p Paging) readDescending(bad *schedule.FieldErrors) (size, before int) {
	size, key := p.read(bad)
	if key == "" {
		return size, math.MaxInt32
	}
	before, err := strconv.Atoi(key)
	if err != nil {
		bad.Addf("cursor", badCursor)
	}
	return size, before
}

func wholeNumber(bad *schedule.FieldErrors, field, text string, fallback, least, most int64) int64 {
	if text = strings.TrimSpace(text); text == "" {
		return fallback
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		bad.Addf(field, "it must be a whole number, not %q", input.Excerpt(text))
	}
	return input.Within(bad, field, &number, fallback, least, most)
}

// pageOf makes a page from rows that were read with a limit of one more than its size.
func pageOf[Row, View any](rows []Row, size int, key func(Row) string, view func(Row) View) Page[View] {
	page := Page[View]{Items: make([]View, min(size, len(rows)))}
	for i := range page.Items {
		page.Items[i] = view(rows[i])
	}
	if len(rows) > size {
		page.NextCursor = new(base64.RawURLEncoding.EncodeToString([]byte(key(rows[size-1]))))
	}
	return page
}

// choices reads a list of enum values.
func choices[T ~string](bad *schedule.FieldErrors, field string, list input.List, allowed []T) []T {
	var chosen []T
	for _, item := range list.Items() {
		chosen = append(chosen, input.Choice(bad, field, item, "", allowed...))
	}
	return slices.Compact(slices.Sorted(slices.Values(chosen)))
}
