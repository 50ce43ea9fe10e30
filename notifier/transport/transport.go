// Package transport carries finished messages: mail to an SMTP server or a folder, and webhooks to their URLs.
package transport

import (
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"
)

// Letter is a message in its envelope.
type Letter struct {
	ID uuid.UUID
	// From and To are bare addresses.
	From, To string
	// Data is the whole message, headers included.
	Data []byte
}

func (l Letter) needsUTF8() bool {
	return strings.ContainsFunc(l.From+l.To, func(r rune) bool { return r > unicode.MaxASCII })
}

// Error is why a message did not go.
type Error struct {
	// Public is for tenants: it names no host, path or account.
	Public string
	// Permanent is set when trying this message again is of no use.
	Permanent bool
	// TooLarge is set when a mail server would not take a letter because of its size.
	TooLarge bool
	// RetryAfter is how long the receiver asked to be left alone.
	RetryAfter time.Duration
	// Cause, if any, is for the operator's log.
	Cause error
}

func (e *Error) Error() string {
	if e.Cause == nil {
		return e.Public
	}
	return e.Public + ": " + e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }
