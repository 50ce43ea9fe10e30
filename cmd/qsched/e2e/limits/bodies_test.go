package limits

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"qsched/service/schedule"
)

// entrance is a route that reads a body.
type entrance struct {
	path, setting string
	limit         int
	// body is accepted, whatever spaces follow it.
	body string
}

const (
	requestBytes, importBytes     = 2 << 20, 64 << 20
	requestSetting, importSetting = "QSCHED_MAX_REQUEST_BYTES", "QSCHED_MAX_IMPORT_BYTES"
)

var entrances = []entrance{
	{"/v1/schedules/preview", requestSetting, requestBytes, `{"intervalSeconds": 1}`},
	{"/v1/workflows", requestSetting, requestBytes, `{"name": "one", "steps": [{"wait": "1s"}]}`},
	{"/api/metadata/workflow", requestSetting, requestBytes, `{"name": "one", "tasks": [{"taskReferenceName": "t", "type": "WAIT", "inputParameters": {"duration": "1s"}}]}`},
	{"/mcp", requestSetting, requestBytes, toolCall("list_schedules", "{}")},
	{"/transfer/import", requestSetting, requestBytes, `{"schedules": []}`},
	{"/v1/import", importSetting, importBytes, `{"schedules": []}`},
}

// of returns a body of a size. A form's size is that of what was typed.
func (e entrance) of(size int) string {
	body := e.body + strings.Repeat(" ", size-len(e.body))
	if e.path == "/transfer/import" {
		return url.Values{"document": {body}}.Encode()
	}
	return body
}

func (s site) dial(address string) net.Conn {
	s.t.Helper()
	connection, err := net.Dial("tcp", strings.TrimPrefix(address, "http://"))
	s.must(err)
	s.t.Cleanup(func() { connection.Close() })
	s.must(connection.SetDeadline(time.Now().Add(patience)))
	return connection
}

func head(method, path string, header http.Header) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s HTTP/1.1\r\nHost: qsched\r\n", method, path)
	_ = header.Write(&text) // a builder takes everything
	return text.String() + "\r\n"
}

const unknownLength = -1

// upload reads the reply while it sends, as curl does. It also returns how much the node let it send.
func (s site) upload(path string, header http.Header, length int64, body io.Reader) (_ answer, sent int64) {
	s.t.Helper()
	connection, began := s.dial(s.node.URL), time.Now()
	var to io.Writer = connection
	var ending string
	if header = header.Clone(); length == unknownLength {
		header.Set("Transfer-Encoding", "chunked")
		to, ending = httputil.NewChunkedWriter(connection), "0\r\n\r\n"
	} else {
		header.Set("Content-Length", fmt.Sprint(length))
	}
	counted := make(chan int64, 1)
	go func() { // a refusal cuts these writes short
		_, _ = io.WriteString(connection, head(http.MethodPost, path, header))
		count, _ := io.Copy(to, body)
		_, _ = io.WriteString(connection, ending)
		counted <- count
	}()
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	s.must(err)
	reply := s.answerOf(response, began)
	connection.Close()
	return reply, <-counted
}

// spaces never ends.
type spaces struct{}

func (spaces) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte(" "), len(p))), nil }

// buffers is more than the sockets between a client and a node hold.
const buffers = 48 << 20

func TestBodySizes(t *testing.T) {
	t.Parallel()
	for _, e := range entrances {
		t.Run(e.path[1:], func(t *testing.T) {
			s := visit(t, start(t, nil), usualCap+5*e.limit/1e6)
			header := s.header(e.path)
			send := func(size int, chunked bool) answer {
				body := e.of(size)
				length := int64(len(body))
				if chunked {
					length = unknownLength
				}
				reply, _ := s.upload(e.path, header, length, strings.NewReader(body))
				return reply
			}
			send(e.limit, false).wantAccepted()
			send(e.limit+1, false).wantRefused(e.setting)
			send(e.limit+1, true).wantRefused(e.setting)
			for _, length := range []int64{1 << 40, unknownLength} {
				reply, sent := s.upload(e.path, header, length, spaces{})
				if reply.wantRefused(e.setting); sent > int64(e.limit)+buffers {
					t.Errorf("the node took %d bytes of an endless body", sent)
				}
			}
			s = visit(t, s.node, usualCap+5*e.limit/1e6)
			header = s.header(e.path)
			send(e.limit, true).wantAccepted()
		})
	}
}

func TestEndlessBodiesFromThoseWithNoRight(t *testing.T) {
	t.Parallel()
	s := visit(t, start(t, nil), usualCap)
	viewer := s.node.As(t, s.tenant, "viewer", schedule.Viewer).Header
	for _, row := range []struct {
		path   string
		header http.Header
		words  string
	}{
		{"/v1/import", viewer, "forbidden"},
		{"/v1/workflows", viewer, "forbidden"},
		{"/v1/import", http.Header{}, "unauthenticated"},
		{"/mcp", http.Header{}, "unauthenticated"},
		{"/api/token", http.Header{}, requestSetting},
		{"/sign-in", s.header("/sign-in"), "the limit"},
	} {
		reply, sent := s.upload(row.path, row.header, unknownLength, spaces{})
		if reply.wantRefused(row.words); sent > buffers {
			t.Errorf("%s took %d bytes", row.path, sent)
		}
	}
}

func TestCompressedBodiesAreNotExpanded(t *testing.T) {
	t.Parallel()
	s := visit(t, start(t, nil), usualCap)
	var member bytes.Buffer
	compressor := gzip.NewWriter(&member)
	_, err := io.CopyN(compressor, spaces{}, 1<<20)
	s.must(err)
	s.must(compressor.Close())
	gibibyte := bytes.Repeat(member.Bytes(), 1024)
	for _, e := range entrances {
		header := s.header(e.path)
		header.Set("Content-Encoding", "gzip")
		reply, _ := s.upload(e.path, header, int64(len(gibibyte)), bytes.NewReader(gibibyte))
		reply.wantRefused("compressed")
	}
}

func TestHeaderSizes(t *testing.T) {
	t.Parallel()
	s := visit(t, start(t, nil), usualCap)
	send := func(bytes int) answer {
		header := s.header("/v1/")
		header.Set("Padding", strings.Repeat("x", bytes))
		reply, _ := s.upload("/v1/schedules/preview", header, unknownLength, strings.NewReader(`{"intervalSeconds": 1}`))
		return reply
	}
	send(127 << 10).wantAccepted()
	send(140 << 10).wantRefused("Header Fields Too Large")
	send(32 << 20).wantRefused("Header Fields Too Large")
}
