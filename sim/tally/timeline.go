package tally

import (
	"slices"
	"time"

	"github.com/ratelab/ratelab/sim"
)

// MaxBins is the most bins that a Timeline has.
const MaxBins = 2000

// A Timeline counts events in bins of whole seconds from Start. The last bin may be cut short by End.
type Timeline struct {
	Origin time.Time   `json:"origin,omitzero"` // the wall clock at time 0
	Start  sim.Seconds `json:"start"`
	End    sim.Seconds `json:"end"`
	Bin    sim.Seconds `json:"bin"`

	Events     Series   `json:"events"`
	Admitted   Series   `json:"admitted"`
	Rejected   Series   `json:"rejected"`
	Quiet      Series   `json:"quiet"` // the events that are not noisy
	Collateral Series   `json:"collateral"`
	Limits     []Series `json:"limits"`            // rejections, in the order of Result.Limits
	Observed   Series   `json:"recorded,omitzero"` // the real server's rejections
	Tokens     Series   `json:"tokens,omitzero"`   // admitted, by arrival
}

// A Series has, for each bin, a count and the count of its busiest second.
type Series struct {
	Sum  []int64 `json:"sum"`
	Peak []int64 `json:"peak"`

	second, inSecond int64
}

// Highest returns the count of the busiest second of all.
func (s *Series) Highest() int64 { return slices.Max(s.Peak) }

// Total adds up the counts of some bins.
func Total(bins []int64) (total int64) {
	for _, n := range bins {
		total += n
	}
	return total
}

// A second is one second of a timeline.
type second struct {
	number int64
	bin    int
	end    time.Duration
}

func (s *Series) add(m second, n int64) {
	if s.second != m.number {
		s.second, s.inSecond = m.number, 0
	}
	s.inSecond += n
	s.Sum[m.bin] += n
	s.Peak[m.bin] = max(s.Peak[m.bin], s.inSecond)
}

func newTimeline(t *sim.Traffic, limits int) Timeline {
	line := Timeline{
		Origin: t.Origin, Start: sim.Seconds(t.Start), End: sim.Seconds(t.End),
		Bin: sim.Seconds(binWidth(t.End - t.Start)),
	}
	line.Events, line.Admitted, line.Rejected = line.newSeries(), line.newSeries(), line.newSeries()
	line.Quiet, line.Collateral = line.newSeries(), line.newSeries()
	line.Limits = make([]Series, limits)
	for i := range line.Limits {
		line.Limits[i] = line.newSeries()
	}
	return line
}

// binWidth returns the least round width that covers the span.
func binWidth(span time.Duration) time.Duration {
	const day = 24 * 3600
	widths := []time.Duration{
		1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 2 * 3600, 6 * 3600, 12 * 3600, day,
	}
	for _, seconds := range widths {
		if seconds*time.Second*MaxBins >= span {
			return seconds * time.Second
		}
	}
	return (span/(day*time.Second*MaxBins) + 1) * day * time.Second
}

func (t *Timeline) newSeries() Series {
	bins := max(1, (t.End-t.Start+t.Bin-1)/t.Bin)
	return Series{Sum: make([]int64, bins), Peak: make([]int64, bins)}
}

// secondOf returns the second that holds a time. An event at the very end joins the last bin.
func (t *Timeline) secondOf(at time.Duration) second {
	elapsed := at - time.Duration(t.Start)
	number := elapsed / time.Second
	return second{
		number: int64(number),
		bin:    min(int(elapsed/time.Duration(t.Bin)), len(t.Events.Sum)-1),
		end:    time.Duration(t.Start) + (number+1)*time.Second,
	}
}
