package timerqueue

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"

	"qsched/service/schedule"
)

// The whole queue is one sorted set. A timer's member is its kind and the 16 bytes of its ID, and its
// score is its due time in microseconds. The fed mark is a member too, so that no flush, restart or
// eviction can take the timers and leave the mark. Its score is negated, which keeps it out of their range.
const (
	fedMember  = "fed"
	memberSize = 1 + len(uuid.UUID{})
)

// timersPerCommand keeps each command short, as Redis serves nobody else meanwhile.
const timersPerCommand = 2000

// popScript takes now and a limit. It returns the due members with their scores,
// or else the next score alone, or nothing if there are no timers.
var popScript = redis.NewScript(`
local due = redis.call('ZRANGE', KEYS[1], 0, ARGV[1], 'BYSCORE', 'LIMIT', 0, ARGV[2], 'WITHSCORES')
if #due == 0 then
	return {redis.call('ZRANGE', KEYS[1], 0, '+inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')[2]}
end
local first = redis.call('ZRANK', KEYS[1], due[1])
redis.call('ZREMRANGEBYRANK', KEYS[1], first, first + #due / 2 - 1)
return due`)

// swapScoreScript takes a member, the score that it must have (0 if absent), and its new score.
var swapScoreScript = redis.NewScript(`
if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1]) or 0) == tonumber(ARGV[2]) then
	redis.call('ZADD', KEYS[1], ARGV[3], ARGV[1])
end
return 0`)

// Add sets timers. If one of the same kind and ID is there, the earlier time stays.
func (r *Redis) Add(ctx context.Context, timers []schedule.Timer) error {
	wake := false
	for batch := range slices.Chunk(timers, timersPerCommand) {
		leads, err := r.addBatch(ctx, batch)
		if err != nil {
			return fmt.Errorf("add timers to Redis: %w", withMend(err))
		}
		wake = wake || leads
	}
	if wake {
		r.Send(earlierTimer)
	}
	return nil
}

// addBatch reports whether one of the timers now leads the queue.
// If not, sleepers will wake for the one that does, and see these then.
func (r *Redis) addBatch(ctx context.Context, timers []schedule.Timer) (leads bool, err error) {
	members := make([]redis.Z, len(timers))
	earliest := int64(math.MaxInt64)
	for i, timer := range timers {
		due := dueMicros(timer.At)
		members[i] = redis.Z{Score: float64(due), Member: append([]byte{byte(timer.Kind)}, timer.ID[:]...)}
		earliest = min(earliest, due)
	}

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pipe := r.client.Pipeline()
	changed := pipe.ZAddArgs(ctx, r.key, redis.ZAddArgs{LT: true, Ch: true, Members: members})
	ahead := pipe.ZCount(ctx, r.key, "0", strconv.FormatInt(earliest-1, 10))
	_, err = pipe.Exec(ctx)
	return changed.Val() > 0 && ahead.Val() == 0, err
}

// Take waits until a timer is due on this node's clock, then removes and returns at most limit due ones,
// earliest first. While Redis is away it fails at once, so callers must pause before they try again.
func (r *Redis) Take(ctx context.Context, limit int) ([]schedule.Timer, error) {
	return awaitDue(ctx, r, r.pop, limit)
}

func (r *Redis) pop(ctx context.Context, now time.Time, limit int) ([]schedule.Timer, time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := popScript.Run(ctx, r.client, []string{r.key}, now.UnixMicro(), limit).StringSlice()
	if err != nil {
		return nil, time.Time{}, fmt.Errorf("take timers from Redis: %w", withMend(err))
	}
	if len(reply) == 1 {
		next, err := parseScore(reply[0])
		return nil, next, err
	}
	due, err := parseTimers(reply)
	return due, time.Time{}, err
}

func parseTimers(reply []string) ([]schedule.Timer, error) {
	timers := make([]schedule.Timer, 0, len(reply)/2)
	for pair := range slices.Chunk(reply, 2) {
		member := []byte(pair[0])
		at, err := parseScore(pair[1])
		if err != nil {
			return nil, err
		}
		if len(member) == memberSize {
			timers = append(timers, schedule.Timer{Kind: schedule.TimerKind(member[0]), ID: uuid.UUID(member[1:]), At: at})
		}
	}
	return timers, nil
}

func parseScore(score string) (time.Time, error) {
	micros, err := strconv.ParseFloat(score, 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("read a timer's score: %w", err)
	}
	return fromMicros(int64(micros)), nil
}

// FedUntil returns how far ahead the queue has been filled: the zero time if it has been emptied since.
func (r *Redis) FedUntil(ctx context.Context) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// ZSCORE would report a missing mark as redis.Nil, which is also how sentinels deny knowing the primary.
	scores, err := r.client.ZMScore(ctx, r.key, fedMember).Result()
	if err != nil {
		return time.Time{}, fmt.Errorf("read the fed mark from Redis: %w", withMend(err))
	}
	return fedTime(int64(-scores[0])), nil
}

// MarkFed moves FedUntil from one time to another. If it no longer stands at from, nothing changes.
func (r *Redis) MarkFed(ctx context.Context, from, to time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := swapScoreScript.Run(ctx, r.client, []string{r.key}, fedMember, -fedMicros(from), -fedMicros(to)).Err()
	if err != nil {
		return fmt.Errorf("move the fed mark in Redis: %w", withMend(err))
	}
	return nil
}
