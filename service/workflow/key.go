package workflow

import (
	"strconv"
	"strings"
)

// passMark comes before the pass of each loop around a step, in its key: fetch#2#1. No name can hold it.
const passMark = "#"

// SplitKey returns the name of a recorded step, and the pass of each loop around it, from 1 and outermost first.
func SplitKey(key string) (name string, passes []int) {
	parts := strings.Split(key, passMark)
	for _, part := range parts[1:] {
		pass, _ := strconv.Atoi(part)
		passes = append(passes, pass)
	}
	return parts[0], passes
}

// place is what follows the name in the key of a step.
type place string

func (p place) key(step *Step) string { return step.Name + string(p) }

func (p place) pass(n int) place { return p + passMark + place(strconv.Itoa(n)) }
