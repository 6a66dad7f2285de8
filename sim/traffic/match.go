package traffic

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
)

// A matchingStream is one of a scenario's streams that takes recorded events.
type matchingStream struct {
	*scenarios.Stream
	index uint16 // its Event.Stream
}

// A matcher finds the first stream that matches an event, without trying the streams that cannot.
type matcher struct {
	streams   []matchingStream
	selectors []sharedSelector
	// Senders that the same selectors pick share one list of them.
	listOf []int32   // by sender: an index into lists
	lists  [][]int32 // indexes into selectors
}

// A sharedSelector is the match of one or more streams, which then differ in start and stop.
type sharedSelector struct {
	streams  []int  // indexes into matcher.streams, in order
	recorded []bool // by the stream that the trace gives an event: whether it is picked
}

// matchEvents moves each recorded event to the first stream that matches it.
func matchEvents(t *sim.Traffic, streams []scenarios.Stream) (*sim.Traffic, error) {
	matching, names := numberStreams(streams, t.Streams)
	if len(matching) == 0 {
		return t, nil
	}
	m, err := newMatcher(t, matching)
	if err != nil {
		return nil, err
	}
	matched := t.Edited(func() func([]limiter.Event) {
		active := make([]activeStream, len(m.selectors))
		return func(events []limiter.Event) {
			for i := range events {
				m.move(&events[i], events[i].At-t.Start, active)
			}
		}
	})
	matched.Streams = names
	if empty := firstEmpty(matched, matching); empty != nil {
		return nil, empty.Error("empty-match",
			fmt.Sprintf("%s matches no recorded event that an earlier stream has not taken", Selector(empty.Match)),
			"check its values, start and stop; values are exact, with * for any text")
	}
	return matched, nil
}

// numberStreams returns the streams that have a match, and the trace's stream names with theirs added.
func numberStreams(streams []scenarios.Stream, recorded []string) (matching []matchingStream, names []string) {
	names = slices.Clone(recorded)
	numbers := map[string]int{}
	for i, name := range slices.Backward(names) {
		numbers[name] = i
	}
	for i := range streams {
		s := &streams[i]
		if s.Match == nil {
			continue
		}
		if _, known := numbers[s.Name]; !known {
			numbers[s.Name], names = len(names), append(names, s.Name)
		}
		matching = append(matching, matchingStream{s, uint16(numbers[s.Name])})
	}
	return matching, names
}

func newMatcher(t *sim.Traffic, streams []matchingStream) (*matcher, error) {
	m := &matcher{streams: streams, listOf: make([]int32, t.Senders.Count), lists: [][]int32{nil}}
	index, known := newSenderIndex(t), map[string]int{}
	for i, s := range streams {
		key := fmt.Sprintf("%q", s.Match)
		if _, seen := known[key]; !seen {
			senders, recorded, err := index.find(s.Match)
			if err != nil {
				return nil, s.Error("empty-match", err.Error(), "match on an attribute that the trace has")
			}
			known[key] = len(m.selectors)
			m.addSelector(senders, recorded)
		}
		selector := &m.selectors[known[key]]
		selector.streams = append(selector.streams, i)
	}
	return m, nil
}

func (m *matcher) addSelector(senders []int32, recorded []bool) {
	number := int32(len(m.selectors))
	m.selectors = append(m.selectors, sharedSelector{recorded: recorded})
	extended := map[int32]int32{} // from a list to the same with this selector added
	for _, sender := range senders {
		old := m.listOf[sender]
		if _, made := extended[old]; !made {
			extended[old] = int32(len(m.lists))
			m.lists = append(m.lists, append(slices.Clip(m.lists[old]), number))
		}
		m.listOf[sender] = extended[old]
	}
}

// An activeStream is the first of a selector's streams that is open, from one time until another.
type activeStream struct {
	stream      int // or noStream
	from, until time.Duration
}

const noStream = math.MaxInt

// move puts an event in its stream. Active remembers, by selector, the answer for the time of the last event.
func (m *matcher) move(event *limiter.Event, at time.Duration, active []activeStream) {
	first := noStream
	for _, number := range m.lists[m.listOf[event.Sender]] {
		selector, now := &m.selectors[number], &active[number]
		if selector.streams[0] > first {
			break // later selectors have only later streams
		}
		if !selector.recorded[event.Stream] {
			continue
		}
		if at < now.from || at >= now.until {
			*now = m.activeAt(selector, at)
		}
		first = min(first, now.stream)
	}
	if first != noStream {
		event.Stream, event.Noisy = m.streams[first].index, event.Noisy || m.streams[first].Noisy
	}
}

func (m *matcher) activeAt(selector *sharedSelector, at time.Duration) activeStream {
	until := limiter.Forever
	for _, i := range selector.streams {
		switch s := m.streams[i]; {
		case at < s.Start:
			until = min(until, s.Start)
		case at < s.Stop:
			return activeStream{i, at, min(until, s.Stop)}
		}
	}
	return activeStream{noStream, at, until}
}

// firstEmpty returns the first stream that has no event, or nil.
func firstEmpty(t *sim.Traffic, streams []matchingStream) *matchingStream {
	empty, left := make([]bool, len(t.Streams)), 0
	for _, s := range streams {
		if !empty[s.index] {
			empty[s.index] = true
			left++
		}
	}
	for event := range t.Events {
		if empty[event.Stream] {
			empty[event.Stream] = false
			left--
		}
		if left == 0 {
			return nil
		}
	}
	return &streams[slices.IndexFunc(streams, func(s matchingStream) bool { return empty[s.index] })]
}
