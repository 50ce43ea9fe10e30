package limits

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
)

// listener is an address of a node, and a path that anyone may GET there.
type listener struct{ address, path string }

// stall is a way for a client to fall silent, and how long a node puts up with it.
type stall struct {
	allowed time.Duration
	begin   func(s site, l listener) net.Conn
}

func (s site) say(l listener, text string) net.Conn {
	connection := s.dial(l.address)
	_, err := io.WriteString(connection, text)
	s.must(err)
	return connection
}

var stalls = map[string]stall{
	"says nothing":         {10 * time.Second, func(s site, l listener) net.Conn { return s.say(l, "") }},
	"stops in its headers": {10 * time.Second, func(s site, l listener) net.Conn { return s.say(l, "GET "+l.path+" HTTP/1.1\r\nHost: q") }},
	"stops in its body": {time.Minute, func(s site, l listener) net.Conn {
		return s.say(l, head(http.MethodGet, l.path, http.Header{"Content-Length": {"10"}})+"12345")
	}},
	"is idle": {2 * time.Minute, func(s site, l listener) net.Conn { return s.say(l, head(http.MethodGet, l.path, nil)) }},
}

// slack is how late a busy node may be.
const slack = 45 * time.Second

// wantDropped reads until the node hangs up, which it must do neither before the client's time is up nor long after.
func wantDropped(t *testing.T, what string, connection net.Conn, began time.Time, allowed time.Duration) {
	_ = connection.SetDeadline(began.Add(allowed + slack))
	_, err := io.Copy(io.Discard, connection)
	if took := time.Since(began); errors.Is(err, os.ErrDeadlineExceeded) || took < allowed {
		t.Errorf("%s: the wait ended after %s (%v), and should have been dropped after %s", what, took, err, allowed)
	}
}

func listeners(t *testing.T) (site, map[string]listener) {
	metrics, profiles := fmt.Sprint("127.0.0.1:", testenv.FreePort(t)), fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	s := visit(t, start(t, e2e.Settings{"METRICS_LISTEN": metrics, "PROFILE_LISTEN": profiles}), usualCap)
	return s, map[string]listener{"main": {s.node.URL, "/openapi.yaml"}, "metrics": {metrics, "/metrics"}, "profiles": {profiles, "/debug/pprof/"}}
}

func TestSilentClients(t *testing.T) {
	t.Parallel()
	s, all := listeners(t)
	var waiting sync.WaitGroup
	for name, l := range all {
		for what, silence := range stalls {
			if *large || silence.allowed < time.Minute {
				began, connection := time.Now(), silence.begin(s, l)
				waiting.Go(func() { wantDropped(t, name+": one that "+what, connection, began, silence.allowed) })
			}
		}
	}
	for _, e := range entrances {
		if *large {
			header := visit(t, s.node, usualCap).header(e.path)
			header.Set("Content-Length", "10")
			began, connection := time.Now(), s.say(all["main"], head(http.MethodPost, e.path, header)+"12345")
			waiting.Go(func() { wantDropped(t, "half a body to "+e.path, connection, began, time.Minute) })
		}
	}
	s.Create(nil) // others are served meanwhile
	waiting.Wait()
}

// Each client asks for more than the sockets hold, and takes none of it for a while.
func TestClientsThatDoNotRead(t *testing.T) {
	onlyIfLarge(t)
	s, all := listeners(t)
	download := "/v1/executions/" + s.noise()(64).Text("id") + "/result"
	asks := map[listener]string{{s.node.URL, download}: head(http.MethodGet, download, s.Header)}
	for _, l := range all {
		asks[l] = strings.Repeat(head(http.MethodGet, l.path, nil), 10_000)
	}
	var waiting sync.WaitGroup
	for l, requests := range asks {
		for pause, wantWhole := range map[time.Duration]bool{40 * time.Second: true, time.Minute + slack: false} {
			connection := s.dial(l.address)
			go io.WriteString(connection, requests) //nolint:errcheck // the node may hang up first
			waiting.Go(func() {
				time.Sleep(pause)
				if err := readReplies(connection, strings.Count(requests, "HTTP/1.1")); (err == nil) != wantWhole {
					t.Errorf("%s: reading after %s gave %v", l.path, pause, err)
				}
			})
		}
	}
	waiting.Wait()
}

func readReplies(connection net.Conn, count int) error {
	replies := bufio.NewReader(connection)
	for range count {
		response, err := http.ReadResponse(replies, nil)
		if err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, response.Body); errors.Join(err, response.Body.Close()) != nil {
			return err
		}
	}
	return nil
}

func TestAWaitOutlastsTheTimeouts(t *testing.T) {
	onlyIfLarge(t)
	s := visit(t, start(t, nil), usualCap)
	s.holdRuns()
	if reply := s.send(http.MethodGet, s.Trigger(s.Create(nil))+"?wait=130s", ""); reply.refused || reply.took < 130*time.Second {
		t.Errorf("after %s, got %d %s", reply.took, reply.status, reply.text)
	}
}
