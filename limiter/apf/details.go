package apf

import (
	"cmp"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/engine"
	"github.com/ratelab/ratelab/limiter/apf/match"
)

// listedFlows is how many flows of each level a report lists.
const listedFlows = 10

// A levelResult is what happened in one priority level.
type levelResult struct {
	counts
	stats       engine.Stats
	flows       []flowResult       // the worst hit first, and then the busiest
	users       map[string]*counts // only if the level rejected something
	hasVerdicts bool
}

type flowResult struct {
	counts
	name, schema, by string
	busiestUser      string
	busiestRequests  int64
}

// sumUp adds the clients' counts into their flows and levels.
func (s *stepper) sumUp() []*levelResult {
	var levels []*levelResult
	for _, stats := range s.engine.Stats() {
		levels = append(levels, &levelResult{stats: stats, users: map[string]*counts{}, hasVerdicts: s.hasVerdicts})
	}
	flows := make([]flowResult, len(s.flows))
	for i, c := range s.clients {
		own, f := &s.counts[i], &flows[c.flow]
		f.add(own)
		levels[s.flows[c.flow].level].add(own)
		if own.requests > f.busiestRequests {
			f.busiestUser, f.busiestRequests = c.user, own.requests
		}
	}
	for i, c := range s.clients {
		if l := levels[s.flows[c.flow].level]; l.rejected() > 0 {
			if l.users[c.user] == nil {
				l.users[c.user] = &counts{}
			}
			l.users[c.user].add(&s.counts[i])
		}
	}
	for i, f := range s.flows {
		if result := flows[i]; result.requests > 0 {
			result.name, result.schema, result.by = s.nameOf(f), s.config.Schemas[f.schema].Name, f.by
			levels[f.level].flows = append(levels[f.level].flows, result)
		}
	}
	for _, l := range levels {
		l.flows = topFlows(l.flows)
	}
	return levels
}

// topFlows picks those that demand the most seats and those that lose the most requests, which may be their victims.
func topFlows(flows []flowResult) []flowResult {
	byRank := func(a, b flowResult) int { return slices.Compare(b.rank(), a.rank()) }
	slices.SortStableFunc(flows, func(a, b flowResult) int { return cmp.Compare(b.demanded, a.demanded) })
	slices.SortStableFunc(flows[min(len(flows), listedFlows/2):], byRank)
	top := slices.Clone(flows[:min(len(flows), listedFlows)])
	slices.SortStableFunc(top, byRank)
	return top
}

// rank puts the worst hit first, and then the busiest.
func (c *counts) rank() []float64 {
	return []float64{float64(c.rejected()), float64(c.observed), c.demanded, float64(c.requests)}
}

// meanSeats spreads seat-nanoseconds over the replay, which lasts until the last request has ended.
func (l *levelResult) meanSeats(seatTime float64) float64 {
	timeline := l.stats.Timeline
	if len(timeline) == 0 {
		return 0
	}
	return seatTime / float64(timeline[len(timeline)-1].End-timeline[0].Start)
}

func (l *levelResult) peakDemand() (peak int) {
	for _, sample := range l.stats.Timeline {
		peak = max(peak, sample.PeakDemand)
	}
	return peak
}

func (c *counts) meanWait() time.Duration {
	return time.Duration(c.waited / float64(max(1, c.verdicts[engine.Served])))
}

func (l *levelResult) numbers() []limiter.Number {
	return []limiter.Number{{Key: "nominalSeats", Value: int64(l.stats.Level.Nominal)}}
}

func (l *levelResult) details() *limiter.Details {
	details := &limiter.Details{JSON: limiter.MustJSON(l.entry())}
	if l.requests > 0 {
		details.Tables, details.Plot = []limiter.Table{l.levelTable(), l.flowTable()}, l.plot()
	}
	return details
}

func (l *levelResult) levelTable() limiter.Table {
	level, waits := l.stats.Level, &l.stats.Waits
	cells := []limiter.Cell{
		text(level.Name), count(l.requests), when(!level.Exempt, count(level.Nominal)),
		seats(l.meanSeats(l.demanded)), seats(l.meanSeats(l.held)), count(l.peakDemand()),
		duration(waits.Quantile(0.5)), duration(waits.Quantile(0.99)),
		when(l.hasVerdicts, count(l.observed)), count(l.rejected()),
		when(l.rejected() > 0, text(l.mainReason().String())),
	}
	return limiter.Table{
		Heading: "Priority levels (seats demanded and held are means; seats and waits are predicted)",
		Columns: []string{
			"level", "requests", "nominal seats", "demanded", "held", "peak demand", "median wait", "p99 wait",
			"429s observed", "429s predicted", "main reason",
		},
		Rows: []limiter.Row{{Cells: cells, Rank: l.rank()}},
	}
}

