package tally

import (
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

const (
	// samplesPerStep is how often a key's level is sampled in each KeyDetail.Step.
	samplesPerStep = 32
	// fewEvents is the most events between two samples for the level to be sampled after each of them.
	fewEvents = 4
)

// A keyFollower is a limiter.Group that fills in the KeyDetail of one key as it decides.
type keyFollower struct {
	limiter.Group
	limit int // within the group
	keyOf []int32

	detail     *KeyDetail
	line       *Timeline
	now        second
	start, end time.Duration
	nextSample time.Duration

	// If other keys cannot affect this one, only its own events are decided, and they are gathered here.
	isAlone     bool
	own         []limiter.Event
	ownRejected []bitset.Bits
}

func newKeyFollower(
	group limiter.Group, limits []limiter.Limit, limit int, detail *KeyDetail, line *Timeline,
) *keyFollower {
	f := &keyFollower{
		Group: group, limit: limit, keyOf: limits[limit].Keys.Of, detail: detail, line: line,
		start: time.Duration(line.Start), end: time.Duration(line.End), nextSample: time.Duration(line.Start),
	}
	if hasIndependentKeys(group) && !limits[limit].Total {
		f.isAlone = true
		for range limits {
			f.ownRejected = append(f.ownRejected, bitset.New(sim.BatchSize))
		}
	}
	return f
}

func hasIndependentKeys(group limiter.Group) bool {
	keyed, ok := group.(limiter.IndependentKeys)
	return ok && keyed.KeysAreIndependent()
}

// Decide sets no bits of rejected if the key is followed alone.
func (f *keyFollower) Decide(events []limiter.Event, first int, rejected []bitset.Bits) {
	if f.isAlone {
		events, first, rejected = f.ownEvents(events[first:]), 0, f.ownRejected
	}
	f.decideAndSample(events, first, rejected)
	f.count(events, sim.FirstAt(events, first, f.start), rejected[f.limit])
}

func (f *keyFollower) ownEvents(events []limiter.Event) []limiter.Event {
	// Whether an event is the key's is as good as random, so this does not branch on it.
	var indexes [sim.BatchSize]uint16
	keyOf, key, count := f.keyOf, f.detail.id, uint(0)
	for i := range events {
		indexes[count%sim.BatchSize] = uint16(i)
		count += uint(bitset.Bit(keyOf[events[i].Sender] == key))
	}
	own := f.own[:0]
	for _, i := range indexes[:count] {
		own = append(own, events[i])
	}
	for _, bits := range f.ownRejected {
		clear(bits)
	}
	f.own = own
	return own
}

func (f *keyFollower) decideAndSample(events []limiter.Event, first int, rejected []bitset.Bits) {
	for first < len(events) {
		f.sampleUntil(events[first].At)
		to := sim.FirstAt(events, first, f.nextSample)
		// Where events are few or come in a clump, sample after each instant: a dip may be brief.
		if to-first <= fewEvents || events[first].At == events[first+fewEvents].At {
			to = sim.FirstAt(events, first, events[first].At+1)
		}
		f.Group.Decide(events[:to], first, rejected)
		if last := &events[to-1]; last.At >= f.start {
			f.sample(last.At)
		}
		first = to
	}
}

// count adds the key's events from an index on to the detail's series.
func (f *keyFollower) count(events []limiter.Event, from int, rejected bitset.Bits) {
	for from < len(events) {
		if events[from].At >= f.now.end {
			f.now = f.line.secondOf(events[from].At)
		}
		to := sim.FirstAt(events, from, f.now.end)
		var own, ownRejected int64
		for i := from; i < to; i++ {
			isOwn := bitset.Bit(f.keyOf[events[i].Sender] == f.detail.id) & bitset.Bit(events[i].Reaches())
			own += isOwn
			ownRejected += isOwn & bitset.Bit(rejected.Has(i))
		}
		f.detail.Events.add(f.now, own)
		f.detail.Passed.add(f.now, own-ownRejected)
		f.detail.Rejected.add(f.now, ownRejected)
		from = to
	}
}

func (f *keyFollower) Reset(at time.Duration, limit, replica int) {
	f.sampleUntil(at - 1)
	f.Group.Reset(at, limit, replica)
}

func (f *keyFollower) Stats() []limiter.Stats {
	f.sampleUntil(f.end)
	return f.Group.Stats()
}

func (f *keyFollower) sampleUntil(at time.Duration) {
	for ; f.nextSample <= at; f.nextSample += f.detail.Step/samplesPerStep + 1 {
		f.sample(f.nextSample)
	}
}

func (f *keyFollower) sample(at time.Duration) {
	for replica, levels := range f.detail.Remaining {
		step := min(int((at-f.start)/f.detail.Step), len(levels)-1)
		levels[step] = min(levels[step], f.Remaining(at, f.limit, replica, f.detail.id))
	}
}

// A groupWithFollowers is a group, and then followers that each decide one key's events apart from it.
type groupWithFollowers []limiter.Group

func (all groupWithFollowers) Decide(events []limiter.Event, first int, rejected []bitset.Bits) {
	for _, g := range all {
		g.Decide(events, first, rejected)
	}
}

func (all groupWithFollowers) Enforce(limit int, on bool) {
	for _, g := range all {
		g.Enforce(limit, on)
	}
}

func (all groupWithFollowers) Reset(at time.Duration, limit, replica int) {
	for _, g := range all {
		g.Reset(at, limit, replica)
	}
}

func (all groupWithFollowers) Remaining(at time.Duration, limit, replica int, key int32) float64 {
	return all[0].Remaining(at, limit, replica, key)
}

func (all groupWithFollowers) ClearStats() { all[0].ClearStats() }

func (all groupWithFollowers) Stats() []limiter.Stats {
	for _, follower := range all[1:] {
		follower.Stats() // which ends its detail
	}
	return all[0].Stats()
}
