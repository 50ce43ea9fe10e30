package main

import (
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"qsched/service/auth"
	"qsched/service/input"
	"qsched/service/input/pasted"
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
	*v.target, err = v.parse(pasted.Unquote(text))
	return err
}

func (v *parsedValue[T]) String() string { return v.text }
func (v *parsedValue[T]) Type() string   { return v.kind }

// settingIn returns a variable's value without blanks at its ends, or the quotes that some readers of env files leave.
func settingIn(variable string) string {
	if strings.Contains(variable, "SECRET") { // without its quotes, it would be another key
		return strings.TrimSpace(os.Getenv(variable))
	}
	return pasted.Unquote(os.Getenv(variable))
}

func number[T int | int64](most T) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := strconv.ParseInt(pasted.Value(text), 10, 64)
		if err != nil || n < 1 || n > int64(most) {
			return 0, fmt.Errorf("%q is not a whole number from 1 to %d, with no separators", text, most)
		}
		return T(n), nil
	}
}

func parseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(pasted.Value(text))
	// The library passes over commas, and so would take 1,5GB for 15GB.
	if err != nil || n < 1 || n > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size, such as 1048576, 500MB or 1.5GiB", text)
	}
	return int64(n), nil
}

func duration(least time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := input.ParseDuration(text, input.LongestDuration)
		if err == nil && d < least {
			return 0, fmt.Errorf("%q is too short, as the least is %s", text, least)
		}
		return d, err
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
	if level.UnmarshalText([]byte(strings.Replace(strings.ToLower(text), "warning", "warn", 1))) != nil {
		err = fmt.Errorf("%q is not one of debug, info, warn, error", text)
	}
	return level, err
}

func parseNetworks(text string) (networks []netip.Prefix, err error) {
	for _, item := range input.List(strings.Join(strings.Fields(pasted.Plain(text)), ",")).Items() {
		item = pasted.Unquote(item)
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
		roles[pasted.Unquote(item[:split])] = role
	}
	return roles, nil
}
