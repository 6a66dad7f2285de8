package plan

import (
	"slices"
	"sort"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// A flood is a run of one stream's noisy events in one bucket.
type flood struct {
	from, to time.Duration
	instants int64 // distinct arrival times
	events   int64 // past the warm-up
	shared   bool  // quiet events use the bucket too, so the limit must admit the flood
}

// endsBefore reports whether a silence until some time is too long to be part
// of the flood. A slow or batched flood is mostly silence, so its own pace counts.
func (f *flood) endsBefore(at, pause time.Duration) bool {
	const enoughForAPace, paces = 10, 50
	silence := at - f.to
	return silence > pause && f.instants >= enoughForAPace && silence/paces > (f.to-f.from)/time.Duration(f.instants-1)
}

// A track is all of one stream's floods in one bucket, in order.
type track struct {
	stream  uint16
	floods  []flood
	senders []int32
	next    *track // in the same bucket
}

// begunBy returns the floods that have begun by a time.
func (t *track) begunBy(at time.Duration) []flood {
	return t.floods[:sort.Search(len(t.floods), func(i int) bool { return t.floods[i].from > at })]
}

// count returns the track's events, by whether they have the bucket to themselves.
func (t *track) count() (alone, shared int64) {
	for _, f := range t.floods {
		if f.shared {
			shared += f.events
		} else {
			alone += f.events
		}
	}
	return alone, shared
}

// inStream is a sender or a key, as far as it belongs to one stream.
type inStream struct {
	id     int32
	stream uint16
}

// A floodMap finds, in one pass, where floods run in a limit's buckets and
// whether quiet events run there at the same time.
type floodMap struct {
	keys  *limiter.Keys
	start time.Duration
	pause time.Duration // the least silence that can end a flood

	buckets  []bucketUse // by key
	byKey    map[inStream]*track
	bySender map[inStream]*track
	recent   []*track // by sender: spares most events the maps
}

type bucketUse struct {
	lastQuiet, lastNoisy time.Duration
	tracks               *track
}

func newFloodMap(keys *limiter.Keys, start, pause time.Duration) *floodMap {
	return &floodMap{
		keys: keys, start: start, pause: pause,
		buckets: slices.Repeat([]bucketUse{{lastQuiet: -1, lastNoisy: -1}}, len(keys.Names)),
		byKey:   map[inStream]*track{}, bySender: map[inStream]*track{}, recent: make([]*track, len(keys.Of)),
	}
}

func (m *floodMap) read(events []limiter.Event) {
	keyOf, buckets := m.keys.Of, m.buckets
	for i := range events {
		e := &events[i]
		key := keyOf[e.Sender]
		if key < 0 || !e.Reaches() {
			continue
		}
		if b := &buckets[key]; e.Noisy {
			m.addNoisy(e, b)
		} else if e.At >= m.start {
			if b.lastQuiet = e.At; b.lastNoisy == e.At {
				b.shareInstant()
			}
		}
	}
}

func (*floodMap) again() bool { return false }

func (m *floodMap) addNoisy(e *limiter.Event, b *bucketUse) {
	t := m.recent[e.Sender]
	if t == nil || t.stream != e.Stream {
		t = m.join(e)
	}
	f := &t.floods[len(t.floods)-1]
	if f.endsBefore(e.At, m.pause) {
		t.floods = append(t.floods, flood{from: e.At, to: e.At, instants: 1})
		f = &t.floods[len(t.floods)-1]
	}
	if e.At > f.to {
		f.instants++
	}
	if e.At >= m.start {
		f.events++
	}
	f.to, f.shared, b.lastNoisy = e.At, f.shared || b.lastQuiet >= f.from, e.At
}

// join puts a noisy event's sender on the track of its stream and key.
func (m *floodMap) join(e *limiter.Event) *track {
	sender, key := inStream{e.Sender, e.Stream}, inStream{m.keys.Of[e.Sender], e.Stream}
	t := m.byKey[key]
	if t == nil {
		b := &m.buckets[key.id]
		t = &track{stream: e.Stream, floods: []flood{{from: e.At, to: e.At, instants: 1}}, next: b.tracks}
		m.byKey[key], b.tracks = t, t
	}
	if m.bySender[sender] == nil {
		m.bySender[sender], t.senders = t, append(t.senders, e.Sender)
	}
	m.recent[e.Sender] = t
	return t
}

// shareInstant handles a quiet event that ties with what may be a flood's last.
func (b *bucketUse) shareInstant() {
	for t := b.tracks; t != nil; t = t.next {
		if f := &t.floods[len(t.floods)-1]; f.to == b.lastNoisy {
			f.shared = true
		}
	}
	b.lastNoisy = -1
}

// shares reports whether a noisy event belongs to a flood that the limit must admit.
func (m *floodMap) shares(e *limiter.Event) bool {
	t := m.recent[e.Sender]
	if t.stream != e.Stream {
		t = m.bySender[inStream{e.Sender, e.Stream}]
	}
	floods := t.floods
	if len(floods) > 1 {
		floods = t.begunBy(e.At)
	}
	return floods[len(floods)-1].shared
}

// has reports whether some flood, in its bucket, passes a test.
func (m *floodMap) has(test func(*flood, *bucketUse) bool) bool {
	for key, t := range m.byKey {
		for i := range t.floods {
			if test(&t.floods[i], &m.buckets[key.id]) {
				return true
			}
		}
	}
	return false
}

func isShared(f *flood, _ *bucketUse) bool { return f.shared }

func isIgnored(f *flood, _ *bucketUse) bool { return !f.shared }

// isFollowed reports whether quiet events may find the bucket drained by a flood that was ignored.
func isFollowed(f *flood, b *bucketUse) bool { return !f.shared && b.lastQuiet >= f.from }

// lastIgnored returns the flood that most recently had a bucket to itself, if any had.
func (m *floodMap) lastIgnored(key int32, at time.Duration) (last *flood, on *track) {
	for t := m.buckets[key].tracks; t != nil; t = t.next {
		floods := t.begunBy(at)
		for i := range slices.Backward(floods) {
			if f := &floods[i]; !f.shared {
				if last == nil || f.to > last.to {
					last, on = f, t
				}
				break
			}
		}
	}
	return last, on
}
