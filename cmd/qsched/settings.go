package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"qsched/executor/trino"
	"qsched/service/auth"
	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// settings are each a flag and an environment variable: --data-dir is QSCHED_DATA_DIR. The flag wins.
type settings struct {
	listen, publicURL, dataDir, node     string
	databaseURL, redisURL, resultsURL    string
	smtpURL, mailFrom                    string
	metricsListen, profileListen         string
	tracesURL                            string
	jwtSecret, secretKey                 string
	previousJWTSecret, previousSecretKey string
	trinoURL, trinoUser                  string
	databaseConnections, workers         int
	trinoConcurrency, duckDBProcesses    int
	duckDBMemory, maxImportBytes         int64
	maxRequestBytes, maxAttachmentBytes  int64
	lease, grace                         time.Duration
	allowNetworks                        []netip.Prefix
	adoptSettings                        bool
	logLevel                             slog.Level
	logFormat                            string
	auth                                 auth.Config
	limits                               schedule.Limits
	console                              consoleSettings
}

func (s *settings) isCluster() bool { return s.databaseURL != "" }

// registerIdentity adds the settings that both serving and issuing tokens need.
func (s *settings) registerIdentity(f *pflag.FlagSet) {
	f.StringVar(&s.dataDir, "data-dir", "./qsched-data", "folder for embedded state, generated keys, results and saved mail")
	f.StringVar(&s.databaseURL, "database-url", "", "postgres://… for a cluster (default: SQLite in the data folder)")
	f.StringVar(&s.jwtSecret, "jwt-secret", "", "HS256 secret of at least 32 bytes (default: generated, in embedded mode)")
	f.StringVar(&s.auth.JWKSURL, "jwks-url", "", "an identity provider's keys; needs the issuer and the audience")
	f.StringVar(&s.auth.Issuer, "jwt-issuer", "", "the issuer that the provider's tokens must name")
	f.StringVar(&s.auth.Audience, "jwt-audience", "", "the audience that the provider's tokens must name")
	f.StringVar(&s.auth.UserClaim, "jwt-user-claim", "sub", "the claim that holds the user")
	f.StringVar(&s.auth.TenantClaim, "jwt-tenant-claim", "tenant_id", "the claim that holds the tenant")
	f.StringVar(&s.auth.RolesClaim, "jwt-roles-claim", "roles", "the claim that holds roles or groups")
	f.StringVar(&s.auth.EmailClaim, "jwt-email-claim", "email", "the claim that holds the mail address")
}

