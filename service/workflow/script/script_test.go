package script

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestValue(t *testing.T) {
	for source, want := range map[string]string{
		`$.n + 1`:                                `8`,
		`function f(n) { return {n} } f($.n)`:    `{"n":7}`,
		`if ($.n < 3) { "few" } else { "many" }`: `"many"`,
		`let unused`:                             `null`,
		`[2n ** 70n, "bigint1"]`:                 `[1180591620717411303424,"bigint1"]`,
		`new Date(0).getHours()`:                 `0`,
		`globalThis.left = typeof left`:          `"undefined"`,
		`globalThis.left = typeof left + ""`:     `"undefined"`,
		`[typeof std, typeof os, typeof fetch, typeof require, typeof setTimeout].every(t => t === "undefined")`: `true`,
	} {
		if got, err := Value(t.Context(), "acme", source, `{"$":{"n":7}}`); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestFaults(t *testing.T) {
	for source, want := range map[string]string{
		`for (;;) try { for (;;); } catch {}`:                         "processor time",
		`/(a+)+$/.test("a".repeat(60) + "!")`:                         "processor time",
		`Array.prototype.reverse.call({length: 2 ** 53 - 1})`:         "processor time",
		`const all = []; for (;;) all.push(new ArrayBuffer(1e6))`:     "memory",
		`let list; for (;;) list = {list, pad: new ArrayBuffer(1e4)}`: "memory",
		`new ArrayBuffer(2 ** 30)`:                                    "memory",
		`"x".repeat(2 ** 29)`:                                         "memory",
		`(function f() { f() })()`:                                    "nested too deeply",
		`JSON.parse("[".repeat(1e6))`:                                 "",
		`"x".repeat(2e6)`:                                             "over the limit",
		`String.prototype.replace = () => "{"; 1`:                     "cannot be written as JSON",
		`import("os")`:                                                "cannot be asynchronous",
		"\n\nnull.private":                                            "TypeError on line 3",
		`throw "private"`:                                             "threw a value",
	} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			_, err := Value(t.Context(), "acme", source, "{}")
			fault, ok := errors.AsType[*Fault](err)
			if !ok || !strings.Contains(fault.Summary, want) || strings.Contains(fault.Summary, "private") {
				t.Errorf("got %v, want a fault that says %q", err, want)
			}
			if truth, err := Truth(t.Context(), "acme", "[]", "{}"); !truth || err != nil {
				t.Errorf("the next script gave %t, %v", truth, err)
			}
		})
	}
}

func TestCheckRunsNothing(t *testing.T) {
	if err := Check(t.Context(), "for (;;);"); err != nil {
		t.Error(err)
	}
	if err := Check(t.Context(), "1 +\n+ )"); !IsFault(err) || !strings.Contains(err.Error(), "SyntaxError on line 2") {
		t.Errorf("got %v", err)
	}
}

func TestContextStopsAScript(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Value(ctx, "acme", "for (;;);", "{}"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAProcessOutlastsTheSignalThatDrainsItsNode(t *testing.T) {
	own := &pool{places: make(chan struct{}, 1)}
	for range 3 {
		if _, err := own.ask(t.Context(), "acme", request{Mode: wantValue, Source: "1", Globals: "{}"}); err != nil {
			t.Fatal(err)
		}
		if err := own.idle[0].command.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
	}
}
