package scheduling

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/workflow"
)

// maxFileVersion leaves room for the edits that follow, as an import keeps a file's numbers where it can.
const maxFileVersion = 1_000_000_000

// versionItem is a workflow's item, or one of its older versions, with what only files have taken out of its body.
type versionItem struct {
	// number is 0 if it has none.
	number int
	label  string
	body   []byte
}

func olderPath(i int) string { return fmt.Sprintf("olderVersions[%d]", i) }

func blameWithin(path string, err error) error {
	refusal, ok := errors.AsType[*schedule.Error](err)
	if !ok || len(refusal.Fields) == 0 {
		return err
	}
	var bad schedule.FieldErrors
	for _, blame := range refusal.Fields {
		bad.Addf(path+"."+blame.Field, "%s", blame.Message)
	}
	return bad.As(refusal.Code)
}

// readVersionItems returns an item's older versions, and then the item itself.
func readVersionItems(item []byte) (items []versionItem, err error) {
	var bad schedule.FieldErrors
	top, older := readVersionItem(item, "", &bad)
	if older.Type != gjson.Null && !older.IsArray() {
		bad.Addf("olderVersions", "it must be a list")
		older = gjson.Result{}
	}
	before := 0
	follow := func(next versionItem, prefix string) {
		if next.number <= before {
			bad.Addf(prefix+"version", "each version needs a number, higher than the one before it; the newest has the highest")
		}
		items, before = append(items, next), next.number
	}
	for i, raw := range older.Array() {
		next, nested := readVersionItem([]byte(raw.Raw), olderPath(i)+".", &bad)
		if nested.Exists() {
			bad.Addf(olderPath(i)+".olderVersions", "only the newest version has it")
		}
		if follow(next, olderPath(i)+"."); len(bad) >= input.MaxComplaints {
			break
		}
	}
	if len(items) == 0 {
		return []versionItem{top}, bad.As(schedule.Invalid)
	}
	follow(top, "")
	return items, bad.As(schedule.Invalid)
}

func readVersionItem(raw []byte, prefix string, bad *schedule.FieldErrors) (item versionItem, older gjson.Result) {
	var kept [][]byte
	for name, value := range input.Members(input.Recase[WorkflowDraft](raw)) {
		switch {
		case input.SameWord(name, "olderVersions"):
			older = gjson.ParseBytes(value)
			continue
		case input.SameWord(name, "version"):
			if json.Unmarshal(value, &item.number) != nil || item.number < 0 || item.number > maxFileVersion {
				bad.Addf(prefix+"version", "it must be a whole number from 1 to %d; for a name of your own, use label", maxFileVersion)
			}
			continue
		case name == "label":
			item.label = strings.TrimSpace(gjson.ParseBytes(value).String())
		case name == "steps":
			value = input.Recase[[]workflow.Step](value)
		}
		kept = append(kept, fmt.Appendf(nil, "%s:%s", encode(name), value))
	}
	item.body = fmt.Appendf(nil, "{%s}", bytes.Join(kept, []byte(",")))
	return item, older
}
