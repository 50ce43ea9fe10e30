package console

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"qsched/service/manifest"
	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/slice"
)

// revision is a version, and how its YAML differs from that of the one before.
type revision struct {
	scheduling.Authorship
	Hunks [][]diffLine
}

type revisionList struct {
	// Noun is what its owner calls a revision.
	Noun       string
	Items      []revision
	NextCursor *string
}

const revisionsPerPage = 10

// listRevisions pages through versions, newest first. The oldest on a page is compared with the first of the next.
func listRevisions[View, Content any](r *request, list func(scheduling.Paging) (scheduling.Page[View], error),
	parts func(View) (scheduling.Authorship, Content),
) (revisionList, error) {
	found, err := list(scheduling.Paging{Limit: strconv.Itoa(revisionsPerPage), Cursor: r.param("cursor")})
	versions := found.Items
	if err == nil && found.NextCursor != nil {
		var next scheduling.Page[View]
		next, err = list(scheduling.Paging{Limit: "1", Cursor: *found.NextCursor})
		versions = append(versions, next.Items...)
	}
	revisions, older := make([]revision, len(versions)), ""
	for i := len(versions) - 1; i >= 0 && err == nil; i-- {
		authorship, content := parts(versions[i])
		yaml, yamlErr := manifest.ToYAML(schedule.JSON(content))
		diff, diffErr := udiff.ToUnifiedDiff("", "", older, udiff.Lines(older, string(yaml)), 2)
		revisions[i], older, err = revision{authorship, slice.Map(diff.Hunks, diffLines)}, string(yaml), cmp.Or(yamlErr, diffErr)
	}
	return revisionList{"Revision", revisions[:len(found.Items)], found.NextCursor}, err
}

// diffLine is a line of a hunk, ready to draw.
type diffLine struct{ Change, Text string }

func diffLines(hunk *udiff.Hunk) []diffLine {
	changes := map[udiff.OpKind]string{udiff.Insert: "added", udiff.Delete: "removed"}
	return slice.Map(hunk.Lines, func(line udiff.Line) diffLine {
		return diffLine{changes[line.Kind], strings.TrimSuffix(line.Content, "\n")}
	})
}

type revisionsPage struct {
	scheduleHeading
	Revisions revisionList
}

func showRevisions(r *request) (reply, error) {
	heading, err := r.heading(r.id)
	if err != nil {
		return nil, err
	}
	revisions, err := listRevisions(r,
		func(paging scheduling.Paging) (scheduling.Page[scheduling.RevisionView], error) {
			return r.Revisions(r.ctx, r.caller, r.id, paging)
		},
		func(v scheduling.RevisionView) (scheduling.Authorship, scheduling.Draft) {
			return v.Authorship, v.Schedule
		})
	return page{template: "schedule-revisions", Title: "Revisions of " + heading.Schedule.Name, Data: revisionsPage{heading, revisions}}, err
}
