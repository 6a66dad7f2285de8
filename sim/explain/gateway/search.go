package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/explain/incident"
)

// A match is a scope, with the forms of limit that explain the verdicts of some of its buckets.
type match struct {
	limit   *incident.Limit
	scope   scope
	buckets []incident.Bucket // those with rejections
	timing  incident.Timing
	forms   []form // at least one

	only        string  // the one key that it is about, if keys have limits of different sizes
	otherScopes []scope // they fit too
}

// search finds the scope and form that fit. It returns several matches only if each key has numbers of its own.
func search(ctx context.Context, limit incident.Limit, scopes []scope) ([]*match, error) {
	var candidates []*match
	for _, s := range scopes {
		scoped := limit
		scoped.Keys = s.keys
		// Keys that were never rejected may be exempt, or in a higher tier.
		buckets := slices.DeleteFunc(scoped.Buckets(), func(b incident.Bucket) bool { return b.Rejected == 0 })
		candidates = append(candidates, &match{limit: &scoped, scope: s, buckets: buckets})
	}
	// Ruling a scope out is slow in a large log, so there the likelier one goes first.
	const largeLog = 50_000
	ordered := slices.Clone(candidates)
	if len(limit.Log.Events) > largeLog && len(scopes) > 1 && 10*len(ordered[1].buckets) < len(scopes[1].keys.Names) {
		ordered[0], ordered[1] = ordered[1], ordered[0] // few senders were ever rejected
	}
	assumed := timings(&limit)
	for _, timing := range assumed {
		if found := bestOf(ctx, ordered, timing); found != nil {
			return []*match{found}, ctx.Err()
		}
	}
	for _, m := range candidates[1:] {
		if each := m.fitEachKey(assumed[0]); each != nil {
			return each, ctx.Err()
		}
	}
	return nil, ctx.Err()
}

// bestOf returns the first scope whose verdicts settle a limit or, failing that, the first that any limit fits.
func bestOf(ctx context.Context, candidates []*match, timing incident.Timing) (best *match) {
	for _, m := range candidates {
		tried := shapes
		if best != nil && best.isCertain() {
			// Only a scope that puts much the same events together could do as well.
			if len(m.buckets) != len(best.buckets) {
				continue
			}
			tried = []shape{best.forms[0].shape}
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case best != nil && best.scope.attribute != "" && m.scope.attribute != "" && best.sameBuckets(m):
		case !m.fit(timing, tried):
		case best == nil, m.isCertain() && !best.forms[0].settled():
			best = m
		default:
			best.otherScopes = append(best.otherScopes, m.scope)
		}
	}
	return best
}

// isCertain reports whether so many rejections settle the first form that no other is worth trying.
func (m *match) isCertain() bool {
	const manyRejections, leastCapacity = 100, 3
	f := m.forms[0]
	return f.pace().Within(0.02) && f.capacity.Min >= leastCapacity && m.limit.Rejected(m.buckets) >= manyRejections
}

func (m *match) sameBuckets(other *match) bool {
	return slices.EqualFunc(m.buckets, other.buckets, func(a, b incident.Bucket) bool {
		return slices.Equal(a.Events, b.Events)
	})
}

// timings starts from the time that a rejection takes, since an admitted request may go on long after its verdict.
func timings(limit *incident.Limit) []incident.Timing {
	const leastLongest = 50 * time.Millisecond
	var took []time.Duration
	for i := range limit.Log.Events {
		event := &limit.Log.Events[i]
		if limit.Rejects(event) {
			took = append(took, event.Latency)
		}
	}
	// One slow rejection should not blur every verdict.
	slices.Sort(took)
	longest := max(leastLongest, 2*took[len(took)*999/1000])
	all := limit.Log.Timings()
	for i := range all {
		all[i].Longest = longest + all[i].Delay
	}
	return all
}

// maxTiers is the most keys that are fitted one by one.
const maxTiers = 20

// fitEachKey returns a match for each key, or nil unless the verdicts settle the limit of most of them.
func (m *match) fitEachKey(timing incident.Timing) (each []*match) {
	if len(m.buckets) > maxTiers || m.limit.Log.Traffic.Replicas > 1 {
		return nil
	}
	settled := 0
	for _, b := range m.buckets {
		key := m.scope.keys.Of[m.limit.Log.Events[b.Events[0]].Sender]
		one := &match{limit: new(*m.limit), scope: m.scope, buckets: []incident.Bucket{b},
			only: m.scope.keys.Names[key]}
		if !one.fit(timing, shapes) {
			return nil
		}
		if one.forms[0].settled() {
			settled++
		}
		each = append(each, one)
	}
	if 2*settled <= len(each) {
		return nil
	}
	return each
}

