package console

import (
	"math"
	"slices"

	"qsched/service/scheduling"
)

// chart is a column chart, measured in percent so that it fits any width without stretching its text.
type chart struct {
	Label  string
	Bars   []bar
	Levels []level
}

// bar is named by a time or, without one, by text. Only a Marked one is named on the axis.
type bar struct {
	value           float64
	At              scheduling.Time
	Name, Tip, Link string
	Failed, Marked  bool

	X, Y, Width, Height, Middle float64
}

// Mark is as much of the name as fits on the axis.
func (b bar) Mark() string { return shorten(b.Name, 12) }

// level is a grid line.
type level struct {
	Y     float64
	Label string
}

// newChart leaves room for at least the given number of bars. A step is never finer than least.
func newChart(label string, bars []bar, room int, least float64, spell func(float64) string) chart {
	var low, high float64
	for _, b := range bars {
		low, high = min(low, b.value), max(high, b.value)
	}
	step := max(least, roundStep(high/3-low/3))
	first, last := math.Floor(low/step), math.Ceil(high/step)
	if first == last {
		last++
	}
	y := func(steps float64) float64 { return hundredths(100 * (last - steps) / (last - first)) }

	c := chart{Label: label, Bars: bars}
	for steps := first; steps <= last; steps++ {
		c.Levels = append(c.Levels, level{y(steps), spell(steps * step)})
	}
	pitch := 100 / float64(max(room, len(bars)))
	for i := range bars {
		b := &bars[i]
		b.Middle, b.Width = hundredths(pitch*(float64(i)+0.5)), hundredths(min(pitch*0.7, 7))
		b.X = hundredths(b.Middle - b.Width/2)
		if b.Y, b.Height = y(max(b.value, 0)/step), hundredths(math.Abs(y(b.value/step)-y(0))); b.value > 0 && b.Height < 1 {
			b.Y, b.Height = y(0)-1, 1 // a little is not nothing
		}
	}
	return c
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that covers a distance.
func roundStep(distance float64) float64 {
	if distance < 1e-300 {
		return 1
	}
	unit, factors := math.Pow(10, math.Floor(math.Log10(distance))), []float64{1, 2, 5, 10}
	at, _ := slices.BinarySearch(factors, distance/unit)
	return unit * factors[min(at, len(factors)-1)]
}

func hundredths(x float64) float64 { return math.Round(x*100) / 100 }

// markEvenly names at most the given number of bars on the axis.
func markEvenly(bars []bar, most int) []bar {
	every := (len(bars) + most - 1) / most
	for i := range bars {
		bars[i].Marked = i%every == every/2
	}
	return bars
}
