package quotas

import (
	"cmp"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// A Quota says how one rate of a Kuadrant limit got its number.
type Quota struct {
	Name    string `json:"name"`
	Window  string `json:"window"`
	Tokens  bool   `json:"tokens"`
	Limit   int64  `json:"limit"`
	Current int64  `json:"current"`

	// Before headroom; 0 if the traffic gave nothing to go by, and the current limit stays.
	Least     int64 `json:"least"`
	QuietOnly int64 `json:"quietOnly,omitempty"` // with headroom; set when a flood raised the limit
	SetBy     Spend `json:"setBy,omitzero"`

	Counters   int         `json:"counters"` // those with quiet requests
	Candidates []Candidate `json:"candidates"`
	Curve      []Candidate `json:"curve,omitempty"`

	limit, rate int // in the binding
	keys        *limiter.Keys
	length      time.Duration
	peaks       *sizing.Peaks // only for a plot
	admits      []int64       // the least limit of each quiet counter, sorted
	needs       []int64       // the same by key, with room for any flood; 0 for a counter with no quiet request

	outlastsTraffic bool // no whole window was seen, so the current limit stays
}

// A Spend is one window of one counter.
type Spend struct {
	Key   string      `json:"key"`
	Start sim.Seconds `json:"start"`
	Spent int64       `json:"spent"`
}

// A Candidate is a value for a rate, with the quiet counters that it would reject at least once.
type Candidate struct {
	Name     string `json:"name,omitempty"`
	Limit    int64  `json:"limit"`
	Rejected int    `json:"refused"`
}

// newQuota sizes one rate for the quiet requests of traffic that lasts for span.
func newQuota(
	l limiter.Limit, r counter.Rate, limit, rate int, quiet []counter.Need, headroom float64, span time.Duration,
) Quota {
	q := Quota{
		Name: l.Name, Window: r.Window, Tokens: l.Tokens, Limit: r.Limit, Current: r.Limit,
		limit: limit, rate: rate, keys: l.Keys, length: r.Length, Candidates: []Candidate{},
		outlastsTraffic: r.Length > span,
	}
	for _, need := range quiet {
		q.needs = append(q.needs, need.Admits)
		if need.Admits > 0 {
			q.admits = append(q.admits, need.Admits)
		}
	}
	slices.Sort(q.admits)
	q.Counters = len(q.admits)
	q.raise(quiet, headroom)
	return q
}

// raise makes the quota cover every counter's spend, and reports whether that changed it.
func (q *Quota) raise(needs []counter.Need, headroom float64) bool {
	if q.outlastsTraffic {
		return false
	}
	before, limitBefore := q.Least, q.Limit
	for key, need := range needs {
		if q.needs[key] > 0 {
			q.needs[key] = max(q.needs[key], need.Admits)
		}
		// A request is rejected once the spend has reached the limit, so one that comes last may need 1 more.
		if least := max(need.Spent, need.Admits); need.Spent > 0 && need.Admits > 0 && q.length > 0 && least > q.Least {
			q.Least, q.SetBy = least, Spend{q.keys.Names[key], sim.Seconds(need.Start), need.Spent}
		}
	}
	if q.Least == before {
		return false
	}
	q.Limit = sizing.WithHeadroom(q.Least, headroom)
	if before > 0 {
		q.QuietOnly = cmp.Or(q.QuietOnly, limitBefore)
	}
	return true
}

func (q *Quota) candidate(name string, limit int64) Candidate {
	admitted, _ := slices.BinarySearchFunc(q.admits, limit, func(need, limit int64) int {
		return cmp.Or(cmp.Compare(need, limit), -1)
	})
	return Candidate{name, limit, len(q.admits) - admitted}
}

// serving returns the least limit that rejects none of some percent of the counters.
func (q *Quota) serving(percent int) int64 { return q.admits[max(0, (len(q.admits)*percent+99)/100-1)] }

// listCandidates lists what other limits would do to the quiet counters, each rate taken alone.
func (q *Quota) listCandidates(curve bool) {
	if q.Least == 0 {
		return
	}
	q.Candidates = []Candidate{
		q.candidate("current", q.Current), q.candidate("median", q.serving(50)), q.candidate("p90", q.serving(90)),
		q.candidate("p99", q.serving(99)), q.candidate("all", q.serving(100)), q.candidate("plan", q.Limit),
	}
	if !curve {
		return
	}
	limits := []int64{q.Current, q.Limit}
	for percent := range 101 {
		limits = append(limits, q.serving(percent)-1, q.serving(percent))
	}
	slices.Sort(limits)
	for _, limit := range slices.Compact(limits) {
		q.Curve = append(q.Curve, q.candidate("", limit))
	}
}