// fit finds the forms that explain the verdicts, and reports whether there are any.
func (m *match) fit(timing incident.Timing, shapes []shape) bool {
	m.timing, m.forms = timing, nil
	evidence := m.limit.Evidence(m.buckets, timing)
	for _, shape := range shapes {
		if f, fits := shape.fit(evidence); fits && m.improveGuess(&f) {
			m.add(f)
		}
		if !shape.isWindow && len(m.forms) > 0 && m.isCertain() {
			break
		}
	}
	return len(m.forms) > 0
}

// improveGuess picks the likeliest numbers in the ranges. It reports false for a form that fits only
// because anything at all may have happened before the log began.
func (m *match) improveGuess(f *form) bool {
	if f.pace().Within(0.01) && f.capacity.Within(0.02) {
		return true
	}
	for _, timing := range m.timing.Likely() {
		likely, fits := f.shape.fit(m.limit.Evidence(m.buckets, timing))
		if fits && f.capacity.Holds(likely.capacity.Best) && f.pace().Holds(likely.pace().Best) {
			f.capacity.Best, f.pace().Best = likely.capacity.Best, likely.pace().Best
			return true
		}
	}
	return f.pace().Min > 0 && !f.pace().Open()
}

// add joins windows that differ only in how they open.
func (m *match) add(f form) {
	if len(m.forms) > 0 && !m.forms[0].pace().Within(0.5) && f.pace().Within(0.02) {
		m.forms = nil // that one fitted only because requests overlap
	}
	last := len(m.forms) - 1
	if last < 0 || m.forms[last].window == nil {
		m.forms = append(m.forms, f)
		return
	}
	joined := &m.forms[last]
	*joined.window, joined.capacity = joined.window.Join(*f.window), joined.capacity.Join(f.capacity)
	joined.eitherOpening = true
}

// limitJSON is one of the "limits" in JSON.
type limitJSON struct {
	Type          string     `json:"type"` // "bucket", "window" or "unknown"
	Name          string     `json:"name"`
	Rejected      int64      `json:"rejected"`
	Fits          bool       `json:"fits"`
	PerKey        *bool      `json:"perKey,omitempty"`
	KeyedBy       string     `json:"keyedBy,omitempty"`
	Key           string     `json:"key,omitempty"`
	Rate          float64    `json:"rate,omitempty"`
	Window        float64    `json:"window,omitempty"`
	Opens         string     `json:"opens,omitempty"`
	Capacity      float64    `json:"capacity,omitempty"`
	RateRange     *fit.Range `json:"rateRange,omitempty"`
	WindowRange   *fit.Range `json:"windowRange,omitempty"`
	CapacityRange *fit.Range `json:"capacityRange,omitempty"`
	Guess         bool       `json:"guess,omitempty"` // another form or scope fits too
}

func (m *match) inForce() incident.InForce {
	f := m.forms[0]
	entry := limitJSON{
		Name: m.limit.Name, Fits: true, PerKey: new(m.scope.attribute != ""), KeyedBy: m.scope.attribute, Key: m.only,
		Capacity: f.capacity.Best, CapacityRange: &f.capacity, RateRange: f.rate, WindowRange: f.window,
		Guess: len(m.forms) > 1 || len(m.otherScopes) > 0,
	}
	entry.Rejected = m.limit.Rejected(m.buckets)
	found := incident.InForce{Name: m.limit.Name, Rejected: entry.Rejected}
	whose := m.scope.words()
	if m.only != "" {
		whose = fmt.Sprintf("for %s %s", m.scope.attribute, m.only)
		found.Name += " " + whose
	}
	verb := "is"
	if entry.Guess {
		verb = "may be"
	}
	found.Sentence = fmt.Sprintf("The %s %s %s, %s.", limitNoun(m.limit.Name), verb, f.terms(), whose)
	if f.window == nil {
		entry.Type, entry.Rate = "bucket", f.rate.Best
		found.Numbers = []incident.Number{{Name: "requests a second", Range: *f.rate}}
	} else {
		entry.Type, entry.Window = "window", f.window.Best
		found.Numbers = []incident.Number{{Name: "window in seconds", Range: *f.window}}
		if !f.eitherOpening {
			entry.Opens = map[fit.Opening]string{fit.ByRequest: "request", fit.ByClock: "clock"}[f.shape.opening]
		}
	}
	found.Numbers = append(found.Numbers, incident.Number{Name: "capacity", Range: f.capacity})
	found.JSON = limiter.MustJSON(entry)
	return found
}
