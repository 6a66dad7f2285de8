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
	for _, timing := range timings(&limit) {
		var found *match
		for _, m := range candidates {
			switch {
			case ctx.Err() != nil:
				return nil, ctx.Err()
			case found != nil && found.sameBuckets(m) && found.scope.attribute != "":
			case !m.fit(timing):
			case found == nil:
				found = m
			default:
				found.otherScopes = append(found.otherScopes, m.scope)
			}
		}
		if found != nil {
			return []*match{found}, nil
		}
	}
	for _, m := range candidates[1:] {
		if each := m.fitEachKey(timings(&limit)[0]); each != nil {
			return each, ctx.Err()
		}
	}
	return nil, ctx.Err()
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
		one := &match{limit: new(*m.limit), scope: m.scope, buckets: []incident.Bucket{b}, only: m.scope.keys.Names[key]}
		if !one.fit(timing) {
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

// sampleSize is how many events of the first bucket a form must explain before it is tried on them all.
const sampleSize = 5000

// fit finds the forms that explain the verdicts, and reports whether there are any.
func (m *match) fit(timing incident.Timing) bool {
	m.timing, m.forms = timing, nil
	first := m.buckets[0].Events
	start := slices.IndexFunc(first, func(i int32) bool { return m.limit.Rejects(&m.limit.Log.Events[i]) })
	var sample, evidence *fit.Evidence
	if end := start + sampleSize; 2*end < len(first) {
		cut := m.limit.FitKey(first[:2*end], timing)
		// The later half is there for its admissions, which may have been decided before the first half's rejections.
		cutAt := m.limit.Log.Events[first[end]].At
		cut.Verdicts = slices.DeleteFunc(cut.Verdicts, func(v fit.Verdict) bool { return v.Rejected && v.To >= cutAt })
		sample = fit.New(cut)
	}
	for _, shape := range shapes {
		if sample != nil {
			if _, fits := shape.fit(sample); !fits {
				continue
			}
		}
		if evidence == nil {
			evidence = m.limit.Evidence(m.buckets, timing)
		}
		if f, fits := shape.fit(evidence); fits && m.improveGuess(&f) {
			m.add(f)
		}
	}
	return len(m.forms) > 0
}

// improveGuess picks the likeliest numbers in the ranges. It reports false for a form that fits only
// because anything at all may have happened before the log began.
func (m *match) improveGuess(f *form) bool {
	if f.settled() && f.capacity.Exact() {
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
	found.Sentence = fmt.Sprintf("The %s is %s, %s.", limitNoun(m.limit.Name), f.terms(), whose)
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
