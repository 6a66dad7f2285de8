package live

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A load is not to be trusted when over one request in a hundred failed, or
// was sent more than LateAfter behind its time.
const (
	LateAfter      = 100 * time.Millisecond
	toleratedOneIn = 100
)

// Stats describe the load itself, as opposed to what the limits did to it.
type Stats struct {
	Planned int64 `json:"planned"`  // requests in the schedule
	Ended   int64 `json:"requests"` // fewer only after an interrupt
	Late    int64 `json:"late"`
	Failed  int64 `json:"failed"`

	// Requests a second, from the first to the last of those that ended.
	PlannedRate  float64 `json:"plannedRate"`
	SentRate     float64 `json:"sentRate"`
	AdmittedRate float64 `json:"admittedRate"` // SentRate times the share that was admitted

	Lag      Percentiles `json:"lag"`             // from planned to sent
	Admitted Percentiles `json:"admittedLatency"` // from planned to the response's end
	Rejected Percentiles `json:"rejectedLatency"`
	Causes   []Cause     `json:"causes"` // the most common first
}

// Percentiles are exact, by nearest rank.
type Percentiles struct {
	Count int64       `json:"count"`
	P50   sim.Seconds `json:"p50"`
	P90   sim.Seconds `json:"p90"`
	P99   sim.Seconds `json:"p99"`
	Max   sim.Seconds `json:"max"`
}

// A Cause counts the requests that failed in one way.
type Cause struct {
	Cause    string `json:"cause"`
	Requests int64  `json:"requests"`
}

func percentiles(times []time.Duration) Percentiles {
	if len(times) == 0 {
		return Percentiles{}
	}
	slices.Sort(times)
	at := func(percent int) sim.Seconds { return sim.Seconds(times[(len(times)*percent+99)/100-1]) }
	return Percentiles{Count: int64(len(times)), P50: at(50), P90: at(90), P99: at(99), Max: at(100)}
}

// A rateCounter gives the rate at which some times follow each other.
type rateCounter struct {
	count       int
	first, last time.Duration
}

func (s *rateCounter) add(at time.Duration) {
	s.count++
	if s.count == 1 {
		s.first = at
	}
	s.first, s.last = min(s.first, at), max(s.last, at)
}

func (s *rateCounter) rate() float64 {
	if s.last == s.first {
		return 0
	}
	return float64(s.count-1) / (s.last - s.first).Seconds()
}

// Stats works out the statistics of the records.
func (r *Recording) Stats() Stats {
	f := Stats{Planned: r.schedule.Requests, Causes: []Cause{}}
	for _, cause := range r.causes.texts {
		f.Causes = append(f.Causes, Cause{Cause: cause})
	}
	var planned, sent rateCounter
	var latencies [limiter.Rejected + 1][]time.Duration
	lags := make([]time.Duration, 0, len(r.Records))
	for i := range r.Records {
		record := &r.Records[i]
		lag := record.At - record.Planned
		switch record.Observed {
		case limiter.Exempt:
			continue
		case limiter.Failed:
			f.Failed++
			f.Causes[record.cause-1].Requests++
		default:
			latencies[record.Observed] = append(latencies[record.Observed], lag+record.Latency)
		}
		f.Ended++
		planned.add(record.Planned)
		if r.Cause(record) == causeNotSent {
			f.Late++
			continue
		}
		lags = append(lags, lag)
		if lag > LateAfter {
			f.Late++
		}
		sent.add(record.At)
	}
	slices.SortFunc(f.Causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Cause, b.Cause))
	})
	f.PlannedRate, f.SentRate = planned.rate(), sent.rate()
	f.Lag = percentiles(lags)
	f.Admitted, f.Rejected = percentiles(latencies[limiter.Admitted]), percentiles(latencies[limiter.Rejected])
	f.AdmittedRate = f.SentRate * float64(f.Admitted.Count) / float64(max(1, f.Lag.Count))
	return f
}

// Warnings gives the reasons, if any, not to trust a load with these stats.
func (r *Recording) Warnings(f Stats) []limiter.Finding {
	var warnings []limiter.Finding
	if f.Late*toleratedOneIn > f.Ended {
		why := "This machine, or opening connections, could not keep up: " +
			"lower --rate or --scale, or spread a --url load with --shard."
		if r.Bounded {
			why = fmt.Sprintf("The limit of %s in flight was reached. "+
				"If slow answers are normal, raise --max-in-flight; "+
				"if the server or this machine is overloaded, lower --rate or --scale.",
				words.Count(int64(r.options.MaxInFlight), "request"))
		}
		warnings = append(warnings, limiter.Finding{Rule: "schedule-not-held", Message: fmt.Sprintf(
			"The schedule was not held: %s (%s) were sent more than %s late. %s",
			words.Count(f.Late, "request"), words.Share(f.Late, f.Ended), LateAfter, why)})
	}
	if f.Failed*toleratedOneIn > f.Ended {
		warnings = append(warnings, limiter.Findingf("requests-failed",
			"Over 1%% failed: %s (%s) were neither admitted nor rejected. The most common cause: %s.%s",
			words.Count(f.Failed, "request"), words.Share(f.Failed, f.Ended),
			DescribeCause(f.Causes[0].Cause, r.options.Timeout), r.adviceOnFailures(f)))
	}
	return warnings
}

// adviceOnFailures passes on what the target advised, such as --reject-status. It holds that
// back if nothing was admitted, since the server is then more likely to be down than limiting.
func (r *Recording) adviceOnFailures(f Stats) string {
	if advice := r.advice.Load(); advice != nil && f.Admitted.Count > 0 {
		return " " + *advice
	}
	return ""
}
