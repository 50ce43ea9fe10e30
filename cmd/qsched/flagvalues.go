package main

import (
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"qsched/service/auth"
	"qsched/service/input"
	"qsched/service/schedule"
)

// parsedValue is a flag whose errors say what a good value looks like.
type parsedValue[T any] struct {
	target     *T
	parse      func(string) (T, error)
	text, kind string
}

func define[T any](f *pflag.FlagSet, target *T, name, fallback, kind string, parse func(string) (T, error), usage string) {
	value := &parsedValue[T]{target: target, parse: parse, kind: kind}
	if err := value.Set(fallback); err != nil {
		panic(err)
	}
	f.Var(value, name, usage)
}

func (v *parsedValue[T]) Set(text string) (err error) {
	v.text = text
	*v.target, err = v.parse(text)
	return err
}

func (v *parsedValue[T]) String() string { return v.text }
func (v *parsedValue[T]) Type() string   { return v.kind }

func number[T int | int64](most T) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < 1 || n > int64(most) {
			return 0, fmt.Errorf("%q is not a whole number from 1 to %d", text, most)
		}
		return T(n), nil
	}
}

func parseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	if err != nil || n < 1 || n > math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a size, such as 1048576, 500MB or 2GiB", text)
	}
	return int64(n), nil
}

func duration(least time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(strings.ToLower(text))
		if err != nil || d < least {
			return 0, fmt.Errorf("%q is not a duration of at least %s, such as 30s or 5m", text, least)
		}
		return d, nil
	}
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if text = strings.ToLower(text); !slices.Contains(choices, text) {
			return "", fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
		}
		return text, nil
	}
}

func parseLevel(text string) (level slog.Level, err error) {
	if level.UnmarshalText([]byte(text)) != nil {
		err = fmt.Errorf("%q is not one of debug, info, warn, error", text)
	}
	return level, err
}

func parseNetworks(text string) (networks []netip.Prefix, err error) {
	for _, item := range input.List(strings.ReplaceAll(text, " ", ",")).Items() {
		network, err := netip.ParsePrefix(item)
		if address, notAddress := netip.ParseAddr(item); notAddress == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("%q is not a network, such as 10.0.0.0/8", item)
		}
		networks = append(networks, network)
	}
	return networks, nil
}

func parseGroupRoles(text string) (map[string]schedule.Role, error) {
	roles := map[string]schedule.Role{}
	for _, item := range input.List(text).Items() {
		split := strings.LastIndexByte(item, '=')
		if split < 1 {
			return nil, fmt.Errorf("%q is not group=role", item)
		}
		role, err := auth.ParseRole(strings.TrimSpace(item[split+1:]))
		if err != nil {
			return nil, err
		}
		roles[strings.Trim(item[:split], ` "`)] = role
	}
	return roles, nil
}
