package mcp

import (
	"cmp"
	"encoding/json"
	"strconv"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

// defaultItems is fewer than the REST API's, as a model has to read them all.
const defaultItems = 25

// paging is part of every list's arguments.
type paging struct {
	Limit  int    `json:"limit,omitempty" jsonschema:"The most items to return: 25 by default, and at most 1000. A page also ends at 64 KiB."`
	Cursor string `json:"cursor,omitempty" jsonschema:"The nextCursor of the page before."`
}

// briefPage keeps of each item only what a list needs, and of the items those that fit a reply, but at least one.
// A page that is too long is read again with a lower limit, as only its list can make the cursor.
func briefPage[Whole, Brief any](p paging, brief func(Whole) Brief, read func(scheduling.Paging) (scheduling.Page[Whole], error)) (scheduling.Page[Brief], error) {
	whole, err := read(scheduling.Paging{Limit: strconv.Itoa(cmp.Or(p.Limit, defaultItems)), Cursor: p.Cursor})
	page, room := scheduling.Page[Brief]{Items: make([]Brief, len(whole.Items)), NextCursor: whole.NextCursor}, allowance(maxDataBytes)
	for i, item := range whole.Items {
		page.Items[i] = brief(item)
		if _, leftOut := room.fit(schedule.JSON(page.Items[i])); leftOut && len(whole.Items) > 1 {
			return briefPage(paging{Limit: max(i, 1), Cursor: p.Cursor}, brief, read)
		}
	}
	return page, err
}

// allowance is the bytes that a reply has left.
type allowance int

func (a *allowance) fit(value json.RawMessage) (_ json.RawMessage, leftOut bool) {
	if len(value) > int(*a) {
		return nil, true
	}
	*a -= allowance(len(value))
	return value, false
}
