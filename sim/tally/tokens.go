package tally

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A tokenCounter is the part of a tally that follows tokens, and what passed uncounted.
type tokenCounter struct {
	result    *Result
	hasTokens bool
	clock     *sim.FaultClock
	// counts tells, by limit, whether a request that it misses is unmetered in
	// its stream's figures: the token limits, or all if there are none.
	counts []bool
	// covering lists each sender's limits, from starts[sender] on, since of many limits few apply to it.
	covering []int32
	starts   []int
	limits   []Tokens
	streams  []Tokens
	// The admitted requests that a token limit could not charge.
	noUsage, rejectedByServer int64
	hasLatency                bool
}

func newTokenCounter(t *sim.Traffic, faults limiter.Faults, r *Result) *tokenCounter {
	var limits []limiter.Limit
	for _, l := range r.Limits {
		limits = append(limits, l.Limit)
	}
	m := &tokenCounter{
		result: r, hasTokens: t.HasTokens, clock: sim.NewFaultClock(faults, limits, t.Replicas),
		limits: make([]Tokens, len(limits)), streams: make([]Tokens, len(r.Streams)),
	}
	anyTokens := limitsTokens(limits)
	for _, l := range limits {
		m.counts = append(m.counts, l.Tokens || !anyTokens)
	}
	m.listCovering(limits, t.Senders.Count)
	if t.HasTokens {
		r.Timeline.Tokens = r.Timeline.newSeries()
	}
	return m
}

func (m *tokenCounter) listCovering(limits []limiter.Limit, senders int) {
	m.starts = make([]int, senders+1)
	for sender := range senders {
		for i := range limits {
			if limits[i].Keys.Of[sender] != limiter.NotCovered {
				m.covering = append(m.covering, int32(i))
			}
		}
		m.starts[sender+1] = len(m.covering)
	}
}

func limitsTokens(limits []limiter.Limit) bool {
	return slices.ContainsFunc(limits, func(l limiter.Limit) bool { return l.Tokens })
}

func (m *tokenCounter) add(events []limiter.Event, rejected bitset.Bits) {
	var now second
	m.clock.Cut(events, func(from, to int, _ bool) {
		if !m.hasTokens && !slices.Contains(m.clock.Unenforced, true) {
			return
		}
		for i := from; i < to; i++ {
			event := &events[i]
			if !event.Reaches() || rejected.Has(i) {
				continue
			}
			m.admit(event)
			if event.Tokens > 0 {
				if event.At >= now.end {
					now = m.result.Timeline.secondOf(event.At)
				}
				m.result.Timeline.Tokens.add(now, int64(event.Tokens))
			}
		}
	})
}

func (m *tokenCounter) admit(event *limiter.Event) {
	tokens := int64(max(0, event.Tokens))
	missed, free := false, false
	m.hasLatency = m.hasLatency || event.Latency > 0
	for _, i := range m.covering[m.starts[event.Sender]:m.starts[event.Sender+1]] {
		limit := &m.result.Limits[i].Limit
		key := limit.Keys.Of[event.Sender]
		m.limits[i].Admitted += tokens
		noUsage := limit.Tokens && event.Tokens == limiter.NoTokens
		if key == limiter.Unmetered || m.clock.Unenforced[i] || noUsage {
			m.limits[i].Unmetered += tokens
			m.result.Limits[i].Unmetered += bitset.Bit(key != limiter.Unmetered) // the others are added up by sender
			missed, free = missed || m.counts[i], free || noUsage
		}
	}
	stream := &m.streams[event.Stream]
	stream.Admitted += tokens
	stream.Unmetered += tokens * bitset.Bit(missed)
	if free && event.Observed == limiter.Rejected {
		m.rejectedByServer++
	} else if free {
		m.noUsage++
	}
}

func (m *tokenCounter) finish() {
	r := m.result
	r.DutyCycle = dutyCycle(r.Faults.Outages, &r.Timeline)
	for i := range r.Limits {
		name := r.Limits[i].Name
		outages := slices.DeleteFunc(slices.Clone(r.Faults.Outages),
			func(l limiter.Outage) bool { return !l.Covers(name) })
		r.Limits[i].DutyCycle = dutyCycle(outages, &r.Timeline)
	}
	if !m.hasTokens {
		return
	}
	r.Tokens = &Tokens{}
	for i := range r.Limits {
		r.Limits[i].Tokens = &m.limits[i]
	}
	for i := range r.Streams {
		r.Streams[i].Tokens, r.Streams[i].DutyCycle = &m.streams[i], r.DutyCycle
		r.Tokens.Admitted += m.streams[i].Admitted
		r.Tokens.Unmetered += m.streams[i].Unmetered
	}
}

// setExcess compares a result with that of the same traffic with no outage.
func setExcess(r, steady *Result) {
	r.Tokens.Excess = r.Tokens.Admitted - steady.Tokens.Admitted
	for i, l := range r.Limits {
		l.Tokens.Excess = l.Tokens.Admitted - steady.Limits[i].Tokens.Admitted
	}
	for i, s := range r.Streams {
		s.Tokens.Excess = s.Tokens.Admitted - steady.Streams[i].Tokens.Admitted
	}
}

// dutyCycle returns the share of the timeline during which any of the outages is on.
func dutyCycle(outages []limiter.Outage, line *Timeline) float64 {
	start, end := time.Duration(line.Start), time.Duration(line.End)
	if len(outages) == 0 || end == start {
		return 0
	}
	if len(outages) == 1 {
		return float64(outages[0].Before(end)-outages[0].Before(start)) / float64(end-start)
	}
	// Outages may overlap, so walk their changes.
	const most = 1_000_000
	queue, on := limiter.NewOutageQueue(outages), 0
	count := func(_ *limiter.Outage, change int) { on += change }
	var unenforced time.Duration
	at := start
	for range most {
		queue.Advance(at, count)
		next := min(queue.Next(), end)
		if on > 0 {
			unenforced += next - at
		}
		if next == end {
			return float64(unenforced) / float64(end-start)
		}
		at = next
	}
	// There are too many to walk, so sample a random moment in each of many equal parts of the rest.
	random, part := rand.New(rand.NewPCG(0, 0)), float64(end-at)/most
	sampled := float64(unenforced)
	for i := range most {
		queue.Advance(at+time.Duration((float64(i)+random.Float64())*part), count)
		if on > 0 {
			sampled += part
		}
	}
	return sampled / float64(end-start)
}
