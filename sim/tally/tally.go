package tally

import (
	"slices"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/compare"
)

// A tally makes a Result from events and verdicts, whether predicted or observed.
type tally struct {
	result     *Result
	traffic    *sim.Traffic
	binding    *limiter.Binding
	firstLimit int // in Batch.Rejected

	bySender []int64       // events
	byStream [][2][2]int64 // events, by whether noisy and whether rejected
	// Rejections by sender. Only a limit that passes over some senders, or has keys and is not alone, needs them.
	rejectedBySender []int64
	byKey            [][]int64 // rejections, by limit and key
	failed, dropped  int64
	wasted           []*wastedTokens
	tokens           *tokenCounter
	compare          *compare.Counter

	// The current batch, a bit for each event.
	rejected, noisy, collateral, passedOver bitset.Bits
}

func newTally(t *sim.Traffic, faults limiter.Faults, config string, binding *limiter.Binding, firstLimit int) *tally {
	result := &Result{
		Kind:   binding.Kind,
		Config: config, Traffic: t.Name, Replicas: t.Replicas, Estimate: t.Estimate, Notes: t.Notes,
		Faults: faults, RejectedByFairness: t.RejectedByFairness, Requests: t.FromGateway,
		Limits: []LimitResult{}, Findings: []limiter.Finding{}, Expectations: []Expectation{},
		Timeline: newTimeline(t, len(binding.Limits)),
	}
	for _, name := range t.Streams {
		result.Streams = append(result.Streams, StreamResult{Name: name})
	}
	y := &tally{
		result: result, traffic: t, binding: binding, firstLimit: firstLimit,
		bySender: make([]int64, t.Senders.Count), byStream: make([][2][2]int64, len(t.Streams)),

		rejected: bitset.New(sim.BatchSize), noisy: bitset.New(sim.BatchSize), collateral: bitset.New(sim.BatchSize),
		passedOver: bitset.New(sim.BatchSize),
	}
	for limit, l := range binding.Limits {
		if l.Total && len(binding.Limits) > 1 {
			y.wasted = append(y.wasted, newWastedTokens(limit, t.Replicas))
		}
		result.Limits = append(result.Limits, LimitResult{Name: l.Name, Terms: l.Terms, Limit: l})
		y.byKey = append(y.byKey, make([]int64, len(l.Keys.Names)))
		keyedAmongOthers := len(l.Keys.Names) > 1 && len(binding.Limits) > 1
		noKey := func(key int32) bool { return key < 0 }
		if y.rejectedBySender == nil && (keyedAmongOthers || slices.ContainsFunc(l.Keys.Of, noKey)) {
			y.rejectedBySender = make([]int64, t.Senders.Count)
		}
	}
	if t.HasTokens || len(faults.Outages) > 0 {
		y.tokens = newTokenCounter(t, faults, result)
	}
	if t.HasVerdicts {
		result.Basis, y.compare = Observed, compare.NewCounter(t, binding)
		result.Timeline.Observed = result.Timeline.newSeries()
	}
	if !result.Profile() {
		result.Basis = Predicted
	}
	return y
}

func (y *tally) add(b *sim.Batch) error {
	events, byLimit := b.Events, b.Rejected[y.firstLimit:][:len(y.byKey)]
	clear(y.rejected)
	for _, set := range byLimit {
		y.rejected.Or(set)
	}
	y.countEvents(events)
	if y.rejectedBySender != nil {
		for i := range y.rejected.All {
			y.rejectedBySender[events[i].Sender]++
		}
	}
	for limit, set := range byLimit {
		y.countRejections(events, limit, set)
	}
	if y.compare != nil {
		y.compare.Add(events, byLimit, y.rejected)
	}
	for from := 0; from < len(events); {
		m := y.result.Timeline.secondOf(events[from].At)
		to := sim.FirstAt(events, from, m.end)
		y.countSecond(m, byLimit, from, to)
		from = to
	}
	for _, s := range y.wasted {
		s.add(y, events, byLimit)
	}
	if y.tokens != nil {
		y.tokens.add(events, y.rejected)
	}
	return nil
}

// countEvents is the only loop of a tally that visits every event.
func (y *tally) countEvents(events []limiter.Event) {
	clear(y.passedOver)
	clear(y.noisy)
	clear(y.collateral)
	bySender, byStream := y.bySender, y.byStream
	for word := 0; word*64 < len(events); word++ {
		chunk := events[word*64 : min(len(events), word*64+64)]
		rejected, noisy := y.rejected[word], uint64(0)
		for i := range chunk {
			event := &chunk[i]
			if !event.Reaches() {
				y.passOver(event, word*64+i)
				continue
			}
			isNoisy := uint64(bitset.Bit(event.Noisy))
			noisy |= isNoisy << (i & 63)
			bySender[event.Sender]++
			byStream[event.Stream][isNoisy&1][rejected>>(i&63)&1]++
		}
		y.noisy[word], y.collateral[word] = noisy, rejected&^noisy
	}
}

func (y *tally) passOver(event *limiter.Event, i int) {
	y.passedOver.Set(i)
	switch event.Observed {
	case limiter.Exempt:
		y.result.Streams[event.Stream].Exempt++
	case limiter.Failed:
		y.failed++
	case limiter.Dropped:
		y.dropped++
	}
}

func (y *tally) countRejections(events []limiter.Event, limit int, rejected bitset.Bits) {
	result, byKey := &y.result.Limits[limit], y.byKey[limit]
	count, noisy := rejected.CountWithin(y.noisy)
	if count == 0 {
		return
	}
	result.Rejected += count
	result.Collateral += count - noisy
	if result.First == nil {
		for i := range rejected.All {
			result.First = new(sim.Seconds(events[i].At))
			break
		}
	}
	if len(byKey) == 1 {
		byKey[0] += count
		return
	}
	keyOf := result.Limit.Keys.Of
	for i := range rejected.All {
		byKey[keyOf[events[i].Sender]]++
	}
}

func (y *tally) countSecond(m second, byLimit []bitset.Bits, from, to int) {
	line := &y.result.Timeline
	reached, rejected := int64(to-from)-y.passedOver.Count(from, to), y.rejected.Count(from, to)
	line.Events.add(m, reached)
	line.Admitted.add(m, reached-rejected)
	line.Quiet.add(m, reached-y.noisy.Count(from, to))
	if rejected > 0 {
		line.Rejected.add(m, rejected)
		line.Collateral.add(m, y.collateral.Count(from, to))
		for limit, set := range byLimit {
			line.Limits[limit].add(m, set.Count(from, to))
		}
	}
	if y.compare != nil {
		line.Observed.add(m, y.compare.ObservedInBatch().Count(from, to))
	}
}
