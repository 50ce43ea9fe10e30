// Package script runs tenants' JavaScript, which has no I/O, under caps on time and memory.
//
// Scripts run in child processes of this binary. QuickJS caps its own memory and stack, but some of its
// built-in loops never look for an interrupt, and only a process can be stopped in the middle of one.
package script

import (
	"context"
	"errors"
	"time"
)

// The caps on one script.
const (
	MaxCPU    = 2 * time.Second
	MaxMemory = 64 << 20
	// MaxResult bounds its value, as JSON.
	MaxResult = 1 << 20
)

// Fault is an error of the script's own making.
type Fault struct {
	// Summary holds none of the values that the script was given. Detail is what it threw, which may.
	Summary, Detail string
}

func (f *Fault) Error() string {
	if f.Detail == "" {
		return f.Summary
	}
	return f.Summary + ": " + f.Detail
}

// IsFault tells a script's own error from a failure to run it.
func IsFault(err error) bool {
	_, is := errors.AsType[*Fault](err)
	return is
}

// mode is what is wanted of a script.
type mode int

const (
	wantSyntax mode = iota
	wantValue
	wantTruth
)

type request struct {
	Mode            mode
	Source, Globals string
}

type reply struct {
	Value string
	Fault *Fault
}

// Check returns a Fault if the source is not JavaScript. It runs none of it, and so does not wait for those that run.
func Check(ctx context.Context, source string) error {
	_, err := processes.askNow(ctx, request{Mode: wantSyntax, Source: source})
	return err
}

// Value returns the value of the script's last expression, as JSON. The members of globals, a JSON object, are its variables.
func Value(ctx context.Context, tenant, source, globals string) (string, error) {
	return processes.ask(ctx, tenant, request{Mode: wantValue, Source: source, Globals: globals})
}

// Truth is Value for a condition.
func Truth(ctx context.Context, tenant, source, globals string) (bool, error) {
	value, err := processes.ask(ctx, tenant, request{Mode: wantTruth, Source: source, Globals: globals})
	return value == "true", err
}
