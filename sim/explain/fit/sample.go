package fit

import "slices"

// sampleAdmissions is how many admissions a sample takes on each side of a key's first rejection.
const sampleAdmissions = 4000

// sample returns a small part of large evidence, or nil. Whatever explains the whole explains the part,
// so a quick search of the part leaves little of the whole to be searched.
func (e *Evidence) sample() *Evidence {
	if e.admitted < 8*sampleAdmissions {
		return nil
	}
	part := &Evidence{}
	for i := 0; i < len(e.keys) && part.admitted < sampleAdmissions; i++ {
		if h := &e.keys[i]; len(h.rejections) > 0 {
			part.add(h.aroundFirstRejection())
		}
	}
	return part
}

func (h *history) aroundFirstRejection() history {
	first := h.rejections[0]
	start, end := max(0, first.surely-sampleAdmissions), min(len(h.admitted.from), first.maybe+sampleAdmissions)
	part := history{admitted: intervals{h.admitted.from[start:end], h.admitted.to[start:end]}, fresh: h.fresh,
		since: h.since}
	if start > 0 {
		part.fresh, part.since = false, h.admitted.to[start-1]
	}
	// A rejection stays only if every admission that may have come before it does.
	kept := len(h.rejected.to)
	if end < len(h.admitted.from) {
		kept, _ = slices.BinarySearch(h.rejected.to, h.admitted.from[end])
	}
	part.rejected = intervals{h.rejected.from[:kept], h.rejected.to[:kept]}
	part.placeRejections()
	return part
}
