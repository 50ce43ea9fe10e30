//go:build cgo && (linux || darwin)

package wire

import (
	"fmt"
	"net"
	"os"
	"syscall"
)

// Control is one end of the socket that a node and a process share.
type Control struct{ socket *net.UnixConn }

// NewControl returns the node's end, and the file that the process must inherit.
func NewControl() (Control, *os.File, error) {
	ours, theirs, err := socketPair()
	return Control{ours}, theirs, err
}

// InheritedControl returns the process's end, which is its standard input.
func InheritedControl() (Control, error) {
	socket, err := net.FileConn(os.Stdin)
	if err != nil {
		return Control{}, fmt.Errorf("this command is only for a node to start: %w", err)
	}
	return Control{socket.(*net.UnixConn)}, nil
}

// Dial opens a statement's connection. If the process has gone, that shows when it is read.
func (c Control) Dial() (*Conn, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	_, _, _ = c.socket.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(theirs.Fd())), nil)
	return newConn(ours), nil
}

// Accept waits for the node to Dial. It fails once the node has closed its end, or died.
func (c Control) Accept() (*Conn, error) {
	rights := make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, err := c.socket.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return nil, net.ErrClosed
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	socket, err := adopt(descriptors[0])
	if err != nil {
		return nil, err
	}
	return newConn(socket), nil
}

// Close tells the process to exit.
func (c Control) Close() error { return c.socket.Close() }

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	// The lock keeps a process that is starting meanwhile from inheriting another tenant's socket.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(pair[1])
	theirs = os.NewFile(uintptr(pair[1]), "socket")
	if ours, err = adopt(pair[0]); err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

func adopt(descriptor int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(descriptor), "socket")
	defer file.Close()
	socket, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return socket.(*net.UnixConn), nil
}
