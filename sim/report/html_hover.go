package report

import (
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/report/chart"
)

// A hoverTimeline is what the page's script shows for each column of one run's plot.
type hoverTimeline struct {
	Region chart.Region `json:"region"`
	Config string       `json:"config"`
	Edges  []string     `json:"edges"`            // where each column starts, and the last ends
	Clocks []string     `json:"clocks,omitempty"` // the wall clock at each column's start
	Rows   []hoverRow   `json:"rows"`
}

type hoverRow struct {
	Name   string  `json:"name"`
	Values []int64 `json:"values"`
	Peaks  []int64 `json:"peaks,omitempty"`  // the busiest second, where a column is wider than one
	Sparse bool    `json:"sparse,omitempty"` // shown only where it is not 0
}

func newHoverTimeline(r *sim.Result, region chart.Region) hoverTimeline {
	line := &r.Timeline
	h := hoverTimeline{Region: region, Config: limiter.Printable(r.Config)}
	width := line.Bin * sim.Seconds(region.BinsEach)
	columns := (len(line.Events.Sum) + region.BinsEach - 1) / region.BinsEach
	for column := range columns {
		start := line.Start + width*sim.Seconds(column)
		h.Edges = append(h.Edges, start.String())
		if !line.Origin.IsZero() {
			h.Clocks = append(h.Clocks, line.Origin.Add(time.Duration(start)).UTC().Format(time.DateTime+" MST"))
		}
	}
	h.Edges = append(h.Edges, min(line.Start+width*sim.Seconds(columns), max(line.End, line.Start+sim.Seconds(time.Second))).String())

	add := func(name string, s sim.Series, sparse bool) {
		if s.Sum == nil || sparse && s.Highest() == 0 {
			return
		}
		row := hoverRow{Name: limiter.Printable(name), Values: regroup(s.Sum, region.BinsEach, total), Sparse: sparse}
		if time.Duration(width) > time.Second {
			row.Peaks = regroup(s.Peak, region.BinsEach, slices.Max)
		}
		h.Rows = append(h.Rows, row)
	}
	add(chart.Noun(r)+"s", line.Events, false)
	if !r.Profile() || r.Recorded != nil {
		add("admitted", line.Admitted, false)
		add("rejected", line.Rejected, false)
	}
	for i, limit := range r.Limits {
		add("rejected by "+limit.Name, line.Limits[i], true)
	}
	if !r.Profile() {
		add("rejected on record", line.Recorded, false)
	}
	add("tokens admitted", line.Tokens, false)
	if r.Focus != nil {
		h.Rows = append(h.Rows, leastLeft(r, time.Duration(width), columns))
	}
	return h
}

func regroup(bins []int64, each int, combine func([]int64) int64) (columns []int64) {
	for group := range slices.Chunk(bins, each) {
		columns = append(columns, combine(group))
	}
	return columns
}

func total(counts []int64) (sum int64) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

// leastLeft gives, for each column, the least that the key in focus had left on any replica.
func leastLeft(r *sim.Result, width time.Duration, columns int) hoverRow {
	limit := r.Limits[r.Focus.Limit]
	row := hoverRow{Name: limiter.Printable("least left in " + chart.FocusName(r)), Values: slices.Repeat([]int64{int64(limit.Limit.Capacity)}, columns)}
	for _, levels := range r.Focus.Remaining {
		for step, level := range levels {
			column := min(int((r.Focus.Step*time.Duration(step)+r.Focus.Step/2)/width), columns-1)
			row.Values[column] = int64(math.Floor(min(level, float64(row.Values[column]))))
		}
	}
	return row
}
