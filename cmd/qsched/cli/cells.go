package cli

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"qsched/service/schedule"
	"qsched/service/scheduling"
)

var statusColors = map[string]color{
	string(schedule.Active): green, string(schedule.Paused): yellow, string(schedule.Disabled): red,
	string(schedule.Queued): cyan, string(schedule.Running): cyan, string(schedule.Retrying): yellow, string(schedule.StepWaiting): cyan,
	string(schedule.Success): green, string(schedule.Failed): red, string(schedule.TimedOut): red, string(schedule.Unknown): red,
}

func status[Status ~string](s Status) cell {
	return cell{text: string(s), color: statusColors[string(s)]}
}

func id(value fmt.Stringer) cell { return cell{text: value.String(), whole: true} }

func number[Number int | int64](n Number) cell {
	return cell{text: humanize.Comma(int64(n)), alignRight: true, whole: true}
}

// moment is in this machine's time zone, and blank if there is none.
func moment(t scheduling.Time) cell {
	if time.Time(t).IsZero() {
		return cell{}
	}
	return cell{text: time.Time(t).Local().Format(time.DateTime + " MST"), whole: true}
}

// took is blank until both times are known.
func took(start, end scheduling.Time) cell {
	if time.Time(start).IsZero() || time.Time(end).IsZero() {
		return cell{}
	}
	elapsed, unit := time.Time(end).Sub(time.Time(start)), time.Second
	switch {
	case elapsed < time.Millisecond:
		unit = time.Microsecond
	case elapsed < time.Second:
		unit = time.Millisecond
	case elapsed < time.Minute:
		unit = time.Second / 10
	}
	return cell{text: elapsed.Round(unit).String(), alignRight: true}
}

// count spells "1 row" and "2,000 rows".
func count[Number int | int64](n Number, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
