// Package transport carries finished mail to an SMTP server or a folder.
package transport

import "github.com/google/uuid"

// Letter is a message in its envelope.
type Letter struct {
	ID uuid.UUID
	// From and To are bare addresses.
	From, To string
	// Data is the whole message, headers included.
	Data []byte
}

// Error is why a letter did not go.
type Error struct {
	// Public is for tenants: it names no host, path or account.
	Public string
	// Permanent is set when trying this letter again is of no use.
	Permanent bool
	// Cause is for the operator's log.
	Cause error
}

func (e *Error) Error() string { return e.Public + ": " + e.Cause.Error() }

func (e *Error) Unwrap() error { return e.Cause }
