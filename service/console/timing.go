package console

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"qsched/service/input"
	"qsched/service/input/pasted"
	"qsched/service/recurrence"
	"qsched/service/schedule"
	"qsched/service/scheduling"
	"qsched/service/slice"
)

// An interval is typed as a number and a unit: some seconds, or else this.
const millisecondUnit = "ms"

func (v values) addTiming(timing scheduling.TimingDraft) {
	v.set("startTime", wallTime(timing.StartTime, timing.Timezone))
	v.set("endTime", wallTime(timing.EndTime, timing.Timezone))
	if timing.IntervalMs != nil {
		v.set("interval", text(timing.IntervalMs))
		v.set("unit", millisecondUnit)
	}
	for _, unit := range []int64{1, 60, 3600, 86400} {
		if timing.IntervalSeconds != nil && *timing.IntervalSeconds%unit == 0 {
			v.set("interval", text(*timing.IntervalSeconds/unit))
			v.set("unit", text(unit))
		}
	}
}

// wallTime spells an instant just as a browser's date and time control sends it back.
func wallTime(instant, zoneName string) string {
	t, err := time.Parse(time.RFC3339Nano, instant)
	zone, zoneErr := recurrence.LoadZone(zoneName)
	if err != nil || zoneErr != nil {
		return ""
	}
	return strings.TrimSuffix(t.In(zone).Format("2006-01-02T15:04:05"), ":00")
}

func (v values) timing() object {
	body, typed := v.object(timingFields...), pasted.Value(v.get("interval"))
	count, err := strconv.ParseFloat(typed, 64)
	switch unit, _ := strconv.ParseFloat(v.get("unit"), 64); {
	case typed == "":
	case v.get("unit") == millisecondUnit:
		body["intervalMs"] = schedule.JSON(typed)
	case err != nil:
		body["intervalSeconds"] = schedule.JSON(typed) // for the use case to refuse
	default:
		body["intervalSeconds"] = schedule.JSON(strconv.FormatFloat(count*unit, 'f', 6, 64))
	}
	return body
}

type timingPreview struct {
	Words string
	Slots []previewSlot
}

// previewSlot is a slot on the schedule's own clock.
type previewSlot struct {
	At         scheduling.Time
	Day, Clock string
	// ClockChange says how the clocks moved since the slot before, if they did.
	ClockChange string
}

func previewTiming(r *request) (reply, error) {
	body := r.form.timing().json()
	preview, err := r.Preview(r.ctx, r.caller, body)
	var timing scheduling.TimingDraft
	var bad schedule.FieldErrors // the preview has refused whatever is wrong
	err = cmp.Or(err, input.Decode[input.Nothing](body, &timing, &bad))
	slots := previewSlots(preview.Times, input.Zone(&bad, "timezone", timing.Timezone), time.Now())
	return fragment("timing", timingPreview{r.InWords(r.ctx, timing), slots}, err)
}

func previewSlots(times []scheduling.Time, zone *time.Location, now time.Time) []previewSlot {
	clock := "15:04"
	for _, at := range times {
		if time.Time(at).Second() != 0 {
			clock = "15:04:05"
		}
	}
	_, offset := now.In(zone).Zone()
	return slice.Map(times, func(at scheduling.Time) previewSlot {
		local := time.Time(at).In(zone)
		slot := previewSlot{At: at, Day: local.Format("Mon 2 Jan 2006"), Clock: local.Format(clock)}
		name, newOffset := local.Zone()
		if moved := newOffset - offset; moved > 0 {
			slot.ClockChange = fmt.Sprintf("Clocks go forward %s, to %s", seconds(moved), name)
		} else if moved < 0 {
			slot.ClockChange = fmt.Sprintf("Clocks go back %s, to %s", seconds(-moved), name)
		}
		offset = newOffset
		return slot
	})
}
