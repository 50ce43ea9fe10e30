package scheduling

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"qsched/service/schedule"
)

// Edit is a change to something that exists.
type Edit struct {
	Body []byte
	// Patch is set if the body is a merge patch, and not the whole thing.
	Patch bool
	Precondition
}

// Precondition lists the revisions, or else the tags, that a caller means to change. Nil allows any.
type Precondition struct{ IfRevision []int }

func (p Precondition) allows(revision int) bool {
	return p.IfRevision == nil || slices.Contains(p.IfRevision, revision)
}

func (p Precondition) check(revision int) error {
	if !p.allows(revision) {
		return schedule.Errorf(schedule.Stale, "it has changed since you read it, and is now at revision %d; read it again", revision)
	}
	return nil
}

func (p Precondition) checkTag(tag int) error {
	if !p.allows(tag) {
		return schedule.Errorf(schedule.Stale, "it has changed since you read it; read it again")
	}
	return nil
}

// tagOf stands in for the revision of a thing that keeps none. It is positive, and small enough for JavaScript to hold exactly.
func tagOf[T any](state T) int {
	digest := sha256.Sum256(encode(state))
	return int(binary.BigEndian.Uint64(digest[:])>>12) + 1
}
