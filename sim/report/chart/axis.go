package chart

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"github.com/ratelab/ratelab/internal/words"
)

// A Unit says where an axis has its ticks and how they read.
type Unit int

// The units.
const (
	Numbers Unit = iota
	Counts       // whole numbers
	Shares       // 0 to 1, read as percentages
	Seconds
)

// An Scale is the scale along one side of a panel.
type Scale struct {
	Label    string
	Unit     Unit
	Log      bool
	Min, Max float64
}

func (a Scale) apply(to *plot.Axis) {
	to.Min, to.Max = a.Min, a.Max
	if a.Log {
		to.Scale = plot.LogScale{}
	}
}

// ticks returns the finest round ticks that leave each the room it needs on an axis of this length.
func (a Scale) ticks(length vg.Length, needs func(label string) vg.Length) []plot.Tick {
	scale := plot.Axis{Scale: plot.LinearScale{}}
	a.apply(&scale)
	var ticks []plot.Tick
	for _, values := range a.tickChoices() {
		ticks = nil
		roomy := true
		for i, value := range values {
			ticks = append(ticks, plot.Tick{Value: value, Label: a.spell(value, values[len(values)-1])})
			if i > 0 {
				gap := vg.Length(scale.Norm(value)-scale.Norm(values[i-1])) * length
				roomy = roomy && gap >= max(needs(ticks[i].Label), needs(ticks[i-1].Label))
			}
		}
		if roomy {
			break
		}
	}
	return ticks
}

// The most ticks worth trying on one axis.
const mostTicks = 14

// tickChoices lists sets of round values, finest first.
func (a Scale) tickChoices() (choices [][]float64) {
	if a.Log && a.Max/a.Min >= 10 {
		choices = append(choices, a.powers(1, 1, 2, 5), a.powers(1, 1, 3))
		for stride := 1.0; stride <= 64; stride *= 2 {
			choices = append(choices, a.powers(stride, 1))
		}
		return choices
	}
	for _, step := range a.steps() {
		if (a.Max-a.Min)/step > mostTicks {
			continue
		}
		var values []float64
		first := math.Ceil(a.Min/step - 1e-9)
		for i := 0.0; i <= mostTicks && (first+i)*step <= a.Max+step*1e-9; i++ {
			values = append(values, (first+i)*step)
		}
		choices = append(choices, values)
	}
	return choices
}

func (a Scale) powers(stride float64, multiples ...float64) (values []float64) {
	for exponent := math.Floor(math.Log10(a.Min)/stride) * stride; math.Pow(10, exponent) <= a.Max; exponent += stride {
		for _, multiple := range multiples {
			if value := multiple * math.Pow(10, exponent); value >= a.Min && value <= a.Max {
				values = append(values, value)
			}
		}
	}
	return values
}

func (a Scale) steps() (steps []float64) {
	const minute, hour, day = 60, 3600, 24 * 3600
	if a.Unit == Seconds {
		return []float64{
			1, 2, 5, 10, 15, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
			hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 5 * day, 7 * day, 14 * day, 30 * day,
			100 * day, 365 * day, 1000 * day,
		}
	}
	least := math.Pow(10, math.Floor(math.Log10((a.Max-a.Min)/mostTicks)))
	for _, multiple := range []float64{1, 2, 5, 10, 20, 50, 100, 200, 500} {
		steps = append(steps, least*multiple)
	}
	return slices.DeleteFunc(steps, func(step float64) bool { return a.Unit == Counts && step < 0.99 })
}

// spell writes the ticks of a linear axis in one manner, which its highest decides.
func (a Scale) spell(value, highest float64) string {
	const places = 9
	if a.Log {
		highest = value
	}
	switch {
	case a.Unit == Seconds:
		return words.Clock(time.Duration(value) * time.Second)
	case value == 0 && a.Unit != Shares:
		return "0"
	case a.Unit == Shares:
		return words.Decimal(math.Abs(100*value), places) + "%"
	case highest >= 2e9:
		return words.Decimal(value/1e9, places) + "G"
	case highest >= 1e6:
		return words.Decimal(value/1e6, places) + "M"
	case highest >= 1e4 || a.Log && value >= 1e3:
		return words.Decimal(value/1e3, places) + "k"
	}
	return words.Decimal(value, places)
}
