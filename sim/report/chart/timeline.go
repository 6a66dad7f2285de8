package chart

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/plot/plotter"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A timeline has at most this many columns, so that each is wide enough to see.
const mostColumns = 600

// A timeline is a result as it is drawn: in columns of one or more of its bins.
type timeline struct {
	*sim.Result
	noun        string
	binsEach    int
	columnWidth time.Duration
	x           axis
}

func newTimeline(r *sim.Result) timeline {
	bins := len(r.Timeline.Events.Peak)
	t := timeline{Result: r, noun: Noun(r), binsEach: (bins + mostColumns - 1) / mostColumns}
	t.columnWidth = time.Duration(r.Timeline.Bin) * time.Duration(t.binsEach)
	columns := (bins + t.binsEach - 1) / t.binsEach
	t.x = axis{unit: seconds, min: inSeconds(r.Timeline.Start)}
	t.x.max = t.x.min + float64(columns)*t.columnWidth.Seconds()
	return t
}

func inSeconds(s sim.Seconds) float64 { return time.Duration(s).Seconds() }

// perSecond starts a panel of rates.
func (t timeline) perSecond(heading, noun string) *panel {
	p := &panel{heading: heading, detail: noun + "s per second", x: t.x}
	if t.columnWidth > time.Second {
		p.detail += ", peak of each " + limiter.Clock(t.columnWidth)
	}
	return p
}

func (t timeline) blank(heading, why string) *panel {
	return &panel{heading: heading, blank: why, x: t.x}
}

// peaks returns the count of the busiest second in each column.
func (t timeline) peaks(s sim.Series) (columns []int64) {
	for bins := range slices.Chunk(s.Peak, t.binsEach) {
		columns = append(columns, slices.Max(bins))
	}
	return columns
}

// steps makes a series that holds each value for the width of its column.
func (t timeline) steps(columns []int64) series {
	s := series{stepped: true}
	for i, value := range columns {
		if i == 0 || value != columns[i-1] {
			s.points = append(s.points, plotter.XY{X: t.x.min + float64(i)*t.columnWidth.Seconds(), Y: float64(value)})
		}
	}
	s.points = append(s.points, plotter.XY{X: t.x.max, Y: s.end()})
	return s
}

// level makes the dashed line of a limit.
func (t timeline) level(y float64) series {
	return series{points: plotter.XYs{{X: t.x.min, Y: y}, {X: t.x.max, Y: y}}, stroke: limitStroke}
}

// markFaults draws the lapses and restarts in every panel, and names them in the first that has them.
func (t timeline) markFaults(panels []*panel) {
	if t.Profile() {
		return
	}
	var restarts []float64
	var note string
	for _, restart := range t.Faults.Restarts {
		if at := restart.At.Seconds(); at >= t.x.min && at <= t.x.max && restart.Replica < t.Replicas {
			restarts, note = append(restarts, at), "at "+limiter.Clock(restart.At)
			if t.Replicas > 1 {
				note = fmt.Sprintf("replica %d %s", restart.Replica, note)
			}
		}
	}
	if len(restarts) > 1 {
		note = limiter.Count(int64(len(restarts)), "time")
	}
	named := false
	for i, p := range panels {
		if p.restarts = restarts; i == 0 && len(restarts) > 0 {
			p.labels = append(p.labels, label{name: "restart", note: note, y: math.Inf(1), stroke: restartStroke})
		}
		lapses, blurred := t.lapses(p.limit)
		if len(lapses.stretches) == 0 {
			continue
		}
		if named {
			p.bands = slices.Insert(p.bands, 0, lapses)
			continue
		}
		name := "unenforced"
		if named = true; blurred {
			name = "on and off"
		}
		p.shade(lapses, name, t.lapseNote(p.limit, blurred))
	}
}

func (t timeline) lapseNote(limit *sim.LimitResult, blurred bool) string {
	const precision = 1_000_000
	cycle := t.DutyCycle
	if limit != nil {
		cycle = limit.DutyCycle
	}
	share := limiter.Share(int64(math.Ceil(cycle*precision)), precision)
	if blurred {
		return "unenforced for " + share
	}
	return share + " of the time"
}

// A lapse that recurs more often than this in one timeline is shaded as one stretch.
const mostLapses = 150

// lapses returns when a limit, or with nil any limit, was unenforced, and whether some recurred too fast to tell apart.
func (t timeline) lapses(limit *sim.LimitResult) (b band, blurred bool) {
	b.color = lapseShade
	start, end := time.Duration(t.Timeline.Start), time.Duration(t.Timeline.End)
	for _, lapse := range t.Faults.Lapses {
		if limit != nil && !lapse.Covers(limit.Name) {
			continue
		}
		from, to := max(start, lapse.Start), min(end, lapse.Stop)
		if lapse.Every > 0 && (to-from)/lapse.Every > mostLapses {
			b.stretches, blurred = append(b.stretches, stretch{from.Seconds(), to.Seconds()}), true
			continue
		}
		for at := from; at < to; {
			lapsed, until := lapse.State(at)
			if lapsed {
				b.stretches = append(b.stretches, stretch{at.Seconds(), min(until, to).Seconds()})
			}
			at = until
		}
	}
	return b, blurred
}
