package engine

const maxRetryAfter = 32

// retryAfter is a level's Retry-After, in seconds. Only rejections move it, so a calm spell does not reset it.
type retryAfter struct {
	value   int64
	doubled int64 // the second in which it last did
	recent  [2 * maxRetryAfter]struct{ second, rejected int64 }
}

func newRetryAfter() retryAfter { return retryAfter{value: 1, doubled: -maxRetryAfter} }

// reject counts a rejection in a second of the server's clock, and returns the Retry-After that it is sent with.
func (r *retryAfter) reject(second int64) int64 {
	current := &r.recent[uint64(second)%uint64(len(r.recent))]
	if current.second != second || current.rejected == 0 {
		current.second, current.rejected = second, 0
		r.adjust(second)
	}
	current.rejected++
	return r.value
}

func (r *retryAfter) adjust(second int64) {
	rejected := int64(0)
	for _, past := range &r.recent {
		if second-past.second <= r.value {
			rejected += past.rejected
		}
	}
	switch {
	case rejected >= 3*r.value && second-r.doubled >= r.value:
		r.value, r.doubled = min(2*r.value, maxRetryAfter), second
	case rejected < r.value && r.value > 1:
		r.value--
	}
}
