package trace

import (
	"cmp"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// onlyStream names the events of a trace that does not name them itself.
const onlyStream = "trace"

// A summary is what one pass over the sorted events finds.
type summary struct {
	first, last            time.Duration
	senders, streams       firstSeen
	clocks                 []record.Clock // by Event.Replica
	hasTokens, hasVerdicts bool
}

// firstSeen renumbers senders or streams in the order of their first events,
// so that the order of the files and of their lines changes no result.
type firstSeen struct {
	newNumbers []int32 // by old number; -1 for one that has no events
	oldNumbers []int32 // by new number
}

func newFirstSeen(count int) firstSeen {
	return firstSeen{newNumbers: slices.Repeat([]int32{-1}, count)}
}

func (f *firstSeen) see(old int32) {
	if f.newNumbers[old] < 0 {
		f.newNumbers[old] = int32(len(f.oldNumbers))
		f.oldNumbers = append(f.oldNumbers, old)
	}
}

func (l *loader) summarize() *summary {
	s := &summary{
		senders: newFirstSeen(l.Senders.Len()), streams: newFirstSeen(1 + l.streams.Len()),
		clocks: make([]record.Clock, len(l.servers)),
	}
	var verdicts uint // a bit for each that occurs
	for run := range l.Events.Runs {
		for i := range run {
			event := &run[i]
			s.senders.see(event.Sender)
			s.streams.see(int32(event.Stream))
			if clock := &s.clocks[event.Replica]; !clock.ReadUsual(record.Instant{At: event.At}) {
				clock.Read(record.Instant{At: event.At})
			}
			s.hasTokens = s.hasTokens || event.Tokens != limiter.NoTokens
			verdicts |= 1 << (event.Observed & 7)
		}
	}
	s.hasVerdicts = verdicts&^(1<<limiter.Unknown|1<<limiter.Exempt) != 0
	var all record.Extent
	for _, clock := range s.clocks {
		all.Join(clock.Extent)
	}
	s.first, s.last = all.First.At, all.Last.At
	return s
}

// nameStreams returns the streams' names, and the index in them of each Event.Stream.
func (l *loader) nameStreams(seen firstSeen) (names []string, numbers []uint16) {
	var ordered intern.Table
	numbers = make([]uint16, len(seen.newNumbers))
	for _, old := range seen.oldNumbers {
		numbers[old] = uint16(ordered.ID(cmp.Or(l.streams.Name(int(old)), onlyStream)))
	}
	return ordered.Texts(), numbers
}
