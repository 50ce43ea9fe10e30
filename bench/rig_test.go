package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"qsched/cmd/qsched/e2e"
	"qsched/scripts/testenv"
	"qsched/service/schedule"
)

const (
	tenantCount = 100
	// connections is how many the queries share, for qsched and for the peer.
	connections = 16
	benchUser   = "6ba7b810-9dad-11d1-80b4-00c04fd430c8"
)

var profileListen = flag.String("profile-listen", "", "address for the node's profiler")

// server is a PostgreSQL that holds both the state and the queried database, as it does for the peer.
type server struct {
	b         *testing.B
	postgres  *testenv.Server
	url       string
	databases int
}

func startServer(b *testing.B) *server {
	postgres := testenv.StartPostgres(b, "fsync=on", "synchronous_commit=on", "shared_buffers=1GB", "max_wal_size=8GB", "checkpoint_timeout=30min")
	return &server{b: b, postgres: postgres, url: postgres.URL}
}

func (s *server) newDatabase() string {
	s.databases++
	name := fmt.Sprint("bench", s.databases)
	execute(s.b, s.url, "CREATE DATABASE "+name)
	address, err := url.Parse(s.url)
	check(s.b, err)
	address.Path = name
	return address.String()
}

// dropLastDatabase keeps its upkeep from slowing whoever is measured next.
func (s *server) dropLastDatabase() {
	execute(s.b, s.url, fmt.Sprintf("DROP DATABASE bench%d WITH (FORCE)", s.databases))
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func execute(b *testing.B, url string, statements ...string) {
	b.Helper()
	conn, err := pgx.Connect(b.Context(), url)
	check(b, err)
	defer conn.Close(b.Context())
	for _, statement := range statements {
		_, err := conn.Exec(b.Context(), statement)
		check(b, err)
	}
}

// rig is a node whose tenants each have a POSTGRES source named db, all on one database.
type rig struct {
	b       *testing.B
	node    *e2e.Node
	tenants []caller
}

// startRig gives the node as many workers as there are to be connections. With no state URL, the node is embedded.
func startRig(b *testing.B, stateURL, sourceURL string) *rig {
	settings := e2e.Embedded(b)
	if stateURL != "" {
		settings = e2e.Cluster(b, stateURL, testenv.Redis(b))
	}
	r := &rig{b: b, node: e2e.Start(b, settings.With(e2e.Settings{
		"WORKERS": fmt.Sprint(connections), "LOG_LEVEL": "warn", "PROFILE_LISTEN": *profileListen,
	}))}
	for i := range tenantCount {
		tenant := fmt.Sprintf("550e8400-e29b-41d4-a716-%012d", i)
		c := caller{url: r.node.URL, tenant: tenant, header: r.node.As(b, tenant, benchUser, schedule.Operator).Header}
		check(b, c.call(http.MethodPost, "/v1/data-sources", e2e.Object{"name": "db", "engineType": "POSTGRES", "url": sourceURL, "maxConcurrency": connections}, nil))
		r.tenants = append(r.tenants, c)
	}
	return r
}

// caller calls the API with nothing in the way. The tests' client checks each reply, which would be measured too.
type caller struct {
	url, tenant string
	header      http.Header
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}

// with returns a copy that sends one more header.
func (c caller) with(name, value string) caller {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

func jsonOf(body e2e.Object) (payload []byte) {
	if body != nil {
		payload, _ = json.Marshal(body)
	}
	return payload
}

func (c caller) send(method, path string, body e2e.Object) (*http.Response, error) {
	return c.sendBytes(method, path, jsonOf(body))
}

func (c caller) sendBytes(method, path string, payload []byte) (*http.Response, error) {
	request, err := http.NewRequest(method, c.url+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header = c.header
	response, err := client.Do(request)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		problem, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s %s: %s", method, path, problem)
	}
	return response, err
}

// call decodes the reply into a value, unless that is nil.
func (c caller) call(method, path string, body e2e.Object, into any) error {
	response, err := c.send(method, path, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if into != nil {
		err = json.NewDecoder(response.Body).Decode(into)
	}
	_, drained := io.Copy(io.Discard, response.Body)
	return errors.Join(err, drained)
}

// fetch returns the whole reply, and the path that any redirects led to.
func (c caller) fetch(method, path string, payload []byte) (reply, landedOn string, err error) {
	response, err := c.sendBytes(method, path, payload)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	var text strings.Builder
	_, err = io.Copy(&text, response.Body)
	return text.String(), response.Request.URL.Path, err
}

// inParallel calls do for each number below count, from several goroutines.
func inParallel(b *testing.B, goroutines, count int, do func(i int) error) {
	b.Helper()
	var next atomic.Int64
	var group errgroup.Group
	for range goroutines {
		group.Go(func() (err error) {
			for i := next.Add(1) - 1; i < int64(count) && err == nil; i = next.Add(1) - 1 {
				err = do(int(i))
			}
			return err
		})
	}
	check(b, group.Wait())
}
