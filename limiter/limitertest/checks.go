package limitertest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

func checkReached(spec limiter.GroupSpec, events []limiter.Event) error {
	decisions := start(spec).decide(events)
	for limit := range spec.Limits {
		if !anyRejected(decisions, limit) {
			return fmt.Errorf("%s rejects none of the suite's events; lower it", spec.Limits[limit].Name)
		}
	}
	return nil
}

func checkBatches(spec limiter.GroupSpec, events []limiter.Event) error {
	whole := start(spec)
	want, wantStats := whole.decide(events), whole.Stats()
	random := rand.New(rand.NewPCG(3, 4))
	for _, size := range []int{1, 63, 64, 65, 1000} {
		split := start(spec)
		var got []decision
		for batch := range slices.Chunk(events, size) {
			got = append(got, split.decideInParts(batch, func() int { return 1 + random.IntN(200) })...)
		}
		if err := compare(fmt.Sprintf("in batches of %d", size), got, want); err != nil {
			return err
		}
		if stats := split.Stats(); !reflect.DeepEqual(stats, wantStats) {
			return fmt.Errorf("in batches of %d, the statistics are %+v, not %+v", size, stats, wantStats)
		}
	}
	return nil
}

func checkPassedOver(spec limiter.GroupSpec, events []limiter.Event) error {
	var got []decision
	var reaching []limiter.Event
	for _, d := range start(spec).decide(events) {
		if d.Reaches() {
			got = append(got, d)
			d.Observed = limiter.Unknown // a real server's verdict must not sway the group either
			reaching = append(reaching, d.Event)
		} else if len(d.rejectedBy) > 0 {
			return fmt.Errorf("the %s event at %s is rejected", d.Observed, d.At)
		}
	}
	return compare("among exempt and failed events", got, start(spec).decide(reaching))
}

func checkReading(spec limiter.GroupSpec, events []limiter.Event) error {
	r := start(spec)
	var got []decision
	for batch := range slices.Chunk(events, 50) {
		for limit := range spec.Limits {
			r.remaining(batch[0].At, limit, int(batch[0].Replica))
		}
		r.ClearStats()
		got = append(got, r.decide(batch)...)
	}
	return compare("after Remaining and ClearStats", got, start(spec).decide(events))
}

func checkResetReplica(spec limiter.GroupSpec, events []limiter.Event) error {
	first, second, at := halves(events)
	kept := start(spec)
	kept.decide(first)
	withoutReset, fromNew := kept.decide(second), start(spec).decide(second)
	for replica := range uint8(replicas) {
		r := start(spec)
		r.decide(first)
		for limit := range spec.Limits {
			r.Reset(at, limit, int(replica))
		}
		got, other := r.decide(second), (replica+1)%replicas
		err := cmp.Or(
			compare("after a reset", onReplica(got, replica), onReplica(fromNew, replica)),
			compare("after another replica's reset", onReplica(got, other), onReplica(withoutReset, other)))
		if err != nil {
			return err
		}
	}
	return nil
}

func checkResetLimit(spec limiter.GroupSpec, events []limiter.Event) error {
	first, _, at := halves(events)
	kept := start(spec)
	kept.decide(first)
	for reset := range spec.Limits {
		r := start(spec)
		r.decide(first)
		r.Reset(at, reset, 0)
		if !r.isUnspent(at, reset, 0) {
			return fmt.Errorf("after its reset, %s has %v left", spec.Limits[reset].Name, r.remaining(at, reset, 0))
		}
		for other := range spec.Limits {
			if other != reset && !slices.Equal(r.remaining(at, other, 0), kept.remaining(at, other, 0)) {
				return fmt.Errorf("a reset of %s changes %s", spec.Limits[reset].Name, spec.Limits[other].Name)
			}
		}
	}
	return nil
}

// checkResetCharges has one response end at the very time of a reset, or just before it.
func checkResetCharges(spec limiter.GroupSpec, _ []limiter.Event) error {
	const at = time.Second
	for limit, l := range spec.Limits {
		sender := slices.IndexFunc(l.Keys.Of, func(key int32) bool { return key >= 0 })
		if !l.Tokens || sender < 0 {
			continue
		}
		for _, end := range []time.Duration{at - 1, at} {
			r := start(spec)
			r.decide([]limiter.Event{{Sender: int32(sender), Tokens: 1, Latency: end}})
			r.Reset(at, limit, 0)
			if lost := r.isUnspent(at, limit, 0); lost != (end < at) {
				return fmt.Errorf("%s is reset at %s, and a response ends at %s: it is %t that its charge is lost",
					l.Name, at, end, lost)
			}
		}
	}
	return nil
}

func checkEnforceAll(spec limiter.GroupSpec, events []limiter.Event) error {
	// The gap is short, so that whatever was wrongly counted in it still matters afterwards.
	from, to := len(events)/4, len(events)/4+200
	before, during, after := events[:from], events[from:to], events[to:]
	r, unaware := start(spec), start(spec)
	r.decide(before)
	unaware.decide(before)
	r.enforceAll(false)
	for _, d := range r.decide(during) {
		if len(d.rejectedBy) > 0 {
			return fmt.Errorf("the event at %s is rejected while every limit is off", d.At)
		}
	}
	r.enforceAll(true)
	return compare("once the limits are on again", r.decide(after), unaware.decide(after))
}

func checkEnforceOne(spec limiter.GroupSpec, events []limiter.Event) error {
	first, _, at := halves(events)
	for off, l := range spec.Limits {
		r := start(spec)
		r.Enforce(off, false)
		decisions := r.decide(first)
		r.Enforce(off, true) // before the last responses end, which must not be charged to it
		for limit, other := range spec.Limits {
			if rejects := anyRejected(decisions, limit); rejects != (limit != off) {
				return fmt.Errorf("while %s is off, it is %t that %s rejects events", l.Name, rejects, other.Name)
			}
		}
		if !r.isUnspent(at, off, 0) {
			return fmt.Errorf("%s counted events while it was off, and has %v left", l.Name, r.remaining(at, off, 0))
		}
	}
	return nil
}

// checkIDs also replays each group twice, which finds state that its instances share.
func checkIDs(specs []limiter.GroupSpec, events []limiter.Event) error {
	byID := map[string][]decision{}
	for _, spec := range specs {
		if byID[spec.ID] == nil {
			byID[spec.ID] = start(spec).decide(events)
		}
		what := fmt.Sprintf("in another group with the ID %q", spec.ID)
		if err := compare(what, start(spec).decide(events), byID[spec.ID]); err != nil {
			return err
		}
	}
	return nil
}
