package testenv

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
)

// startPatience is long enough for a JVM on a busy machine.
const startPatience = 4 * patience

// Server is a server of one test's own, which the test may crash and restart.
// It ends with the test, or on Linux with the test's process, however that ends.
type Server struct {
	URL string

	t       testing.TB
	command []string
	dir     string
	// environment and log are nil for a service.
	environment []string
	log         io.Writer
	user        *syscall.Credential // nil for the test's own user
	crash       syscall.Signal      // ends the server at once
	ready       func() bool

	process *exec.Cmd // nil while stopped
	exited  chan struct{}
}

// StartProgram starts a server that is not one of the services, and that Stop kills.
// Its output goes to the log, and its environment is exactly the one given.
func StartProgram(t testing.TB, command, environment []string, log io.Writer, ready func() bool) *Server {
	t.Helper()
	return (&Server{t: t, command: command, environment: environment, log: log, crash: syscall.SIGKILL, ready: ready}).launch()
}

// dropRoot gives a server that refuses to run as root a user, and a folder that this user can write.
func (s *Server) dropRoot() {
	s.t.Helper()
	const nobody = 65534
	dir, err := os.MkdirTemp("", "qsched-server.") // another user cannot reach t.TempDir
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, os.RemoveAll(dir)) })
	if s.dir = dir; os.Geteuid() == 0 {
		s.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		must(s.t, os.Chown(dir, nobody, nobody))
	}
}

// launch starts the server for the first time.
func (s *Server) launch() *Server {
	s.t.Helper()
	s.t.Cleanup(s.Stop)
	s.Start()
	return s
}

// Start runs a stopped server again, on the same port and files, and returns when it is ready.
func (s *Server) Start() {
	s.t.Helper()
	if s.process != nil {
		return
	}
	var output bytes.Buffer
	process := s.newProcess(s.command...)
	process.Env, process.Stdout = s.environment, &output
	if s.log != nil {
		process.Stdout = io.MultiWriter(&output, s.log)
	}
	process.Stderr = process.Stdout
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// Linux ties a child's life to the thread that started it, so that thread is kept.
		runtime.LockOSThread()
		started <- process.Start()
		_ = process.Wait() // Stop crashes the server, so an error is the usual end
	}()
	must(s.t, <-started)
	s.process, s.exited = process, exited

	Eventually(s.t, s.command[0]+" to start", startPatience, func() bool {
		select {
		case <-exited:
			s.t.Fatalf("%s ended before it was ready:\n%s", s.command[0], &output)
		default:
		}
		return s.ready()
	})
}

// Stop ends the server abruptly, as a crash would, and returns when it is gone.
func (s *Server) Stop() {
	s.Signal(s.crash)
	s.Wait()
}

// Signal signals a running server.
func (s *Server) Signal(signal syscall.Signal) {
	if s.process != nil {
		_ = s.process.Process.Signal(signal) // fails only if it has already ended
	}
}

// Wait returns the server's exit status when it has gone, or -1 if a signal ended it or it was not running.
func (s *Server) Wait() int {
	if s.process == nil {
		return -1
	}
	<-s.exited
	status := s.process.ProcessState.ExitCode()
	s.process = nil
	return status
}

// PID is the id of a running server's process.
func (s *Server) PID() int { return s.process.Process.Pid }

func (s *Server) newProcess(command ...string) *exec.Cmd {
	process := exec.Command(command[0], command[1:]...)
	process.Dir = s.dir
	process.SysProcAttr = &syscall.SysProcAttr{Credential: s.user}
	signalWhenOrphaned(process.SysProcAttr, s.crash)
	return process
}