func (l *levelResult) flowTable() limiter.Table {
	table := limiter.Table{
		Heading: "Busiest flows (a flow is a user or a namespace within a FlowSchema)",
		Columns: []string{
			"flow", "busiest user", "FlowSchema", "level", "requests", "seats demanded", "held", "mean wait",
			"429s observed", "429s predicted",
		},
	}
	for _, f := range l.flows {
		table.Rows = append(table.Rows, limiter.Row{Rank: f.rank(), Cells: []limiter.Cell{
			text(f.name), when(f.by != match.ByUser, text(f.busiestUser)), text(f.schema), text(l.stats.Level.Name),
			count(f.requests), seats(l.meanSeats(f.demanded)), seats(l.meanSeats(f.held)), duration(f.meanWait()),
			when(l.hasVerdicts, count(f.observed)), count(f.rejected()),
		}})
	}
	return table
}

func (l *levelResult) plot() *limiter.Plot {
	if l.stats.Level.Exempt || len(l.stats.Timeline) == 0 {
		return nil
	}
	plot := &limiter.Plot{
		Heading: "Priority level " + l.stats.Level.Name, Unit: "seats",
		Demand: "demanded", Granted: "held", Limit: "limit",
	}
	var fullest float64
	for _, s := range l.stats.Timeline {
		step := limiter.PlotStep{
			Start: s.Start, End: s.End, Demand: float64(s.PeakDemand), Granted: s.Held, Limit: s.Limit,
		}
		plot.Steps, fullest = append(plot.Steps, step), max(fullest, step.Demand/max(1, s.Limit))
	}
	plot.Rank, plot.Minor = []float64{float64(l.rejected()), fullest}, fullest < 0.5 && l.rejected() == 0
	return plot
}

// A countsEntry is the JSON that levels and flows share. Times are in seconds.
type countsEntry struct {
	Requests      int64            `json:"requests"`
	Rejected      int64            `json:"rejected"`
	Reasons       map[string]int64 `json:"reasons"`
	Observed      *int64           `json:"recorded,omitempty"`
	SeatsDemanded float64          `json:"seatsDemanded"`
	SeatsHeld     float64          `json:"seatsHeld"`
	MeanWait      float64          `json:"meanWait"`
	LongestWait   float64          `json:"maxWait"`
}

type flowEntry struct {
	Flow        string `json:"flow"`
	Schema      string `json:"flowSchema"`
	BusiestUser string `json:"busiestUser"`
	countsEntry
}

type levelResultEntry struct {
	countsEntry
	PeakDemand int         `json:"peakDemand"`
	MedianWait float64     `json:"p50Wait"`
	P99Wait    float64     `json:"p99Wait"`
	Flows      []flowEntry `json:"flows"`
}

func (l *levelResult) entry() levelResultEntry {
	entry := levelResultEntry{
		countsEntry: l.entryOf(&l.counts), PeakDemand: l.peakDemand(), Flows: []flowEntry{},
		MedianWait: l.stats.Waits.Quantile(0.5).Seconds(), P99Wait: l.stats.Waits.Quantile(0.99).Seconds(),
	}
	for _, f := range l.flows {
		entry.Flows = append(entry.Flows, flowEntry{f.name, f.schema, f.busiestUser, l.entryOf(&f.counts)})
	}
	return entry
}

func (l *levelResult) entryOf(c *counts) countsEntry {
	entry := countsEntry{
		Requests: c.requests, Rejected: c.rejected(), Reasons: map[string]int64{},
		SeatsDemanded: l.meanSeats(c.demanded), SeatsHeld: l.meanSeats(c.held),
		MeanWait: c.meanWait().Seconds(), LongestWait: c.longestWait.Seconds(),
	}
	for reason := engine.ConcurrencyLimit; reason <= engine.TimeOut; reason++ {
		if n := c.verdicts[reason]; n > 0 {
			entry.Reasons[reason.String()] = n
		}
	}
	if l.hasVerdicts {
		entry.Observed = &c.observed
	}
	return entry
}

func text(s string) limiter.Cell { return limiter.Cell{Text: s} }

func count[N int | int64](n N) limiter.Cell {
	return limiter.Cell{Text: words.Decimal(float64(n), 0), Value: float64(n), Numeric: true}
}

func seats(mean float64) limiter.Cell {
	cell := limiter.Cell{Text: words.Decimal(mean, 1), Value: mean, Numeric: true}
	if mean > 0 && mean < 0.1 {
		cell.Text = "<0.1"
	}
	return cell
}

func duration(d time.Duration) limiter.Cell {
	return limiter.Cell{Text: words.Clock(d.Round(100 * time.Microsecond)), Value: d.Seconds(), Numeric: true}
}

func when(shown bool, cell limiter.Cell) limiter.Cell {
	if shown {
		return cell
	}
	return limiter.Cell{}
}

func userName(user string) string { return cmp.Or(user, "a user with no name") }
