package limits

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// stallUpload returns once the node has begun to read a body that never comes.
func (s site) stallUpload(length int) {
	s.t.Helper()
	header := s.header("/v1/import")
	header.Set("Content-Length", fmt.Sprint(length))
	header.Set("Expect", "100-continue")
	line, err := bufio.NewReader(s.say(listener{address: s.node.URL}, head(http.MethodPost, "/v1/import", header))).ReadString('\n')
	if !strings.Contains(line, "100 Continue") {
		s.t.Fatalf("got %q (%v), want to be asked for the body", line, err)
	}
}

func TestStalledUploadsHoldUpNoOtherTenant(t *testing.T) {
	t.Parallel()
	const smallBytes, largeBytes = 1 << 10, 1 << 20
	node := start(t, nil)
	for _, lengths := range [][]int{{smallBytes, smallBytes, largeBytes}, {smallBytes, smallBytes}} {
		slow := visit(t, node, usualCap)
		for _, length := range lengths {
			slow.stallUpload(length)
		}
	}
	s := visit(t, node, usualCap)
	for _, padding := range []int{smallBytes, largeBytes} {
		reply := s.post("/v1/import", numbered(padding, 1)+strings.Repeat(" ", padding))
		if reply.wantAccepted(); reply.took > atOnce {
			t.Errorf("an import of %d bytes waited %s, until the stalled ones were dropped", padding, reply.took)
		}
	}
}