func (s *settings) register(f *pflag.FlagSet) {
	s.registerIdentity(f)
	s.console.register(f)
	f.StringVar(&s.listen, "listen", "127.0.0.1:8080", "address to serve on")
	f.StringVar(&s.publicURL, "public-url", "", "start of the links in messages (default: the listen address)")
	f.StringVar(&s.node, "node-name", "", "this node's name in attempts (default: the host name and process id)")
	f.StringVar(&s.redisURL, "redis-url", "", "redis://… or rediss://…, with ?master_name=NAME for Sentinel or ?cluster=true for Cluster (default: a timer queue in the process)")
	f.StringVar(&s.resultsURL, "results-url", "", "file://… or s3://… (default: the data folder)")
	f.StringVar(&s.secretKey, "secret-key", "", "at least 32 bytes; encrypts credentials and signs links (default: generated, in embedded mode)")
	f.StringVar(&s.previousSecretKey, "previous-secret-key", "", "the secret key that is being replaced; links that it signed work while this is set")
	f.StringVar(&s.previousJWTSecret, "previous-jwt-secret", "", "the HS256 secret that is being replaced; its tokens work while this is set")
	f.StringVar(&s.smtpURL, "smtp-url", "", "smtp://…, smtps://…, or none to save mail in the data folder")
	f.StringVar(&s.mailFrom, "mail-from", "", "the sender of mail")
	f.StringVar(&s.trinoURL, "trino-url", "", "every tenant's default Trino: http(s)://user@host:port?catalog=&schema=")
	f.StringVar(&s.trinoUser, "trino-user", trino.DefaultUserTemplate, "who a query runs as on that Trino")
	f.StringVar(&s.metricsListen, "metrics-listen", "", "address that serves /metrics with no token (default: only operators, at the main address)")
	f.StringVar(&s.tracesURL, "traces-url", "", "an OTLP/HTTP receiver of traces (default: OTEL_EXPORTER_OTLP_ENDPOINT, else no tracing)")
	f.StringVar(&s.profileListen, "profile-listen", "", "address for Go's profiler, which has no sign-in: keep it on loopback (default: off)")
	f.BoolVar(&s.adoptSettings, "adopt-settings", false, "make this node's keys and results store the cluster's, in place of those it has")

	define(f, &s.auth.DefaultRole, "default-role", "editor", "role", auth.ParseRole, "role for a token that lists none")
	define(f, &s.auth.GroupRoles, "group-roles", "", "list", parseGroupRoles, "groups that count as roles: data-eng=admin,staff=viewer")
	define(f, &s.allowNetworks, "allow-networks", "", "list", parseNetworks, "private CIDRs that tenants' sources and webhooks may reach")
	define(f, &s.logLevel, "log-level", "info", "level", parseLevel, "debug, info, warn or error")
	define(f, &s.logFormat, "log-format", "json", "format", oneOf("json", "text"), "json or text")
	define(f, &s.lease, "lease", "15s", "duration", duration(time.Second), "how long a silent node keeps its runs")
	define(f, &s.grace, "shutdown-grace", "30s", "duration", duration(0), "how long running queries get to finish when the node stops")

	count := func(target *int, name string, fallback, most int, usage string) {
		define(f, target, name, fmt.Sprint(fallback), "number", number(most), usage)
	}
	size := func(target *int64, name string, fallback int64, usage string) {
		define(f, target, name, humanize.IBytes(uint64(fallback)), "size", parseSize, usage)
	}
	const many = 1 << 30
	count(&s.workers, "workers", 64, scheduling.MaxWorkers, "executions running at once on this node")
	count(&s.databaseConnections, "database-connections", 20, 1000, "connections from this node to PostgreSQL")
	count(&s.trinoConcurrency, "trino-max-concurrency", 32, many, "queries on the default Trino at once, across the cluster")
	count(&s.duckDBProcesses, "duckdb-processes", 4, 1000, "tenants whose DuckDB runs at once")
	size(&s.duckDBMemory, "duckdb-memory", 1<<30, "hard cap on each tenant's DuckDB")

	limits, defaults := &s.limits, schedule.DefaultLimits
	size(&s.maxRequestBytes, "max-request-bytes", 2<<20, "limit on a request's body")
	size(&s.maxImportBytes, "max-import-bytes", 64<<20, "limit on an import's body")
	size(&s.maxAttachmentBytes, "max-attachment-bytes", 10<<20, "limit on an attachment; a larger result is linked")
	size(&limits.SQLBytes, "max-sql-bytes", defaults.SQLBytes, "limit on a statement")
	size(&limits.ResultBytes, "max-result-bytes", defaults.ResultBytes, "limit on one stored result, compressed")
	size(&limits.Tenant.ResultBytes, "max-tenant-result-bytes", defaults.Tenant.ResultBytes, "default quota of a tenant's stored results")
	count(&limits.Recipients, "max-recipients", defaults.Recipients, many, "limit on a list of mail addresses")
	count(&limits.Webhooks, "max-webhooks", defaults.Webhooks, 1000, "limit on a schedule's webhooks")
	count(&limits.BackfillSlots, "max-backfill-slots", defaults.BackfillSlots, many, "limit on one backfill")
	count(&limits.WaitingPerSchedule, "max-waiting-per-schedule", defaults.WaitingPerSchedule, many, "limit on a schedule's waiting runs, backfills aside")
	count(&limits.WorkflowSteps, "max-workflow-steps", defaults.WorkflowSteps, 10_000, "limit on a workflow's steps")
	count(&limits.WorkflowNesting, "max-workflow-nesting", defaults.WorkflowNesting, 100, "limit on how deep a workflow's steps are nested")
	count(&limits.WorkflowPasses, "max-workflow-passes", defaults.WorkflowPasses, 10_000, "limit on the passes of one loop")
	count(&limits.HistoryDays, "history-days", defaults.HistoryDays, 36500, "days for which executions are kept, or as long as their results")
	for _, big := range []struct {
		target      *int64
		name, usage string
		fallback    int64
	}{
		{&limits.Tenant.Schedules, "max-schedules", "default quota of a tenant's schedules", defaults.Tenant.Schedules},
		{&limits.Tenant.UnfinishedRuns, "max-waiting-executions", "default quota of a tenant's unfinished executions", defaults.Tenant.UnfinishedRuns},
		{&limits.HistoryPerSchedule, "max-history-per-schedule", "limit on the executions kept of one schedule", defaults.HistoryPerSchedule},
	} {
		define(f, big.target, big.name, fmt.Sprint(big.fallback), "number", number(int64(many)), big.usage)
	}
}

// checkCluster refuses to assume, for several nodes, what each would otherwise make up for itself.
func (s *settings) checkCluster() (err error) {
	if !s.isCluster() {
		return nil
	}
	if !strings.HasPrefix(s.databaseURL, "postgres://") && !strings.HasPrefix(s.databaseURL, "postgresql://") {
		return errors.New("QSCHED_DATABASE_URL must start with postgres://; leave it unset for SQLite in the data folder")
	}
	for _, required := range []struct{ variable, value, what string }{
		{"QSCHED_JWT_SECRET", s.jwtSecret + s.auth.JWKSURL, "at least 32 bytes, the same on every node; or set QSCHED_JWKS_URL"},
		{"QSCHED_SECRET_KEY", s.secretKey, "at least 32 bytes, the same on every node"},
		{"QSCHED_RESULTS_URL", s.resultsURL, "s3://bucket/prefix, or file:///folder that every node shares"},
		{"QSCHED_SMTP_URL", s.smtpURL, "smtp://host:587, or none to save mail on each node"},
	} {
		if required.value == "" {
			err = errors.Join(err, fmt.Errorf("%s is required with PostgreSQL: %s", required.variable, required.what))
		}
	}
	return err
}
