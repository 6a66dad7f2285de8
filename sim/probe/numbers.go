package probe

import (
	"math"
	"strconv"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/report"
)

// Bounds are the ends of a range in JSON. An open end is null.
type Bounds [2]*float64

// BoundsOf returns the ends of a range.
func BoundsOf(r fit.Range) Bounds {
	var bounds Bounds
	if r.Min > 0 {
		bounds[0] = &r.Min
	}
	if !r.Open() {
		bounds[1] = &r.Max
	}
	return bounds
}

// Cells returns the two ends for a CSV row. An open end is empty.
func (b Bounds) Cells() []report.Cell {
	cells := make([]report.Cell, len(b))
	for i, end := range b {
		if end != nil {
			cells[i] = Cell(*end)
		}
	}
	return cells
}

// Cell makes a table's cell of a number that has already been rounded.
func Cell(value float64) report.Cell { return report.Number(value, Number(value)) }

// Number writes a number that has already been rounded.
func Number(value float64) string { return words.Decimal(value, 8) }

// Round keeps three digits of each number. The ends move outwards, so the range still holds the truth.
func Round(r fit.Range) fit.Range {
	return fit.Range{Min: round(r.Min, math.Floor), Max: round(r.Max, math.Ceil), Best: round(r.Best, math.Round)}
}

func round(value float64, toWhole func(float64) float64) float64 {
	if value == 0 || math.IsInf(value, 0) {
		return value
	}
	exponent := int(math.Floor(math.Log10(value))) - 2
	digits := toWhole(value / math.Pow10(exponent))
	// Multiplying back would leave a tail, as in 0.30000000000000004.
	rounded, _ := strconv.ParseFloat(strconv.Itoa(int(digits))+"e"+strconv.Itoa(exponent), 64)
	return rounded
}

// Describe writes a range for people.
func Describe(r fit.Range) string {
	switch {
	case r.Exact():
		return "exactly " + Number(r.Min)
	case r.Open() && r.Min == 0:
		return "unknown"
	case r.Open():
		return "at least " + Number(r.Min)
	case r.Min == 0:
		return "at most " + Number(r.Max)
	}
	return Number(r.Min) + " to " + Number(r.Max)
}

// Effort says what a probe cost.
func Effort(requests int, elapsed time.Duration) string {
	return "It sent " + words.Count(int64(requests), "request") + " in " +
		words.Clock(elapsed.Round(10*time.Millisecond)) + "."
}
