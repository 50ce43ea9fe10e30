package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/google/uuid"

	"qsched/executor"
	"qsched/executor/duckdb"
	"qsched/executor/trino"
	"qsched/notifier"
	"qsched/repository"
	"qsched/repository/resultstore"
	"qsched/repository/timerqueue"
	"qsched/service/auth"
	"qsched/service/dispatcher"
	"qsched/service/httpapi"
	"qsched/service/netguard"
	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/secret"
	"qsched/service/telemetry"
)

// node is every part of a running qsched, joined.
type node struct {
	*settings
	logger   *slog.Logger
	listener net.Listener
	box      *secret.Box
	guard    *netguard.Guard
	store    *repository.Store
	// cluster is the database's own id. It keeps apart instances that share a Redis or a results store.
	cluster    string
	results    *resultstore.Store
	timers     timersAndSignals
	router     *executor.Router
	dispatcher *dispatcher.Dispatcher
	service    *scheduling.Service
	notifier   *notifier.Notifier
	verifier   *auth.Verifier
	monitor    *telemetry.Monitor
	apiConfig  httpapi.Config
	api        *gin.Engine
	closers    []io.Closer
	// resealedAt is the value of resealedSetting that the node last saw.
	resealedAt string
}

type timersAndSignals interface {
	schedule.TimerQueue
	schedule.Signals
}

