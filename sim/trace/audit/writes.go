package audit

import (
	"time"

	"github.com/ratelab/ratelab/internal/chunked"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// A write is an audited event, until its duplicates are gone and its key is known.
// It leaves out the fields of an Event that an audit log never sets, since a log may have millions.
type write struct {
	at           time.Duration
	id           uint64 // a hash of the auditID, or 0
	name         uint64 // a hash of the Event's namespace and name, or 0
	sender, file int32
	rejectedBy   uint16
	replica      uint8
	verdict      limiter.Verdict
	key          keyState
	stored       bool // it succeeded, so later patches build on it
}

func (w *write) event() limiter.Event {
	return limiter.Event{
		At: w.at, Sender: w.sender, Tokens: limiter.NoTokens,
		RejectedBy: w.rejectedBy, Replica: w.replica, Observed: w.verdict,
	}
}

func (w *write) reaches() bool { return w.verdict != limiter.Exempt }

// keepWrites holds the writes of the chunk that was last parsed until every file has been read.
func (a *parser) keepWrites(batch *record.Batch, file *record.File) {
	for i, event := range batch.Events {
		w := a.writes[i]
		w.at, w.sender, w.file = event.At, event.Sender, int32(file.Index)
		w.rejectedBy, w.replica, w.verdict = event.RejectedBy, event.Replica, event.Observed
		a.logs.writes.Add(w)
	}
	a.logs.counts.join(&a.counts)
}

// addEvents sorts the writes, drops those seen twice, completes their keys, and adds them to the trace.
func (l *Logs) addEvents() {
	order := l.dropRepeats(l.writes.Order(func(w *write) int64 { return int64(w.at) }))
	writes := func(yield func(*write) bool) {
		for _, i := range order {
			if !yield(l.writes.At(int(i))) {
				return
			}
		}
	}
	l.recoverKeys(writes)
	for w := range writes {
		l.keys.count(w)
	}
	if l.keys.lostWrites > 0 && !l.keys.mostlyLost() && l.trace.Attributes.Keeps(record.ObjectUID) {
		l.inventKeys(writes)
	}
	for w := range writes {
		l.trace.Events.Add(w.event())
	}
	l.writes = chunked.Slice[write]{}
}

// dropRepeats keeps the first of the writes that share an auditID. They share a
// time too, which tells them from requests whose client reuses an ID of its own.
func (l *Logs) dropRepeats(order []int32) []int32 {
	kept := order[:0]
	for from, to := 0, 0; from < len(order); from = to {
		at := l.writes.At(int(order[from])).at
		for to < len(order) && l.writes.At(int(order[to])).at == at {
			to++
		}
		if to-from == 1 {
			kept = append(kept, order[from])
			continue
		}
		seenIn := map[uint64]int32{}
		for _, i := range order[from:to] {
			w := l.writes.At(int(i))
			if first, seen := seenIn[w.id]; seen && w.id != 0 {
				l.trace.CountDuplicate(int(first), int(w.file))
			} else {
				seenIn[w.id], kept = w.file, append(kept, i)
			}
		}
	}
	return kept
}
