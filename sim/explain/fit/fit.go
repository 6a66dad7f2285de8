// Package fit finds the rate limits that could have given a set of verdicts.
//
// Nobody sees the instant of a decision, only an interval that holds it, so
// concurrent requests may have been decided in any order. A limit is ruled out
// only if it fails for all such instants and orders. Each range therefore holds
// the truth, as long as one limit of that form gave the verdicts and none is missing.
package fit

import (
	"encoding/json"
	"math"
	"slices"
	"sort"
	"time"
)

// A Verdict is what one limit did with one request, at some instant from From to To.
type Verdict struct {
	From, To time.Duration
	Rejected bool
}

// A Key holds all the verdicts of one bucket or counter, in any order.
// The keys of one fit share a limit's numbers, but not its allowance.
type Key struct {
	Verdicts []Verdict
	// Fresh says that the key had its whole allowance before the first verdict.
	// Otherwise nothing is assumed about what happened before Since.
	Fresh bool
	Since time.Duration // no verdict after this time is missing
}

// A Range holds every value that fits, and a best guess among them.
// Min is 0 if there is no lower bound, and Max is +Inf if there is no upper bound.
type Range struct{ Min, Max, Best float64 }

// Open reports whether the range has no upper bound.
func (r Range) Open() bool { return math.IsInf(r.Max, 1) }

// Exact reports whether only one value fits.
func (r Range) Exact() bool { return r.Min == r.Max }

// Holds reports whether a value is in the range.
func (r Range) Holds(value float64) bool { return r.Min <= value && value <= r.Max }

// Within reports whether the best guess is within a share, such as 0.05, of every value that fits.
func (r Range) Within(share float64) bool {
	return !r.Open() && r.Best <= r.Min*(1+share) && r.Best >= r.Max*(1-share)
}

// Join returns the range that holds both, with the best guess of the first.
func (r Range) Join(other Range) Range {
	return Range{min(r.Min, other.Min), max(r.Max, other.Max), r.Best}
}

// MarshalJSON writes [Min, Max], with null for an open end.
func (r Range) MarshalJSON() ([]byte, error) {
	var ends [2]*float64
	if r.Min > 0 {
		ends[0] = &r.Min
	}
	if !r.Open() {
		ends[1] = &r.Max
	}
	return json.Marshal(ends)
}

// Evidence is a set of verdicts made ready for fitting. It never changes.
type Evidence struct {
	keys               []history
	admitted, rejected int
	mostAdmitted       int // by one key
}

// intervals says that the i-th decision in time was made between from[i] and to[i], in seconds.
// That holds whatever their order was, because each list is sorted on its own.
type intervals struct{ from, to []float64 }

// A history is one key's verdicts.
type history struct {
	admitted, rejected intervals
	rejections         []rejection
	fresh              bool
	since              float64
}

// A rejection is placed among its key's admissions.
type rejection struct {
	from          float64
	surely, maybe int // how many admissions came before it for certain, and at most
}

// New prepares the verdicts of one or many keys. It does not keep the slices.
func New(keys ...Key) *Evidence {
	e := &Evidence{keys: make([]history, 0, len(keys))}
	for _, key := range keys {
		if len(key.Verdicts) > 0 {
			e.add(newHistory(key))
		}
	}
	return e
}

func (e *Evidence) add(h history) {
	e.keys = append(e.keys, h)
	e.admitted += len(h.admitted.from)
	e.rejected += len(h.rejected.from)
	e.mostAdmitted = max(e.mostAdmitted, len(h.admitted.from))
}

// Rejected returns the number of rejections. With none, every limit that is loose enough fits.
func (e *Evidence) Rejected() int { return e.rejected }

func newHistory(key Key) history {
	h := history{
		admitted: sortedIntervals(key.Verdicts, false), rejected: sortedIntervals(key.Verdicts, true),
		fresh: key.Fresh, since: seconds(key.Since),
	}
	h.placeRejections()
	return h
}

func (h *history) placeRejections() {
	h.rejections = make([]rejection, 0, min(len(h.rejected.from), 2*len(h.admitted.from)+1))
	var r rejection
	for i, from := range h.rejected.from {
		r.from = from
		for r.surely < len(h.admitted.to) && h.admitted.to[r.surely] < from {
			r.surely++
		}
		for r.maybe < len(h.admitted.from) && h.admitted.from[r.maybe] <= h.rejected.to[i] {
			r.maybe++
		}
		// Of several rejections between the same two admissions, the last says the most.
		last := len(h.rejections) - 1
		if last >= 0 && h.rejections[last].surely == r.surely && h.rejections[last].maybe == r.maybe {
			h.rejections = h.rejections[:last]
		}
		h.rejections = append(h.rejections, r)
	}
}

func sortedIntervals(verdicts []Verdict, rejected bool) intervals {
	count := 0
	for _, v := range verdicts {
		if v.Rejected == rejected {
			count++
		}
	}
	all := intervals{make([]float64, 0, count), make([]float64, 0, count)}
	for _, v := range verdicts {
		if v.Rejected == rejected {
			all.from = append(all.from, seconds(v.From))
			all.to = append(all.to, seconds(max(v.From, v.To)))
		}
	}
	slices.Sort(all.from)
	slices.Sort(all.to)
	return all
}

// seconds is quicker than Duration.Seconds, and as exact as a fit needs.
func seconds(d time.Duration) float64 { return float64(d) / 1e9 }

// countUpTo returns how many of the sorted times are at or before a time.
func countUpTo(times []float64, at float64) int {
	return sort.Search(len(times), func(i int) bool { return times[i] > at })
}
