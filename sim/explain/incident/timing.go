package incident

import (
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/explain/fit"
)

// A Timing is what a fit assumes about when the limiter decided each event.
type Timing struct {
	Delay    time.Duration // a decision may come this long after the event's end, or its arrival if it has none
	Longest  time.Duration // if set, no admission comes later than this after the arrival
	Rounding time.Duration // what the log's times were rounded to
	Fresh    bool          // every bucket was full when the log began
	CutShort bool          // requests that were under way when the log ended are missing
}

// usualDelay is how long after its arrival a request is taken to be decided, when the log has no end times.
const usualDelay = 20 * time.Millisecond

// Timings lists the assumptions that a range may rest on, to be tried in order until a limit fits.
func (l *Log) Timings() []Timing {
	if l.hasLatencies {
		return []Timing{{Rounding: l.resolution}, {Rounding: l.resolution, CutShort: true}}
	}
	return []Timing{{Delay: usualDelay, Rounding: l.resolution}, {Delay: 5 * usualDelay, Rounding: l.resolution}}
}

// Likely lists bolder assumptions, boldest first. The first under which a limit fits gives the best guess in a range.
func (t Timing) Likely() (bolder []Timing) {
	t.Fresh = true
	if t.Delay > 0 && t.Rounding < t.Delay {
		prompt, quick := t, t
		prompt.Delay, prompt.Rounding, quick.Delay = time.Microsecond, 0, t.Delay/4
		bolder = append(bolder, prompt, quick)
	}
	return append(bolder, t)
}

// Findings says what the log's times leave uncertain.
func (t Timing) Findings() (findings []limiter.Finding) {
	if t.Rounding == time.Second {
		findings = append(findings, limiter.Findingf("whole-seconds",
			"The log's times are in whole seconds, so the ranges are wide. Log milliseconds to narrow them."))
	}
	if t.Delay > 0 {
		findings = append(findings, limiter.Findingf("no-end-times", "The log does not say when requests ended, "+
			"so the ranges assume that each was decided within %s of its arrival.", t.Delay))
	}
	return findings
}

// inFlight is how long before a log's end a request may have passed a limiter, and yet not have been logged.
const inFlight = time.Second

// Verdicts returns each event's verdict, with the time in which it was decided.
func (l *Limit) Verdicts(events []int32, t Timing) []fit.Verdict {
	verdicts := make([]fit.Verdict, len(events))
	for i, index := range events {
		event := &l.Log.Events[index]
		took, rejected := event.Latency+t.Delay, l.Rejects(event)
		if t.Longest > 0 && !rejected {
			took = min(took, t.Longest)
		}
		verdicts[i] = fit.Verdict{From: event.At, To: event.At + took + t.Rounding, Rejected: rejected}
	}
	return verdicts
}

// KeyOf returns some of a bucket's verdicts as a fit takes them.
func (l *Limit) KeyOf(verdicts []fit.Verdict, replica uint8, t Timing) fit.Key {
	if t.CutShort {
		verdicts = slices.DeleteFunc(slices.Clone(verdicts), func(v fit.Verdict) bool {
			return v.Rejected && v.To >= l.Log.lastEnd-inFlight
		})
	}
	return fit.Key{Verdicts: verdicts, Fresh: t.Fresh, Since: l.Log.completeFrom[replica] + t.Delay + t.Rounding}
}

// Evidence prepares whole buckets for a fit.
func (l *Limit) Evidence(buckets []Bucket, t Timing) *fit.Evidence {
	keys := make([]fit.Key, len(buckets))
	for i, b := range buckets {
		keys[i] = l.KeyOf(l.Verdicts(b.Events, t), l.Log.Events[b.Events[0]].Replica, t)
	}
	return fit.New(keys...)
}
