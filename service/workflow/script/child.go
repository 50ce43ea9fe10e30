package script

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"modernc.org/quickjs"
)

const (
	childArgument = "script-process"
	exitOutOfTime = 3
)

// Serving from init lets any binary that imports the package, a test's included, be its own child.
func init() {
	if len(os.Args) == 2 && os.Args[1] == childArgument {
		serve()
		os.Exit(0)
	}
}

// serve answers requests until the node closes its pipe, or dies.
func serve() {
	signal.Ignore(syscall.SIGTERM) // systemd sends it to all of a service's processes, and the node has work to finish
	requests, replies := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var r request
		if requests.Decode(&r) != nil {
			return
		}
		done := make(chan struct{})
		go exitAfterMaxCPU(cpuTime(), done)
		value, err := evaluate(r)
		close(done)
		if replies.Encode(reply{Value: value, Fault: faultOf(err)}) != nil {
			return
		}
	}
}

// exitAfterMaxCPU counts processor time, so that a busy machine does not fail a short script.
func exitAfterMaxCPU(start time.Duration, done <-chan struct{}) {
	for ticks := time.Tick(20 * time.Millisecond); cpuTime()-start < MaxCPU; {
		select {
		case <-done:
			return
		case <-ticks:
		}
	}
	os.Exit(exitOutOfTime)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// harness evaluates the source as global code, whose value is that of its last expression.
// A BigInt goes out with all its digits.
const harness = `(function (source, globals, wantTruth, maxResult) {
	const {stringify, parse} = JSON, mark = "bigint" + Math.random();
	Object.assign(globalThis, parse(globals));
	const value = (0, eval)(source);
	if (value instanceof Promise) return "promise";
	if (wantTruth) return value ? "true" : "false";
	const json = stringify(value, (_, v) => typeof v === "bigint" ? mark + v : v) ?? "null";
	return json.length > maxResult ? "" : json.replace(new RegExp('"' + mark + '(-?\\d+)"', "g"), "$1");
})`

// evaluate gives each script a machine of its own, so nothing passes from one to the next.
func evaluate(r request) (string, error) {
	vm, err := quickjs.NewVM()
	if err != nil {
		return "", err
	}
	defer vm.Close()
	vm.SetMemoryLimit(MaxMemory)
	vm.SetCanBlock(false)
	if r.Mode == wantSyntax {
		_, err := vm.Compile(r.Source, quickjs.EvalGlobal)
		return "", err
	}
	result, err := vm.Call(harness, r.Source, r.Globals, r.Mode == wantTruth, MaxResult)
	switch value, _ := result.(string); {
	case err != nil:
		return "", err
	case value == "promise":
		return "", &Fault{Summary: "the script's value is a promise, and a script cannot be asynchronous"}
	case value == "" || len(value) > MaxResult:
		return "", &Fault{Summary: fmt.Sprintf("the script's value is over the limit of %d MB", MaxResult>>20)}
	case !json.Valid([]byte(value)) || value != strings.TrimSpace(value): // a script can replace what the harness calls
		return "", &Fault{Summary: "the script's value cannot be written as JSON"}
	default:
		return value, nil
	}
}

var standardError = regexp.MustCompile(`^(Syntax|Type|Reference|Range|URI|Internal)?Error\b`)

// frame finds the innermost line of the script in a stack trace.
var frame = regexp.MustCompile(`<(?:input|eval)>:(\d{1,5})`)

func lineOf(err error) string {
	if thrown, is := errors.AsType[*quickjs.Error](err); is {
		if line := frame.FindStringSubmatch(thrown.Stack); line != nil {
			return " on line " + line[1]
		}
	}
	return ""
}

func faultOf(err error) *Fault {
	if fault, is := errors.AsType[*Fault](err); is || err == nil {
		return fault
	}
	const longest = 1000
	detail := strings.ToValidUTF8(err.Error()[:min(len(err.Error()), longest)], "")
	switch kind := standardError.FindString(detail); {
	// With no room even for the error, QuickJS throws null.
	case strings.HasPrefix(detail, "InternalError: out of memory"), detail == "null":
		return &Fault{Summary: fmt.Sprintf("the script needed more than %d MB of memory, which is the limit", MaxMemory>>20)}
	case strings.HasPrefix(detail, "InternalError: stack overflow"):
		return &Fault{Summary: "the script's calls were nested too deeply"}
	case kind != "":
		return &Fault{Summary: "the script failed with " + kind + lineOf(err), Detail: strings.TrimPrefix(detail[len(kind):], ": ")}
	default:
		return &Fault{Summary: "the script threw a value", Detail: detail}
	}
}
