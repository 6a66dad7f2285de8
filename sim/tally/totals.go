package tally

import (
	"cmp"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// topKeys is how many keys a LimitResult names.
const topKeys = 10

// finish adds up what the tally counted by sender and by stream.
func (y *tally) finish(stats []limiter.Stats) *Result {
	r := y.result
	for i, counts := range y.byStream {
		s, quiet, noisy := &r.Streams[i], counts[0], counts[1]
		s.Noisy, s.Collateral, s.Rejected = noisy[0]+noisy[1], quiet[1], quiet[1]+noisy[1]
		s.Events = quiet[0] + quiet[1] + s.Noisy
		r.Events += s.Events
		r.Rejected += s.Rejected
		r.Collateral += s.Collateral
		r.Noisy += s.Noisy
		r.Exempt += s.Exempt
	}
	r.Admitted = r.Events - r.Rejected
	for limit := range r.Limits {
		y.finishLimit(limit, stats[y.firstLimit+limit])
	}
	for _, out := range y.binding.Skipped {
		r.SkippedLimits = append(r.SkippedLimits, out.Name)
	}
	if y.tokens != nil {
		y.tokens.finish()
	}
	if y.compare != nil {
		r.Comparison = y.compare.Totals()
		r.Comparison.Failed = y.failed
	}
	return r
}

func (y *tally) finishLimit(limit int, stats limiter.Stats) {
	r := &y.result.Limits[limit]
	keys := r.Limit.Keys
	events := make([]int64, len(keys.Names))
	r.Events, r.Admitted = y.result.Events, y.result.Admitted
	for sender, n := range y.bySender {
		switch key := keys.Of[sender]; key {
		case limiter.NotCovered:
			r.Events -= n
			r.Admitted -= n - y.rejectedBySender[sender]
		case limiter.Unmetered:
			r.Unmetered += n - y.rejectedBySender[sender]
		default:
			events[key] += n
		}
	}
	r.Top, r.Busiest, r.MostLost = []Key{}, []Key{}, []Key{}
	lost := y.lostByKey(limit)
	for key, n := range events {
		if n > 0 {
			r.Keys++
			k := Key{Key: keys.Names[key], Events: n, Rejected: y.byKey[limit][key], Lost: lost[key], id: int32(key)}
			r.Top, r.Busiest = rank(r.Top, k, mostRejected), rank(r.Busiest, k, busiest)
			if k.Lost > 0 {
				r.MostLost = rank(r.MostLost, k, mostLost)
			}
		}
	}
	r.Details = stats.Details
	r.Numbers, r.NumberValues = stats.Numbers, map[string]int64{}
	for _, n := range stats.Numbers {
		r.NumberValues[n.Key] = n.Value
	}
	r.Worst = WorstOf(stats, keys)
}

// WorstOf returns a limit's worst window, or nil if none opened.
func WorstOf(stats limiter.Stats, keys *limiter.Keys) *Worst {
	w := stats.Worst
	if w == nil {
		return nil
	}
	return &Worst{
		Key: keys.Names[w.Key], Start: sim.Seconds(w.Start), Window: w.Length, Spent: w.Spent, Limit: w.Allowed,
		Multiple: w.Multiple(), id: w.Key,
	}
}

// lostByKey counts the events of each of a limit's keys that any limit rejected.
func (y *tally) lostByKey(limit int) []int64 {
	switch {
	case len(y.byKey) == 1:
		return y.byKey[limit]
	case y.rejectedBySender == nil: // every limit has one key
		return []int64{y.result.Rejected}
	}
	lost := make([]int64, len(y.byKey[limit]))
	for sender, key := range y.result.Limits[limit].Limit.Keys.Of {
		if key >= 0 {
			lost[key] += y.rejectedBySender[sender]
		}
	}
	return lost
}

// rank keeps the top keys in order.
func rank(top []Key, key Key, order func(a, b Key) int) []Key {
	if len(top) == topKeys && order(key, top[topKeys-1]) > 0 {
		return top
	}
	i, _ := slices.BinarySearchFunc(top, key, order)
	top = slices.Insert(top, i, key)
	return top[:min(len(top), topKeys)]
}

func mostRejected(a, b Key) int {
	if a.Rejected != b.Rejected {
		return cmp.Compare(b.Rejected, a.Rejected)
	}
	return busiest(a, b)
}

func mostLost(a, b Key) int {
	if a.Lost != b.Lost {
		return cmp.Compare(b.Lost, a.Lost)
	}
	return busiest(a, b)
}

func busiest(a, b Key) int {
	if a.Events != b.Events {
		return cmp.Compare(b.Events, a.Events)
	}
	return cmp.Compare(a.Key, b.Key)
}
