package recurrence

import (
	"iter"
	"math/bits"
	"slices"
)

// set holds numbers from 0 to 63, one a bit.
type set uint64

// between returns the numbers from low through high.
func between(low, high int) set { return 1<<(high+1) - 1<<low }

func (s *set) add(n int) { *s |= 1 << n }

func (s set) has(n int) bool { return s&(1<<n) != 0 }

func (s set) size() int { return bits.OnesCount64(uint64(s)) }

// from returns the members that are n or more.
func (s set) from(n int) set { return s >> n << n }

func (s set) first() int { return bits.TrailingZeros64(uint64(s)) }

func (s set) last() int { return bits.Len64(uint64(s)) - 1 }

// all yields the members in ascending order.
func (s set) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0 && yield(rest.first()); {
			rest &= rest - 1
		}
	}
}

func (s set) members() []int { return slices.Collect(s.all()) }
