package endpoint

import (
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/probe"
)

// An outcome says how far a probe came.
type outcome string

const (
	found      outcome = "found"
	notReached outcome = "not reached"
	undecided  outcome = "inconclusive" // it stopped while both a bucket and a window still fit
	noFit      outcome = "no fit"
)

// A form is a type of limit.
type form string

const (
	bucketForm form = "bucket"
	windowForm form = "window"
)

// A measured limit has the ranges of its two numbers.
type measured struct {
	form     form
	pace     fit.Range // a bucket's rate a second, or a window's length in seconds
	capacity fit.Range
	delays   bool
}

// isPrecise reports whether the rate or length is within the tolerance, and the capacity within one.
func (m measured) isPrecise() bool { return m.pace.Within(probe.Tolerance) && withinOne(m.capacity) }

// A Result is what a probe found on an endpoint.
type Result struct {
	server, keyHeader  string
	requests, admitted int
	elapsed            time.Duration

	outcome  outcome
	limit    measured // if one was found
	perKey   *bool    // nil if it is not known
	claims   claims
	findings []limiter.Finding
	failure  error
}

// Failure implements probe.Result.
func (r *Result) Failure() error { return r.failure }

func (p *Probe) conclude(s *search) *Result {
	r := &Result{
		server: p.server.Address, keyHeader: p.keyHeader, requests: s.Sent, admitted: countAdmitted(s.Replies),
		elapsed: s.Elapsed(), perKey: s.perKey, claims: readClaims(s.Replies), failure: s.Err(),
	}
	r.outcome, r.limit = s.conclude()
	if r.outcome == found {
		r.limit.pace = probe.Round(widen(r.limit.pace))
		r.noteLimit()
	}
	if s.keyError != "" {
		r.note("new-keys-failed", "Whether the limit is for each %s is not known, because a request with a made-up "+
			"value failed: %s.", p.keyHeader, s.keyError)
	}
	r.findings = append(r.findings, s.WhyStopped()...)
	return r
}

func (s *search) conclude() (outcome, measured) {
	if s.queue != nil {
		return found, measured{bucketForm, s.queue.Rate, s.queue.Capacity, true}
	}
	if s.reached && !s.Reached() { // the measurement started over, and came no further
		return undecided, measured{}
	}
	if !s.Reached() {
		return notReached, measured{}
	}
	b, isBucket := s.FitBucket(s.start, fit.AnyRate)
	bucket := measured{bucketForm, b.Rate, b.Capacity, false}
	if isBucket && b.Rate.Within(probe.Tolerance) {
		return found, bucket
	}
	switch w, isWindow := s.fitWindow(); {
	case !isBucket && !isWindow:
		return noFit, measured{}
	case !isBucket:
		return found, measured{windowForm, w.Length, w.Capacity, false}
	case !isWindow, b.Capacity.Max == 1 && !b.Rate.Open(): // with a capacity of 1, the two are the same thing
		return found, bucket
	}
	return undecided, measured{}
}

// widen allows for a server's own rounding. nginx, for one, counts in thousandths of a request.
func widen(r fit.Range) fit.Range {
	const rounding = 0.005
	return fit.Range{Min: r.Min * (1 - rounding), Max: r.Max * (1 + rounding), Best: r.Best}
}

func (r *Result) note(rule, format string, args ...any) {
	r.findings = append(r.findings, limiter.Findingf(rule, format, args...))
}

func (r *Result) noteLimit() {
	if r.limit.form == bucketForm && r.limit.capacity.Best == 1 {
		r.note("bucket-or-window", "With a capacity of 1, a bucket acts just like a window of %s that a request opens.",
			words.Clock(probe.Seconds(1/r.limit.pace.Best).Round(time.Millisecond)))
	}
	if r.limit.capacity.Open() {
		r.note("capacity-lower-bound", "The capacity is a lower bound. Some of the allowance may have been used "+
			"before the probe began, and its budget did not let it see the whole allowance come back.")
	}
	if r.perKey == nil || !*r.perKey {
		r.note("shared-allowance", "If other clients were using the same allowance, the real limit is higher.")
	}
}
