package script

import (
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	maxProcesses = 8
	// One tenant's endless loops leave processes for the others.
	maxProcessesOfTenant = maxProcesses / 2

	idleLife = time.Minute
	// patience is for a process that gets no processor, and so never reaches MaxCPU.
	patience = time.Minute
)

// processes is shared, as its cap is on the machine's memory.
var processes = &pool{places: make(chan struct{}, maxProcesses)}

// pool starts processes on demand. They end when they have been idle a while, or when the node does.
type pool struct {
	places chan struct{}
	// tenants holds a channel of places for each.
	tenants sync.Map

	mu   sync.Mutex
	idle []*process
}

func (p *pool) ask(ctx context.Context, tenant string, r request) (string, error) {
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	own, _ := p.tenants.LoadOrStore(tenant, make(chan struct{}, maxProcessesOfTenant))
	for _, places := range []chan struct{}{own.(chan struct{}), p.places} {
		select {
		case places <- struct{}{}:
			defer func() { <-places }()
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return p.askNow(ctx, r)
}

func (p *pool) askNow(ctx context.Context, r request) (string, error) {
	child, err := p.take()
	if err != nil {
		return "", fmt.Errorf("start a script process: %w", err)
	}
	answer, err := child.ask(ctx, r)
	if err != nil {
		return "", err
	}
	p.keep(child)
	if answer.Fault != nil {
		return "", answer.Fault
	}
	return answer.Value, nil
}

func (p *pool) take() (*process, error) {
	p.mu.Lock()
	if len(p.idle) == 0 {
		p.mu.Unlock()
		return start()
	}
	defer p.mu.Unlock()
	child := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	child.retirement.Stop()
	return child, nil
}

func (p *pool) keep(child *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, child)
	child.retirement = time.AfterFunc(idleLife, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if at := slices.Index(p.idle, child); at >= 0 {
			p.idle = slices.Delete(p.idle, at, at+1)
			go child.end()
		}
	})
}

type process struct {
	command    *exec.Cmd
	requests   *gob.Encoder
	replies    *gob.Decoder
	retirement *time.Timer
}

func start() (*process, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(binary, childArgument)
	command.Env = []string{"TZ=UTC"} // and none of the node's secrets
	// In a group of its own, it is spared the Ctrl-C that asks the node to finish its work.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &process{command: command, requests: gob.NewEncoder(in), replies: gob.NewDecoder(out)}, command.Start()
}

// ask ends the process if it returns an error.
func (p *process) ask(ctx context.Context, r request) (answer reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	spare := context.AfterFunc(ctx, func() { _ = p.command.Process.Kill() })
	if err = p.requests.Encode(r); err == nil {
		err = p.replies.Decode(&answer)
	}
	switch spared := spare(); {
	case spared && err == nil:
		return answer, nil
	case p.end() == exitOutOfTime:
		return answer, &Fault{Summary: fmt.Sprintf("the script was stopped after %s of processor time, which is the limit", MaxCPU)}
	case !spared:
		return answer, ctx.Err()
	default:
		return answer, fmt.Errorf("a script process ended with %s", p.command.ProcessState)
	}
}

func (p *process) end() (exitCode int) {
	_ = p.command.Process.Kill() // it may have exited already
	_ = p.command.Wait()
	return p.command.ProcessState.ExitCode()
}
