package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Code is the stable name of a kind of refusal.
type Code string

// The codes. An error without one is internal, and its text is never shown.
const (
	Unreadable      Code = "unreadable"
	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	Conflict        Code = "conflict"
	Gone            Code = "gone"
	Stale           Code = "stale"
	TooLarge        Code = "too_large"
	Invalid         Code = "invalid"
	OverQuota       Code = "over_quota"
	Unavailable     Code = "unavailable"
	Internal        Code = "internal"
)

// Error is a refusal whose Message and Fields are fit to show to the caller.
type Error struct {
	Code    Code
	Message string
	Fields  FieldErrors
	// Cause is for logs alone.
	Cause error
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return e.Message + ": " + e.Cause.Error()
	}
	return e.Message
}

func (e *Error) Unwrap() error { return e.Cause }

// Errorf returns a coded error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// FieldErrorf returns a coded error that blames one field.
func FieldErrorf(code Code, field, format string, args ...any) error {
	var bad FieldErrors
	bad.Addf(field, format, args...)
	return bad.As(code)
}

// CodeOf returns err's code: empty for nil, and Internal if it has none.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return Internal
}

// FieldError says what is wrong with one field, and how to mend it.
type FieldError struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}

// FieldErrors gathers every bad field, so that one reply can list them all.
type FieldErrors []FieldError

// Addf blames a field. Only the first complaint is kept, as later ones tend to follow from it.
func (f *FieldErrors) Addf(field, format string, args ...any) {
	if !f.Has(field) {
		*f = append(*f, FieldError{Field: field, Message: fmt.Sprintf(format, args...)})
	}
}

// Has reports whether any of the fields has been blamed.
func (f FieldErrors) Has(fields ...string) bool {
	return slices.ContainsFunc(f, func(e FieldError) bool { return slices.Contains(fields, e.Field) })
}

// As returns the complaints as one error, or nil if there are none.
func (f FieldErrors) As(code Code) error {
	if len(f) == 0 {
		return nil
	}
	lines := make([]string, len(f))
	for i, e := range f {
		lines[i] = e.Field + ": " + e.Message
	}
	return &Error{Code: code, Message: strings.Join(lines, "; "), Fields: f}
}

// maxForeignText bounds the text that is kept from an engine or a mail server.
const maxForeignText = 8 << 10

// Legible makes another system's message fit to store: valid UTF-8, without NULs, and of bounded length.
func Legible(text string) string {
	if len(text) > maxForeignText {
		text = text[:maxForeignText] + "…"
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
