package timerqueue

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	// callTimeout bounds each exchange with Redis. Nodes can do without it, so failing beats waiting.
	callTimeout = 500 * time.Millisecond
	// discoveryTimeout lets a new connection outwait a silent sentinel, which takes three calls. No caller waits for it.
	discoveryTimeout = 6 * callTimeout
	// slotsLifetime is how long a cluster's client may take to notice a failover. A dead primary cannot redirect it.
	slotsLifetime = 2 * time.Second
	noRetries     = -1
)

// These quote neither the URL nor the parser's own error, which may hold a password.
var (
	errBadURL = errors.New("QSCHED_REDIS_URL must look like redis://[user:password@]host:6379[/database], or rediss://… for TLS; " +
		"add ?master_name=NAME for Sentinel or ?cluster=true for Cluster, and percent-encode any symbols in the password")
	errReplicas = errors.New("QSCHED_REDIS_URL must lead to the primary: remove replica_only, read_only, route_by_latency and route_randomly")
)

// newClient returns a client of one server, of Sentinel or of Cluster, without contacting it.
func newClient(address string) (redis.UniversalClient, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, errBadURL
	}
	// go-redis would drop an option that it cannot read, such as a password with a semicolon.
	options, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return nil, errBadURL
	}
	switch {
	case options.Get("master_name") != "":
		return newSentinelClient(address)
	case options.Get("cluster") == "true":
		if database := strings.Trim(parsed.Path, "/"); database != "" && database != "0" {
			return nil, errors.New("QSCHED_REDIS_URL names a database, and Redis Cluster has only one: remove the path")
		}
		options.Del("cluster")
		parsed.RawQuery = options.Encode()
		return newClusterClient(parsed.String())
	}
	return newServerClient(address)
}

// noNotifications and DisableIdentity each save a round trip on every new connection.
func noNotifications() *maintnotifications.Config {
	return &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
}

func newServerClient(address string) (redis.UniversalClient, error) {
	o, err := redis.ParseURL(address)
	if err != nil {
		return nil, errBadURL
	}
	o.DialTimeout, o.ReadTimeout, o.WriteTimeout, o.ContextTimeoutEnabled = callTimeout, callTimeout, callTimeout, true
	o.DialerRetries, o.MaxRetries = 1, noRetries
	o.DisableIdentity, o.MaintNotificationsConfig = true, noNotifications()
	return redis.NewClient(o), nil
}

func newSentinelClient(address string) (redis.UniversalClient, error) {
	o, err := redis.ParseFailoverURL(address)
	if err != nil {
		return nil, errBadURL
	}
	if o.ReplicaOnly || o.RouteByLatency || o.RouteRandomly {
		return nil, errReplicas
	}
	// go-redis turns to another sentinel only if its own fails before DialTimeout, so sockets get a shorter limit.
	o.Dialer = redis.NewDialer(&redis.Options{DialTimeout: callTimeout, TLSConfig: o.TLSConfig})
	o.DialTimeout, o.ReadTimeout, o.WriteTimeout, o.ContextTimeoutEnabled = discoveryTimeout, callTimeout, callTimeout, true
	o.DialerRetries, o.MaxRetries = 1, noRetries
	o.DisableIdentity = true
	return redis.NewFailoverClient(o), nil
}

func newClusterClient(address string) (redis.UniversalClient, error) {
	o, err := redis.ParseClusterURL(address)
	if err != nil {
		return nil, errBadURL
	}
	if o.ReadOnly || o.RouteByLatency || o.RouteRandomly {
		return nil, errReplicas
	}
	o.DialTimeout, o.ReadTimeout, o.WriteTimeout, o.ContextTimeoutEnabled = callTimeout, callTimeout, callTimeout, true
	o.DialerRetries, o.MaxRetries, o.ClusterStateReloadInterval = 1, noRetries, slotsLifetime
	o.DisableIdentity, o.MaintNotificationsConfig = true, noNotifications()
	return redis.NewClusterClient(o), nil
}

// withMend adds what the operator can do to a reply that shows Redis to be set up wrongly.
func withMend(err error) error {
	var mend string
	switch _, moved := redis.IsMovedError(err); {
	case moved:
		mend = "this is a Redis Cluster, so add ?cluster=true to QSCHED_REDIS_URL"
	case redis.IsReadOnlyError(err):
		mend = "this is a replica; unless a failover is under way, put the primary or its sentinels in QSCHED_REDIS_URL"
	case redis.IsAuthError(err):
		mend = "check the password in QSCHED_REDIS_URL, and percent-encode its symbols, + too; " +
			"with Sentinel, the one before the @ is the sentinels', and the option password is the primary's"
	case errors.Is(err, redis.Nil): // no command of ours has this reply
		mend = "the sentinels watch no primary of that name, so correct master_name in QSCHED_REDIS_URL"
	case redis.IsOOMError(err):
		mend = "raise Redis's maxmemory"
	case redis.HasErrorPrefix(err, "unknown command"):
		mend = "if this is a sentinel, add ?master_name=NAME to QSCHED_REDIS_URL"
	default:
		return err
	}
	return fmt.Errorf("%w (%s)", err, mend)
}
