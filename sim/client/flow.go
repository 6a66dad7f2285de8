package client

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

// A Flow follows one stream's events from the program that emits them to their fates. If the traffic has a window,
// those are the events emitted within it, each followed to its end however late that comes.
type Flow struct {
	Fates        [fates]int64    // emitted events, by Fate
	Attempts     int64           // those that reached the server
	Retried      int64           // attempts that were rejected, and then made again
	MostAttempts int             // for any one request
	RetryAfters  int64           // rejections that had a Retry-After header
	RejectedBy   map[int32]int64 // rejected attempts, by limit

	// Of all the stream's attempts, whenever they were emitted, so many reached
	// the server within the window, and so many of those were rejected.
	AttemptsInWindow, RejectedInWindow int64

	// Waits are from an event's emission until the verdict on its last attempt.
	Waits Durations
	// Of all those waits, this much was spent in the server's queues, and this much between retries.
	QueuedSeconds, BackoffSeconds float64
	SendingSeconds                float64 // the sum of the attempts' latencies

	// Bins divide the time from Start into equal parts, up to the last that holds anything.
	Start, Bin time.Duration
	until      time.Duration // the end of the window
	Bins       []Bin
}

// A Bin is one part of a Flow's timeline.
type Bin struct {
	Fates    [fates]int64 // of the events that were emitted during it
	Attempts int64        // those that reached the server during it
}

// A timeline starts with bins of one second, and widens them whenever it would pass maxBins.
const maxBins = 150

// binWidths are round, and each is a multiple of the one before. Past the last, the width doubles.
var binWidths = []time.Duration{
	time.Second, 2 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute,
	10 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour,
}

func newFlow(start, until time.Duration) *Flow {
	return &Flow{Start: start, until: until, Bin: binWidths[0], RejectedBy: map[int32]int64{}}
}

// Dropped returns how many events never left the client.
func (f *Flow) Dropped() int64 { return f.Fates[Overflowed] + f.Fates[Filtered] }

// Lost returns how many events were never stored or served, whoever dropped them.
func (f *Flow) Lost() int64 { return f.Dropped() + f.Fates[Rejected] }

// Emitted returns how many events the program emitted.
func (f *Flow) Emitted() int64 { return f.Lost() + f.Fates[Delivered] }

// WithDelivered returns the flow of clients that do not retry, at a server that admitted only
// some of what they sent. Nothing says which, so it has no timeline.
func (f *Flow) WithDelivered(delivered int64) *Flow {
	changed := *f
	rejected := min(f.AttemptsInWindow-delivered, f.Attempts)
	changed.Fates[Delivered], changed.Fates[Rejected], changed.Bins = f.Attempts-rejected, rejected, nil
	return &changed
}

// add counts an attempt or a dropped event. Its fate is final unless it is retried, after a delay.
func (f *Flow) add(a *attempt, fate Fate, retried bool, delay time.Duration) {
	sent := a.Observed != limiter.Dropped
	if sent && f.inWindow(a.At) {
		f.AttemptsInWindow++
		f.RejectedInWindow += bitset.Bit(fate == Rejected)
		f.binAt(a.At).Attempts++
	}
	if !f.inWindow(a.emitted) {
		return
	}
	if sent {
		f.Attempts++
		f.MostAttempts = max(f.MostAttempts, int(a.attempts))
		f.QueuedSeconds += float64(a.decision.At-a.At) / float64(time.Second)
		f.SendingSeconds += float64(a.Latency) / float64(time.Second)
	}
	if fate == Rejected {
		f.RejectedBy[a.decision.Limit]++
	}
	if a.decision.RetryAfter > 0 {
		f.RetryAfters++
	}
	if retried {
		f.Retried++
		f.BackoffSeconds += (RejectionTime + delay).Seconds()
		return
	}
	f.Fates[fate]++
	f.binAt(a.emitted).Fates[fate]++
	if sent {
		f.Waits.add(a.decision.At - a.emitted)
	}
}

func (f *Flow) inWindow(at time.Duration) bool { return at >= f.Start && at < f.until }

func (f *Flow) binAt(at time.Duration) *Bin {
	elapsed := at - f.Start
	for elapsed >= maxBins*f.Bin {
		f.widenBins()
	}
	i := int(elapsed / f.Bin)
	for len(f.Bins) <= i {
		f.Bins = append(f.Bins, Bin{})
	}
	return &f.Bins[i]
}

func (f *Flow) widenBins() {
	factor := 2
	if i := slices.Index(binWidths, f.Bin); i >= 0 && i+1 < len(binWidths) {
		factor = int(binWidths[i+1] / f.Bin)
	}
	wider := make([]Bin, (len(f.Bins)+factor-1)/factor)
	for i, bin := range f.Bins {
		wider[i/factor].Attempts += bin.Attempts
		for fate, n := range bin.Fates {
			wider[i/factor].Fates[fate] += n
		}
	}
	f.Bins, f.Bin = wider, time.Duration(factor)*f.Bin
}

// Durations is a histogram whose bins are less than 1% wide.
type Durations struct {
	Count   int64
	Seconds float64 // in all
	Max     time.Duration

	bins map[uint64]*durationBin // without the zeros
}

type durationBin struct {
	count   int64
	longest time.Duration
}

func (d *Durations) add(duration time.Duration) {
	d.Count++
	if duration == 0 {
		return
	}
	d.Seconds += duration.Seconds()
	d.Max = max(d.Max, duration)
	// A float's exponent and first 7 bits sort as the float does, and divide each doubling into 128 bins.
	key := math.Float64bits(float64(duration)) >> (52 - 7)
	bin := d.bins[key]
	if bin == nil {
		if d.bins == nil {
			d.bins = map[uint64]*durationBin{}
		}
		bin = &durationBin{}
		d.bins[key] = bin
	}
	bin.count++
	bin.longest = max(bin.longest, duration)
}

// Percentile returns a duration that the given percentage of them did not exceed. It is at most 1% too long.
func (d *Durations) Percentile(percent int64) time.Duration {
	longer := d.Count * (100 - percent) / 100
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(d.bins))) {
		longer -= d.bins[key].count
		if longer < 0 {
			return d.bins[key].longest
		}
	}
	return 0
}
