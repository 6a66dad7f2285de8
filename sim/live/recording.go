package live

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A Record is one event as it went: At is when it was sent, and the verdict,
// tokens and latency are the server's.
type Record struct {
	limiter.Event
	Planned time.Duration // when it was due
	cause   uint16
}

// A Recording is what a server answered to a schedule.
type Recording struct {
	Records []Record     // in the order sent
	Traffic *sim.Traffic // the same events, to be replayed as any trace is
	Bounded bool         // some request had to wait for another to end

	schedule          *Schedule
	options           Options
	advice            atomic.Pointer[string] // of any one answer that had some
	rejecters, causes stringTable            // rejecters are as in Answer.RejectedBy
}

func newRecording(s *Schedule, options Options) *Recording {
	return &Recording{Records: make([]Record, s.Requests+s.Exempt), schedule: s, options: options}
}

// Cause says why a record failed. It is empty for the others.
func (r *Recording) Cause(record *Record) string { return r.causes.text(record.cause) }

// finish keeps the records that were dispatched, and makes traffic of them.
func (r *Recording) finish(start time.Time, dispatched int, stopped time.Duration) {
	planned := r.schedule.Traffic
	t := &sim.Traffic{
		Name: planned.Name, Senders: planned.Senders, Streams: planned.Streams, Replicas: 1,
		End: planned.End - planned.Start, Origin: start.UTC(), HasVerdicts: true, RejectedBy: [][]string{nil},
		Notes: planned.Notes, Findings: planned.Findings, HowToRecord: planned.HowToRecord, Open: r.open,
	}
	if dispatched < len(r.Records) {
		t.End = stopped
	}
	r.Records, r.Traffic = r.Records[:dispatched], t
	for i := range r.Records {
		record := &r.Records[i]
		record.Replica = 0 // nothing in a response tells which server gave it
		if record.Observed == limiter.Exempt {
			record.Tokens, record.Latency = limiter.NoTokens, 0
		}
		t.HasTokens = t.HasTokens || record.Tokens != limiter.NoTokens
		t.End = max(t.End, record.At)
	}
	slices.SortFunc(r.Records, func(a, b Record) int { return cmp.Compare(a.At, b.At) })
	for _, names := range r.rejecters.texts {
		t.RejectedBy = append(t.RejectedBy, strings.Split(names, "+"))
	}
}

func (r *Recording) open() sim.Reader {
	rest := r.Records
	return func(buf []limiter.Event) int {
		n := min(len(buf), len(rest))
		for i := range n {
			buf[i] = rest[i].Event
		}
		rest = rest[n:]
		return n
	}
}

// A stringTable numbers a few distinct strings from 1, so that records hold no
// pointers for the garbage collector to follow. The empty string is 0.
type stringTable struct {
	mu    sync.Mutex
	texts []string
}

func (t *stringTable) number(text string) uint16 {
	if text == "" {
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.Index(t.texts, text)
	if i < 0 {
		i, t.texts = len(t.texts), append(t.texts, text)
	}
	return uint16(i + 1)
}

func (t *stringTable) text(number uint16) string {
	if number == 0 {
		return ""
	}
	return t.texts[number-1]
}
