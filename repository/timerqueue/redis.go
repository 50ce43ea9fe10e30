package timerqueue

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"
)

// Redis is the timer queue and the signals of a cluster.
type Redis struct {
	*listeners

	client  redis.UniversalClient
	logger  *slog.Logger
	key     string
	channel string
	// sender starts each message that this node publishes, so that it can ignore the echo.
	sender string
	unsent *signalSet

	stop  context.CancelFunc
	loops sync.WaitGroup
}

// OpenRedis returns the queue of the named cluster. Redis need not be up: it is used whenever it answers.
func OpenRedis(url, cluster string, logger *slog.Logger) (*Redis, error) {
	redis.SetLogger(debugLogger{logger})
	client, err := newClient(url)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	prefix := "qsched:{" + cluster + "}:"
	r := &Redis{
		listeners: newListeners(),
		client:    client,
		logger:    logger,
		key:       prefix + "timers",
		channel:   prefix + "signals",
		sender:    uuid.NewString(),
		unsent:    newSignalSet(),
		stop:      stop,
	}
	r.loops.Go(func() { r.publish(ctx) })
	r.loops.Go(func() { r.subscribe(ctx) })
	return r, nil
}

// Ping reports whether Redis answers.
func (r *Redis) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := r.client.Ping(ctx).Err(); err != nil {
		return fmt.Errorf("ping Redis: %w", err)
	}
	return nil
}

// Close publishes the last signals and drops the connections. The timers stay for other nodes.
func (r *Redis) Close() error {
	r.stop()
	r.loops.Wait()
	return r.client.Close()
}

// debugLogger keeps go-redis from writing to standard error at every attempt to reconnect.
type debugLogger struct{ logger *slog.Logger }

func (d debugLogger) Printf(ctx context.Context, format string, args ...any) {
	d.logger.DebugContext(ctx, "Redis client", "detail", fmt.Sprintf(format, args...))
}
