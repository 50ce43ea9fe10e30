package scheduling

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"math"
	"slices"

	"qsched/service/schedule"
)

// recentVersions is how far back an import looks for an older version that has another number here.
const recentVersions = 100

type versionsByNumber map[int]*schedule.Workflow

// fileVersions are the versions of one workflow that a file has besides its newest.
type fileVersions struct {
	// needed holds, in an export, those that schedules run by number or label and, in an import, the older ones that it adds.
	needed versionsByNumber
	// pinned is set, in an export, if a schedule names a version by number.
	pinned bool
	// numbered holds what each of an import's numbers stands for here.
	numbered versionsByNumber
}

func (f *fileVersions) inOrder() []*schedule.Workflow {
	return slices.SortedFunc(maps.Values(f.needed), func(a, b *schedule.Workflow) int { return a.Version - b.Version })
}

// labelled returns the last of the needed versions that has a label, if any.
func (f *fileVersions) labelled(label string) (found *schedule.Workflow) {
	for _, version := range f.needed {
		if label != "" && version.Label == label && (found == nil || version.Version > found.Version) {
			found = version
		}
	}
	return found
}

// versionPlanner matches a file's versions of one workflow to the stored ones by what they say, as numbers differ between instances.
type versionPlanner struct {
	*planner
	*fileVersions
	// stored is the newest version, or a blank. last is the highest number so far.
	stored schedule.Workflow
	last   int
	// alike finds the recent versions by what they say, secrets aside.
	alike map[[sha256.Size]byte][]*schedule.Workflow
}

// planVersions returns the version that is to be the newest. If an older one has to be added, that comes again after it.
func (v *versionPlanner) planVersions(item []byte) (*schedule.Workflow, error) {
	items, err := readVersionItems(item)
	if err != nil {
		return nil, err
	}
	v.last = v.stored.Version
	older, top := items[:len(items)-1], items[len(items)-1]
	newest, err := v.revise(&v.stored, top)
	if err != nil {
		return nil, err
	}
	v.stored.Name = newest.Name
	for i, item := range older {
		holdsLabel := item.label != "" && !slices.ContainsFunc(items[i+1:], func(later versionItem) bool { return later.label == item.label })
		if v.numbered[item.number], err = v.planOlder(item, holdsLabel, len(older)); err != nil {
			return nil, blameWithin(olderPath(i), err)
		}
	}
	if v.stored.Version > 0 && len(v.needed) == 0 && sameWorkflow(&v.stored, newest) {
		newest = &v.stored
	} else {
		v.number(newest, top.number)
	}
	v.numbered[top.number] = newest
	return newest, nil
}

// planOlder returns the stored version that says the same, or else adds one. One that a label means must be the last to have it.
func (v *versionPlanner) planOlder(item versionItem, holdsLabel bool, count int) (*schedule.Workflow, error) {
	sameNumber, err := v.find(schedule.WorkflowChoice{Version: item.number})
	if err != nil {
		return nil, err
	}
	// Redacted secrets come from the version of the same number if it has them, and otherwise from the newest.
	revised, err := v.revise(cmp.Or(sameNumber, &v.stored), item)
	if schedule.CodeOf(err) == schedule.Invalid && sameNumber != nil {
		revised, err = v.revise(&v.stored, item)
	}
	if err != nil {
		return nil, err
	}
	candidates, err := v.candidates(revised, sameNumber, holdsLabel, count)
	if err != nil {
		return nil, err
	}
	for _, candidate := range candidates {
		if candidate == nil {
			continue
		}
		// A secret keeps its sealed text only in a revision of the version that has it.
		switch again, err := v.revise(candidate, item); {
		case err == nil && sameWorkflow(candidate, again):
			return candidate, nil
		case err != nil && schedule.CodeOf(err) != schedule.Invalid:
			return nil, err
		}
	}
	v.number(revised, item.number)
	v.needed[revised.Version] = revised
	return revised, nil
}

// candidates lists the stored versions that may say the same as one. Some may be nil.
func (v *versionPlanner) candidates(revised, sameNumber *schedule.Workflow, holdsLabel bool, count int) ([]*schedule.Workflow, error) {
	if holdsLabel && v.labelled(revised.Label) != nil {
		return nil, nil
	} else if holdsLabel {
		holder, err := v.find(schedule.WorkflowChoice{Label: revised.Label})
		return []*schedule.Workflow{holder}, err
	}
	if v.alike == nil {
		v.alike = map[[sha256.Size]byte][]*schedule.Workflow{}
		recent, err := v.tx.WorkflowVersions(v.ctx, v.tenant.ID, v.stored.ID, math.MaxInt32, recentVersions+count)
		for _, version := range recent {
			v.alike[gistOf(version)] = append(v.alike[gistOf(version)], version)
		}
		if err != nil {
			return nil, err
		}
	}
	return append([]*schedule.Workflow{sameNumber}, v.alike[gistOf(revised)]...), nil
}

func gistOf(w *schedule.Workflow) [sha256.Size]byte {
	file, _ := portableVersion(w) // one that cannot be read is like no other
	return sha256.Sum256(encode(file))
}

// find returns nil if there is no such version.
func (v *versionPlanner) find(choice schedule.WorkflowChoice) (*schedule.Workflow, error) {
	found, err := v.service.Store.Workflow(v.ctx, v.tenant.ID, v.stored.Name, choice)
	if schedule.CodeOf(err) == schedule.NotFound {
		return nil, nil
	}
	return found, err
}

func (v *versionPlanner) revise(base *schedule.Workflow, item versionItem) (*schedule.Workflow, error) {
	return v.service.reviseWorkflow(v.change, *base, Edit{Body: item.body})
}

// number gives a version that is added the file's number, unless this instance has passed that.
func (v *versionPlanner) number(added *schedule.Workflow, inFile int) {
	v.last = max(v.last+1, inFile)
	added.Version = v.last
}
