package trace

import (
	"cmp"
	"strings"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
)

// A part is what one chunk holds. Until the trace is sorted, an event's time
// counts from 1970 or from 0, and its numbers are the part's own.
type part struct {
	events []limiter.Event
	writes []write      // of an audit log, by event
	stored []dumpDetail // of a dump, by event

	packed  []byte // the events' senders, one after another
	senders []packedSender

	streams, servers, refusals labels
	survey
}

type packedSender struct {
	end  int
	hash uint64
}

func (p *part) reset() {
	p.events, p.writes, p.stored, p.packed, p.senders = p.events[:0], p.writes[:0], p.stored[:0], p.packed[:0], p.senders[:0]
	p.streams.Reset()
	p.servers.Reset()
	p.refusals.Reset()
	p.survey = survey{}
}

// pending returns where the sender of the next event starts in packed.
func (p *part) pending() int {
	if len(p.senders) == 0 {
		return 0
	}
	return p.senders[len(p.senders)-1].end
}

// add takes an event whose sender has just been packed.
func (p *part) add(event limiter.Event, line int) {
	p.senders = append(p.senders, packedSender{len(p.packed), intern.Hash(view(p.packed[p.pending():]))})
	p.events = append(p.events, event)
	p.kept++
	p.extent.include(instant{event.At, line})
}

// A reason is why a record was left out.
type reason uint8

const (
	keep reason = iota // it was not
	notWrite
	notComplete
	notEvents
	dryRun
	fairness
	failedEarly
	noStatus
	otherKind
	repeated
	reasons // how many there are
)

var reasonTexts = [reasons]string{
	notWrite:    "reads and deletes",
	notComplete: "earlier stages of writes",
	notEvents:   "writes to other resources",
	dryRun:      "dry runs",
	fairness:    "429s from priority and fairness",
	failedEarly: "writes that failed before the limiter",
	noStatus:    "writes with no responseStatus.code",
	otherKind:   "objects of other kinds",
	repeated:    "duplicates",
}

// A survey is what a part or a file holds besides its events.
type survey struct {
	kept    int64
	skipped [reasons]int64
	causes  map[string]int64 // of failed rows

	extent extent // of the events
	clock  clock  // of the records, in file order
	dated  bool   // some time is a timestamp

	records             int64
	firstLine, lastLine int
	unreadable          int64
	firstUnreadable     []int // a few lines
	lastUnreadable      int
	lost                int64 // the unreadable lines that may have held an event
	firstLost           int

	// These are about an audit log's writes to events.
	begun      []request // those whose completion is not in the same chunk
	skippedIDs []uint64  // of those that completed and were left out
	fairness   []request // those that API Priority and Fairness rejected
	guesses    [guessKinds]int64
	triedTwice int64

	marks     decimalMarks
	truncated bool // a YAML dump lacks its end
}

// record counts a record.
func (s *survey) record(line int) {
	if s.records++; s.records == 1 {
		s.firstLine = line
	}
	s.lastLine = line
}

// skipUnreadable counts a record that cannot be read.
func (s *survey) skipUnreadable(line int, mayHoldEvent bool) {
	s.record(line)
	s.unreadable++
	s.noteUnreadable(line)
	if mayHoldEvent {
		s.lost++
		s.firstLost = cmp.Or(s.firstLost, line)
	}
}

func (s *survey) noteUnreadable(line int) {
	if s.lastUnreadable = line; len(s.firstUnreadable) < 2 {
		s.firstUnreadable = append(s.firstUnreadable, line)
	}
}

func (s *survey) countCause(cause string, n int64) {
	if s.causes == nil {
		s.causes = map[string]int64{}
	}
	s.causes[strings.Clone(cause)] += n
}

// join adds the survey of what comes next in the file.
func (s *survey) join(next *survey) {
	s.kept += next.kept
	for reason, n := range next.skipped {
		s.skipped[reason] += n
	}
	for cause, n := range next.causes {
		s.countCause(cause, n)
	}
	s.extent.join(next.extent)
	s.clock.join(&next.clock)
	s.dated, s.truncated = s.dated || next.dated, s.truncated || next.truncated
	if s.records == 0 {
		s.firstLine = next.firstLine
	}
	s.records, s.unreadable = s.records+next.records, s.unreadable+next.unreadable
	for _, line := range next.firstUnreadable {
		s.noteUnreadable(line)
	}
	s.lastLine, s.lastUnreadable = max(s.lastLine, next.lastLine), max(s.lastUnreadable, next.lastUnreadable)
	s.lost, s.firstLost = s.lost+next.lost, cmp.Or(s.firstLost, next.firstLost)
	s.begun = append(s.begun, next.begun...)
	s.skippedIDs = append(s.skippedIDs, next.skippedIDs...)
	s.fairness = append(s.fairness, next.fairness...)
	for guess, n := range next.guesses {
		s.guesses[guess] += n
	}
	s.triedTwice += next.triedTwice
	s.marks.join(next.marks)
}

// damage tells the unreadable lines at a file's ends, which are merely cut off, from those within.
func (s *survey) damage() (cutOff, within int64, firstWithin int) {
	lines := s.firstUnreadable
	if len(lines) > 0 && lines[0] == s.firstLine {
		cutOff, lines = 1, lines[1:]
	}
	if len(lines) > 0 && s.lastUnreadable == s.lastLine {
		cutOff++
	}
	if within = s.unreadable - cutOff; within > 0 {
		firstWithin = lines[0]
	}
	return cutOff, within, firstWithin
}
