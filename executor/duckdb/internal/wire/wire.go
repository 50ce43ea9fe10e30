//go:build cgo && (linux || darwin)

// Package wire is what a node and a tenant's process say to each other.
//
// They share a control socket, whose end tells the process to exit. For each statement the node passes
// a new socket over it, so that a slow reader holds up nobody else. On that socket:
//
//	process: Ready
//	node:    Statement, and later perhaps the end of its half of the stream, which means "stop"
//	process: Columns and any number of Rows, if there is a result; then Outcome
package wire

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"time"

	"qsched/service/schedule"
)

// ChildArgument is a tenant process's first argument. Its second is Settings, as JSON.
const ChildArgument = "duckdb-tenant-process"

const (
	// Grace is how long a statement or a process may take to stop before the process is ended by force.
	Grace = 3 * time.Second
	// MaxRowBytes bounds one row's JSON, and so the memory that a result takes in the node.
	MaxRowBytes = 16 << 20
	// BatchBytes is the size at which a Rows frame is full.
	BatchBytes = 64 << 10
)

// SaysDiskIsFull matches the system's words for a write that found no space.
var SaysDiskIsFull = regexp.MustCompile(`(?i)no space left|quota exceeded`)

// DiskIsFull is what a tenant is then told.
const DiskIsFull = "the disk is full; its operator must free some space"

// Settings are fixed for the life of a process.
type Settings struct {
	Dir         string
	MemoryBytes int64
}

// Kind names a frame's payload.
type Kind byte

// The kinds of frame.
const (
	Ready     Kind = iota // empty
	Statement             // a Request
	Columns               // a []schedule.Column
	Rows                  // JSON arrays, each ended by a newline
	Outcome               // a Reply
)

// Request is a statement to run.
type Request struct {
	SQL string
	// Arguments are $1, $2 and so on.
	Arguments []schedule.Value
	Zone      string
	Schema    string
	Write     bool
}

// Reply is how a statement ended.
type Reply struct {
	Rows  int64
	Error *Error
}

// Error is why a statement failed.
type Error struct {
	Kind          schedule.FailureKind
	Code, Message string
	// Offset is the byte of the request's SQL that is at fault, if that is known.
	Offset    *int
	Uncertain bool
	// Fatal means that the process can run nothing more.
	Fatal bool
}

// Errorf returns an error with no place in the SQL, and no effect on the database.
func Errorf(kind schedule.FailureKind, code, format string, args ...any) *Error {
	return &Error{Kind: kind, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Conn carries one statement's frames: a kind, a length and a payload.
type Conn struct {
	*net.UnixConn
	reader  *bufio.Reader
	writer  *bufio.Writer
	payload []byte
}

func newConn(socket *net.UnixConn) *Conn {
	return &Conn{UnixConn: socket, reader: bufio.NewReader(socket), writer: bufio.NewWriter(socket)}
}

// Queue writes a frame, perhaps only to a buffer. The next Flush reports any error.
func (c *Conn) Queue(kind Kind, payload []byte) {
	_, _ = c.writer.Write(binary.BigEndian.AppendUint32([]byte{byte(kind)}, uint32(len(payload))))
	_, _ = c.writer.Write(payload)
}

// QueueJSON is Queue for a payload that has yet to be encoded.
func QueueJSON[T Request | Reply | []schedule.Column](c *Conn, kind Kind, message T) {
	payload, _ := json.Marshal(message) // these types always encode
	c.Queue(kind, payload)
}

// Flush sends what is queued.
func (c *Conn) Flush() error { return c.writer.Flush() }

// Receive returns the next frame. The call after it overwrites the payload.
func (c *Conn) Receive() (Kind, []byte, error) {
	var header [5]byte
	if _, err := io.ReadFull(c.reader, header[:]); err != nil {
		return 0, nil, err
	}
	size := int(binary.BigEndian.Uint32(header[1:]))
	if size > MaxRowBytes+BatchBytes {
		return 0, nil, fmt.Errorf("a frame of %d bytes is too large", size)
	}
	c.payload = slices.Grow(c.payload[:0], size)[:size]
	_, err := io.ReadFull(c.reader, c.payload)
	return Kind(header[0]), c.payload, err
}
