package transport

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/textproto"
	"os"
	"regexp"
	"slices"
	"strconv"
)

// A server's own words often name hosts and accounts, so tenants see only its codes, and our words for them.

// enhancedCode matches an RFC 3463 status, such as 5.1.1, and captures the part that gives the cause.
var enhancedCode = regexp.MustCompile(`^([245]\.(\d{1,3}\.\d{1,3}))(?:\s|$)`)

const tooLarge = "message too large"

var causes = map[string]string{
	"1.1": "no such mailbox",
	"1.2": "no such domain",
	"1.3": "malformed address",
	"2.1": "mailbox disabled",
	"2.2": "mailbox full",
	"2.3": tooLarge,
	"3.4": tooLarge,
	"7.1": "not allowed by its policy",
}

// signInCodes ask for TLS or a password. They can answer any command, and say nothing of the letter.
var signInCodes = []int{530, 534, 535, 538}

// serverError is a failure that the operator can mend, so it is never permanent. What names the thing refused.
func serverError(what string, err error) *Error {
	reply, answered := errors.AsType[*textproto.Error](err)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return &Error{Public: "the mail server did not answer in time", Cause: err}
	case !answered:
		return &Error{Public: "the connection to the mail server was lost", Cause: err}
	case slices.Contains(signInCodes, reply.Code):
		return &Error{Public: "the mail server requires TLS or a password (" + describe(reply) + ")", Cause: err}
	case reply.Code < 500:
		return &Error{Public: "the mail server deferred " + what + " (" + describe(reply) + ")", Cause: err}
	}
	return &Error{Public: "the mail server refused " + what + " (" + describe(reply) + ")", Cause: err}
}

// letterError is a failure at the recipient or the message, where a 5xx reply is final.
func letterError(what string, err error) *Error {
	failure := serverError(what, err)
	reply, answered := errors.AsType[*textproto.Error](err)
	failure.Permanent = answered && reply.Code >= 500 && !slices.Contains(signInCodes, reply.Code)
	failure.TooLarge = answered && blamesSize(reply)
	return failure
}

// blamesSize trusts a bare 552 only if there is no finer code, as it also serves for full mailboxes and blocked content.
func blamesSize(reply *textproto.Error) bool {
	if match := enhancedCode.FindStringSubmatch(reply.Msg); match != nil {
		return causes[match[2]] == tooLarge
	}
	return reply.Code == 552
}

func insecure(err error) *Error {
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		err = fmt.Errorf("%w: to trust a private authority, add ?ca=FILE to QSCHED_SMTP_URL", err)
	}
	return &Error{Public: "no secure connection to the mail server could be made", Cause: err}
}

func signInError(err error) *Error {
	if reply, answered := errors.AsType[*textproto.Error](err); answered {
		// The reply may quote what it was sent, so even the log gets only its codes.
		err = fmt.Errorf("it answered %s: check the user and password in QSCHED_SMTP_URL", describe(reply))
	}
	return &Error{Public: "qsched could not sign in to the mail server", Cause: err}
}

// describe returns, say, "550 5.1.1, no such mailbox".
func describe(reply *textproto.Error) string {
	text := strconv.Itoa(reply.Code)
	if match := enhancedCode.FindStringSubmatch(reply.Msg); match != nil {
		text += " " + match[1]
		if cause, ok := causes[match[2]]; ok {
			text += ", " + cause
		}
	}
	return text
}
