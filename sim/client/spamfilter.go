package client

import "time"

// The fixed numbers of client-go's core/v1 recorder.
const (
	QueueLength   = 1000            // events that may wait, besides the one being sent
	SpamBurst     = 25              // events about one object that pass at once
	SpamRefill    = 5 * time.Minute // one more passes each time that this goes by
	SpamCacheSize = 4096            // objects that the spam filter remembers
)

const spamQPS = float64(float32(float64(time.Second) / float64(SpamRefill)))

// An object is what a spam filter remembers of one key. Index 0 of the objects stands for none.
type object struct {
	bucket       bucket
	newer, older int32
}

// A spamFilter is one recorder's list of objects, from the most to the least recently used.
type spamFilter struct {
	newest, oldest int32
	size           int32
}

// allow reports whether an event about an object passes the filter.
func (f *spamFilter) allow(objects []object, id int32, at time.Duration) bool {
	if id != f.newest {
		f.moveToFront(objects, id)
	}
	return objects[id].bucket.allow(at, spamQPS, SpamBurst)
}

func (f *spamFilter) moveToFront(objects []object, id int32) {
	switch remembered := objects[id].newer != 0; {
	case remembered:
		f.unlink(objects, id)
	case f.size == SpamCacheSize:
		forgotten := f.oldest
		f.unlink(objects, forgotten)
		objects[forgotten] = object{}
	default:
		f.size++
	}
	objects[id].newer, objects[id].older = 0, f.newest
	if f.newest == 0 {
		f.oldest = id
	} else {
		objects[f.newest].newer = id
	}
	f.newest = id
}

// unlink takes an object that is not the newest out of the list.
func (f *spamFilter) unlink(objects []object, id int32) {
	newer, older := objects[id].newer, objects[id].older
	objects[newer].older = older
	if older == 0 {
		f.oldest = newer
	} else {
		objects[older].newer = newer
	}
}
