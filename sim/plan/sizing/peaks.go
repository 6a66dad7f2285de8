package sizing

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/report/chart"
)

// mostColumns is how many a panel has room for.
const mostColumns = 300

// Peaks follows the busiest of a limit's keys over time, for a plot. It counts
// events, or tokens, in intervals of a fixed length. It is a Reader.
type Peaks struct {
	limit      limiter.Limit
	start, end time.Duration
	interval   time.Duration
	perColumn  int64
	keys       []keyCount
	all, quiet []int64 // by column: the most that one key has in one interval
}

type keyCount struct{ interval, all, quiet int64 }

// NewPeaks returns the reader for a limit, of which only the keys and the unit matter.
func NewPeaks(t *sim.Traffic, limit limiter.Limit, interval time.Duration) *Peaks {
	intervals := int64(max(0, t.End-t.Start-1)/interval) + 1
	p := &Peaks{
		limit: limit, start: t.Start, end: t.End, interval: interval,
		perColumn: (intervals + mostColumns - 1) / mostColumns, keys: make([]keyCount, len(limit.Keys.Names)),
	}
	columns := (intervals + p.perColumn - 1) / p.perColumn
	p.all, p.quiet = make([]int64, columns), make([]int64, columns)
	return p
}

// Read implements Reader.
func (p *Peaks) Read(events []limiter.Event) {
	events = Since(events, p.start)
	for len(events) > 0 {
		interval := int64((events[0].At - p.start) / p.interval)
		later := Since(events, p.start+time.Duration(interval+1)*p.interval)
		p.count(events[:len(events)-len(later)], interval)
		events = later
	}
}

func (p *Peaks) count(events []limiter.Event, interval int64) {
	column := min(int(interval/p.perColumn), len(p.all)-1)
	for i := range events {
		e := &events[i]
		key := p.limit.Keys.Of[e.Sender]
		if key < 0 || !e.Reaches() {
			continue
		}
		count, amount := &p.keys[key], int64(1)
		if count.interval != interval {
			*count = keyCount{interval: interval}
		}
		if p.limit.Tokens {
			amount = int64(max(0, e.Tokens))
		}
		count.all += amount
		if !e.Noisy {
			count.quiet += amount
		}
		p.all[column] = max(p.all[column], count.all)
		p.quiet[column] = max(p.quiet[column], count.quiet)
	}
}

// Again implements Reader.
func (*Peaks) Again() bool { return false }

// A Level is a limit, drawn as a line across the traffic.
type Level struct {
	Name, Note string
	Value      float64
}

// Panel draws the traffic against some levels, the plan's first. The counts of an interval are divided by per.
func (p *Peaks) Panel(heading, unit string, per float64, levels ...Level) *chart.Panel {
	width := (time.Duration(p.perColumn) * p.interval).Seconds()
	from := p.start.Seconds()
	to := from + width*float64(len(p.all))
	panel := &chart.Panel{
		Heading: heading, Detail: unit,
		X: chart.Scale{Label: "Time since the start", Unit: chart.Seconds, Min: from, Max: to},
	}
	area := func(counts []int64) chart.Series {
		values := make([]float64, len(counts))
		for i, n := range counts {
			values[i] = float64(n) / per
		}
		return chart.Steps(from, width, values)
	}
	quiet, name := area(p.quiet), "traffic"
	if flood := area(p.all); flood.Highest() > quiet.Highest() {
		flood.Fill, name = chart.Orange, "other tenants"
		panel.AddAt(flood, "with the flood", flood.Highest())
	}
	quiet.Fill = chart.Blue
	panel.AddAt(quiet, name, quiet.Highest()/2)
	for i, level := range levels {
		line := chart.Steps(from, to-from, []float64{level.Value})
		line.Stroke = chart.LimitStroke
		if i > 0 {
			line.Stroke = chart.RestartStroke
		}
		// A level far above the plan would flatten all the rest.
		if _, high := panel.Reach(); i == 0 || level.Value < 4*high {
			panel.Add(line, level.Name, level.Note)
		}
	}
	chart.ShareY([]*chart.Panel{panel})
	return panel
}
