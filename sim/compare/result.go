package compare

import (
	"cmp"
	"context"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A Match is the result of comparing observed rejections with predicted ones.
type Match string

// The results, of one limit or of a whole comparison.
const (
	Matches      Match = "match"        // a limit was reached, and none differs
	Differs      Match = "differ"       // by more than timing jitter explains
	Inconclusive Match = "inconclusive" // nothing differs, but no limit was seen to reject
)

// A Comparison sets a real server's verdicts beside the predicted ones.
type Comparison struct {
	Rejected    int64        `json:"rejected"`
	Failed      int64        `json:"failed"`
	Agreement   float64      `json:"agreement"` // the share of single verdicts that are the same
	Divergences []Divergence `json:"partings,omitempty"`

	Altered bool `json:"altered,omitempty"` // the traffic was scaled or added to, so nothing is compared

	Compared  int64 `json:"compared"`  // the events that have an observed verdict
	Predicted int64 `json:"predicted"` // the rejections predicted among them
	Unnamed   int64 `json:"unnamed"`   // the observed rejections that name no limit
	Agreed    int64 `json:"-"`

	// The rest needs a config.
	Result    Match           `json:"result,omitempty"`
	Range     *[2]int64       `json:"predictedRange,omitempty"` // with jitter; only if the total is judged
	Confirmed []string        `json:"confirmed,omitzero"`
	Limits    []ComparedLimit `json:"limits,omitempty"`
}

// A ComparedLimit is one limit's part in a comparison.
type ComparedLimit struct {
	Name      string    `json:"name"`
	Result    Match     `json:"result"`
	Observed  *int64    `json:"observed"` // nil if the server names no limits
	Predicted int64     `json:"predicted"`
	Range     *[2]int64 `json:"predictedRange,omitempty"` // what jitter can make of Predicted
	Missing   bool      `json:"notInConfig,omitempty"`    // only the server has it
	Skipped   bool      `json:"leftOut,omitempty"`        // the traffic holds too little to replay it
	TooClose  bool      `json:"tooClose,omitempty"`       // it is near its range, and other counts settled the result
}

// A Divergence is a stretch of time over which observed and predicted rejections differ by more than jitter explains.
type Divergence struct {
	From      sim.Seconds `json:"from"`
	To        sim.Seconds `json:"to"`
	Observed  int64       `json:"recorded"`
	Predicted int64       `json:"predicted"`
	Limit     string      `json:"limit,omitempty"` // set if the counts are one limit's
}

// allowedInAll is the range of observed rejections that matches the prediction.
// A few replays do not find the extremes, so it is twice as wide as theirs.
func (n *count) allowedInAll() span {
	least, most := n.predicted.total+n.jitterInAll.least, n.predicted.total+n.jitterInAll.most
	allowed := span{least, most}.widened(n.jitterInAll.width() / 2)
	// If the limit rejects whatever the timing, a server that rejects nothing does not have it.
	allowed.least = max(allowed.least, min(least, 1))
	return allowed
}

// allowedInWindow is the range of observed less predicted rejections in any
// one window. It is generous, since a long trace has many windows, and each
// has two edges for a token to slip across.
func (n *count) allowedInWindow() span {
	return span{3 * n.jitterInWindow.least, 3 * n.jitterInWindow.most}.widened(2)
}

// differs reports whether the count is out by more than jitter and a margin explain.
func (c *Counter) differs(n *count, margin int64) bool {
	inAll, inWindow := n.allowedInAll().widened(margin), n.allowedInWindow().widened(margin)
	switch {
	case n == c.all && c.unnamed == 0:
		return false // each limit's own count says more
	case n == c.all && n.skipped:
		inAll.most, inWindow.most = c.compared, c.compared // the limit that was left out may have rejected more
	case n.skipped:
		return false
	case n != c.all && c.unnamed > 0:
		inAll.least, inWindow.least = inAll.least-c.unnamed, -c.compared // any of the unnamed ones may be its own
	}
	return !inAll.has(n.observed.total) || !inWindow.covers(n.observedGaps)
}

// Totals is all that there is to say with no config.
func (c *Counter) Totals() *Comparison {
	return &Comparison{
		Rejected: c.all.observed.total, Predicted: c.all.predicted.total, Unnamed: c.unnamed,
		Altered:  c.traffic.Altered,
		Compared: c.compared, Agreed: c.agreed, Agreement: float64(c.agreed) / float64(max(1, c.compared)),
	}
}

// Judge adds the result to the totals. It replays the traffic with jitter, to learn how far off a count may be.
func (c *Counter) Judge(ctx context.Context, faults limiter.Faults, totals *Comparison) error {
	totals.Result, totals.Confirmed = Inconclusive, []string{}
	if totals.Altered {
		return nil
	}
	counts := c.counts()
	for i, gaps := range gapsFromPrediction(counts, func(i int) *history { return &counts[i].observed }) {
		counts[i].observedGaps = gaps
	}
	if err := c.measureJitter(ctx, faults); err != nil {
		return err
	}
	c.judge(totals)
	return nil
}

func (c *Counter) judge(r *Comparison) {
	total := Inconclusive
	if c.unnamed > 0 {
		total, r.Range = c.resultOf(c.all), c.rangeOf(c.all)
	}
	results := []Match{total}
	for _, n := range c.named {
		if len(n.limits) == 0 && !n.skipped && n.observed.total == 0 {
			continue // it is named only outside the part that was replayed
		}
		l := c.judgeLimit(n, total)
		l.TooClose = l.Result == Inconclusive && c.isTooClose(n)
		r.Limits, results = append(r.Limits, l), append(results, l.Result)
		if l.Result == Matches {
			r.Confirmed = append(r.Confirmed, l.Name)
		}
	}
	switch {
	case slices.Contains(results, Differs):
		r.Result, r.Divergences = Differs, c.divergences()
	case slices.Contains(results, Matches):
		r.Result = Matches
	}
}

func (c *Counter) resultOf(n *count) Match {
	switch {
	case c.isTooClose(n):
		return Inconclusive
	case c.differs(n, 0):
		return Differs
	case n.observed.total > 0 && len(n.limits) > 0 && n.allowedInAll().has(n.observed.total):
		return Matches
	}
	return Inconclusive
}

func (c *Counter) rangeOf(n *count) *[2]int64 {
	allowed := n.allowedInAll()
	return &[2]int64{allowed.least, min(allowed.most, c.compared)}
}

func (c *Counter) judgeLimit(n *count, total Match) ComparedLimit {
	l := ComparedLimit{
		Name: n.name, Result: c.resultOf(n), Predicted: n.predicted.total,
		Skipped: n.skipped, Missing: len(n.limits) == 0 && !n.skipped,
	}
	if c.unnamed == 0 || c.unnamed < c.all.observed.total {
		l.Observed = new(n.observed.total)
		if len(n.limits) > 0 && !c.isLongAndExact() {
			l.Range = c.rangeOf(n)
		}
		return l
	}
	// With no names to go by, the total speaks for a limit only if it would not match without that limit.
	without := c.all.predicted.total - n.alone
	if len(c.named) == 1 || n.alone > 0 && without <= 0 {
		l.Result = total
	} else if total == Matches && without < c.all.allowedInAll().least {
		l.Result = Matches
	}
	return l
}

// divergences says when the totals differ or, if they hide the difference, when each limit does.
func (c *Counter) divergences() []Divergence {
	found := c.divergencesOf(c.all)
	if len(found) > 0 && (c.differs(c.all, 0) || !c.all.allowedInAll().has(c.all.observed.total)) {
		return found
	}
	found = nil
	for _, n := range c.counts() {
		if c.resultOf(n) != Differs {
			continue
		}
		whole := Divergence{
			From: sim.Seconds(c.traffic.Start), To: sim.Seconds(c.traffic.End), Observed: n.observed.total,
			Predicted: n.predicted.total, Limit: n.name,
		}
		if own := c.divergencesOf(n); len(own) > 0 && (n == c.all || c.unnamed == 0) {
			found = append(found, own...)
		} else {
			found = append(found, whole)
		}
	}
	slices.SortStableFunc(found, func(a, b Divergence) int { return cmp.Compare(a.From, b.From) })
	return found
}

func (c *Counter) divergencesOf(n *count) []Divergence {
	found := divergences(&n.observed, &n.predicted, n.allowedInWindow())
	for i := range found {
		p := &found[i]
		p.From, p.To, p.Limit = max(p.From, sim.Seconds(c.traffic.Start)), min(p.To, sim.Seconds(c.traffic.End)), n.name
	}
	return found
}