// openNode checks the settings and connects what they name. The node stops when ctx ends.
func openNode(ctx context.Context, s *settings, logger *slog.Logger) (*node, error) {
	n := &node{settings: s, logger: logger, guard: netguard.New(s.allowNetworks)}
	err := n.open(ctx,
		n.checkSettings, n.lockDataFolder, n.openKeys, n.openListener, n.openEngines, n.openStore, n.refuseUnacceptedDump, n.openResults, n.openTimers,
		n.openMonitor, n.join, n.mountConsole, n.mountConductor, n.mountMCP, n.mountMetrics, n.mountProfiles, n.checkAgreements)
	if err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

// open takes steps in turn, until one fails.
func (n *node) open(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) close() {
	for _, closer := range slices.Backward(n.closers) {
		if err := closer.Close(); err != nil && !errors.Is(err, net.ErrClosed) {
			slog.Warn("closing failed", "error", err)
		}
	}
}

func (n *node) checkSettings(context.Context) error { return n.checkCluster() }

func (n *node) lockDataFolder(context.Context) error {
	if n.isCluster() {
		return nil
	}
	lock, err := n.lockData()
	if err != nil {
		return err
	}
	n.closers = append(n.closers, lock)
	return n.checkRestoreEnded()
}

func (n *node) openKeys(context.Context) (err error) {
	n.box, err = n.loadKeys()
	return err
}

func (n *node) openListener(context.Context) (err error) {
	if n.listener, err = net.Listen("tcp", n.listen); err != nil {
		return fmt.Errorf("QSCHED_LISTEN: %w; give a free address, such as 127.0.0.1:8081", err)
	}
	n.closers = append(n.closers, n.listener)
	n.publicURL = strings.TrimRight(cmp.Or(n.publicURL, "http://"+n.listener.Addr().String()), "/")
	if public, err := url.Parse(n.publicURL); err != nil || public.Host == "" || public.Scheme != "http" && public.Scheme != "https" {
		return errors.New("QSCHED_PUBLIC_URL must be a URL, such as https://qsched.example.com")
	}
	return nil
}

// duckDBConcurrency is how many statements a tenant may have on its DuckDB at once.
const duckDBConcurrency = 16

func (n *node) openEngines(context.Context) (err error) {
	defaults := map[schedule.EngineType]executor.DefaultSource{}
	if n.trinoURL != "" {
		if n.auth.KeptClaims, err = trino.TemplateClaims(n.trinoUser); err != nil {
			return blame("QSCHED_TRINO_USER", err)
		}
		engine, err := trino.Open(trino.Config{URL: n.trinoURL, UserTemplate: n.trinoUser, Dial: executor.Direct, Trusted: true})
		if err != nil {
			return blame("QSCHED_TRINO_URL", err)
		}
		defaults[schedule.Trino] = executor.DefaultSource{Engine: engine, MaxConcurrency: n.trinoConcurrency}
	}
	if !n.isCluster() && duckdb.Available {
		engine, err := duckdb.Open(duckdb.Config{
			Dir: n.inData(duckDBFolder), MemoryBytes: n.duckDBMemory, MaxProcesses: n.duckDBProcesses, Logger: n.logger,
		})
		if err != nil {
			return err
		}
		defaults[schedule.DuckDB] = executor.DefaultSource{Engine: engine, MaxConcurrency: duckDBConcurrency, PerTenant: true}
	}
	n.router = executor.NewRouter(defaults, n.box, n.guard)
	n.closers = append(n.closers, n.router)
	return nil
}

func (n *node) openStore(ctx context.Context) (err error) {
	if n.isCluster() {
		n.store, err = repository.OpenPostgres(ctx, n.databaseURL, n.databaseConnections)
		err = blame("QSCHED_DATABASE_URL", err)
	} else {
		n.store, err = repository.OpenSQLite(ctx, n.inData(stateFile))
		err = blame("QSCHED_DATA_DIR", err)
	}
	if err != nil {
		return err
	}
	n.closers = append(n.closers, n.store)
	n.cluster, err = n.store.AgreeSetting(ctx, "cluster", uuid.NewString())
	return err
}

// openResults works in a folder of the cluster's own, since each cluster removes the files that it does not know.
func (n *node) openResults(ctx context.Context) error {
	dir, err := filepath.Abs(n.inData(resultsFolder))
	if err != nil {
		return blame("QSCHED_DATA_DIR", err)
	}
	location := &url.URL{Scheme: "file", Path: dir}
	if n.resultsURL != "" {
		if location, err = url.Parse(n.resultsURL); err != nil {
			return errors.New("QSCHED_RESULTS_URL must be file:///folder or s3://bucket/prefix, with special characters percent-encoded")
		}
	}
	n.results, err = resultstore.Open(ctx, location.JoinPath(n.cluster).String())
	return blame("QSCHED_RESULTS_URL", err)
}

func (n *node) openTimers(context.Context) error {
	if n.redisURL == "" {
		n.timers = timerqueue.NewMemory()
		return nil
	}
	redis, err := timerqueue.OpenRedis(n.redisURL, n.cluster, n.logger)
	if err != nil {
		return blame("QSCHED_REDIS_URL", err)
	}
	n.timers, n.closers = redis, append(n.closers, redis)
	return nil
}

func (n *node) name() string {
	host, _ := os.Hostname()
	return cmp.Or(n.node, fmt.Sprintf("%s:%d", host, os.Getpid()))
}

func (n *node) join(ctx context.Context) (err error) {
	engines := n.monitor.Executor(n.router)
	n.dispatcher = dispatcher.New(dispatcher.Config{
		Store: n.store, Timers: n.timers, Signals: n.timers, Executor: engines, Results: n.results, Limits: n.limits, Logger: n.logger,
		Interpreter: n.newInterpreter(), Monitor: n.monitor,
		Node: n.name(), Sole: !n.isCluster(), Workers: n.workers, Lease: n.lease, Grace: n.grace,
	})
	n.service = scheduling.New(scheduling.Config{
		Ledger: n.dispatcher.Ledger(), Signals: n.timers, Executor: engines, Results: n.results, Box: n.box, PublicURL: n.publicURL, Workers: n.workers,
	})
	if n.verifier, err = auth.NewVerifier(ctx, n.auth); err != nil {
		return err
	}
	n.apiConfig = httpapi.Config{
		Service: n.service, Verify: n.verifier.Verify, Ready: n.store.Ping, Stopping: ctx.Done(), Monitor: n.monitor.Request, Logger: n.logger,
		MaxRequestBytes: n.maxRequestBytes, MaxImportBytes: n.maxImportBytes,
	}
	n.api = httpapi.New(n.apiConfig)
	n.notifier, err = notifier.New(notifier.Config{
		SMTPURL: n.smtpURL, From: n.mailFrom, SaveDir: n.inData(mailFolder), PublicURL: n.publicURL,
		MaxAttachmentBytes: n.maxAttachmentBytes, Dial: n.guard.DialContext, Monitor: n.monitor, Logger: n.logger,
	}, n.store, n.service, n.timers)
	return err
}
