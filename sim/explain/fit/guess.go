package fit

import "math"

// GuessBucket returns a bucket that comes near the verdicts, for when none explains them all.
// It is only a guess, with no range. It returns false if there is too little to go on.
func (e *Evidence) GuessBucket() (rate, capacity float64, ok bool) {
	const (
		emptyFor      = 1.5 // seconds between two rejections, in which a bucket is taken not to have filled
		leastAdmitted = 10
		margin        = 1.02 // keeps a small error in the rate from adding up over a long flood
	)
	// Between two rejections the bucket is empty at both ends, so it admits just what it is refilled with.
	var admitted, seconds float64
	for _, h := range e.keys {
		for i := 1; i < len(h.rejections); i++ {
			before, r := h.rejections[i-1], h.rejections[i]
			if r.from-before.from <= emptyFor {
				admitted += float64(r.surely - before.surely)
				seconds += r.from - before.from
			}
		}
	}
	if admitted < leastAdmitted || seconds == 0 {
		return 0, 0, false
	}
	rate = admitted / seconds
	for i := range e.keys {
		if h := &e.keys[i]; len(h.rejections) > 0 {
			needed, _ := h.tokensNeeded(rate * margin)
			capacity = max(capacity, needed)
		}
	}
	return rate, max(1, math.Ceil(capacity)), true
}
