package audit

import (
	"time"

	"github.com/ratelab/ratelab/internal/chunked"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// A write is what a parser knows of a write besides its Event.
type write struct {
	id     uint64 // a hash of the auditID, or 0
	name   uint64 // a hash of the Event's namespace and name, or 0
	key    keyState
	stored bool // it succeeded, so later patches build on it
}

// A heldWrite is a write that waits for its duplicates to be dropped and its key to be completed.
// A log may have many millions, so it is only 32 bytes long.
type heldWrite struct {
	at       time.Duration
	id, name uint64
	sender   int32
	rest     uint32 // an index into heldWrites.labels, above the two bits of a keyState
}

func (w *heldWrite) key() keyState         { return keyState(w.rest & 3) }
func (w *heldWrite) setKey(state keyState) { w.rest = w.rest&^3 | uint32(state) }

// writeLabels are the fields of a write that take few values, so that many writes share them.
type writeLabels struct {
	file       int32
	rejectedBy uint16
	replica    uint8
	verdict    limiter.Verdict
	stored     bool
	latency    time.Duration // 0 unless latencies are kept
}

// latencyStep is what latencies are rounded up to, so that they too take few values.
const latencyStep = 20 * time.Microsecond

// heldWrites has the writes of all the logs.
type heldWrites struct {
	chunked.Slice[heldWrite]
	labels  []writeLabels
	indexOf map[writeLabels]uint32
	last    uint32 // the index of the labels that were set last
}

func (h *heldWrites) add(w heldWrite, key keyState, labels writeLabels) {
	h.setLabels(&w, labels)
	w.setKey(key)
	h.Add(w)
}

func (h *heldWrites) setReplica(w *heldWrite, replica uint8) {
	labels := *h.labelsOf(w)
	labels.replica = replica
	h.setLabels(w, labels)
}

func (h *heldWrites) setLabels(w *heldWrite, labels writeLabels) {
	if h.indexOf == nil {
		h.labels, h.indexOf = []writeLabels{labels}, map[writeLabels]uint32{labels: 0}
	}
	if h.labels[h.last] != labels {
		if _, known := h.indexOf[labels]; !known {
			h.indexOf[labels] = uint32(len(h.labels))
			h.labels = append(h.labels, labels)
		}
		h.last = h.indexOf[labels]
	}
	w.rest = h.last<<2 | uint32(w.key())
}

func (h *heldWrites) labelsOf(w *heldWrite) *writeLabels { return &h.labels[w.rest>>2] }

func (h *heldWrites) reachesLimiter(w *heldWrite) bool {
	return h.labelsOf(w).verdict != limiter.Exempt
}

// keepWrites holds the writes of the chunk that was last parsed until every file has been read.
func (a *parser) keepWrites(batch *record.Batch, file *record.File) {
	for i := range batch.Events {
		event, w := &batch.Events[i], &a.writes[i]
		labels := writeLabels{int32(file.Index), event.RejectedBy, event.Replica, event.Observed, w.stored, 0}
		if a.logs.KeepLatencies {
			labels.latency = (event.Latency + latencyStep - 1).Truncate(latencyStep)
		}
		a.logs.writes.add(heldWrite{at: event.At, id: w.id, name: w.name, sender: event.Sender}, w.key, labels)
	}
	a.logs.join(&a.counts)
}

// addEvents sorts the writes, drops those seen twice, completes their keys, and adds them to the trace.
func (l *Logs) addEvents() {
	l.writes.Sort(func(w *heldWrite) int64 { return int64(w.at) })
	l.dropDuplicates()
	l.recoverKeys()
	l.countKeys()
	if l.keys.lostWrites > 0 && !l.keys.mostlyLost() && l.trace.Attributes.Keeps(record.ObjectUID) {
		l.inventKeys()
	}
	var events []limiter.Event
	l.writes.Drain(func(writes []heldWrite) {
		events = events[:0]
		for i := range writes {
			w := &writes[i]
			labels := l.writes.labelsOf(w)
			events = append(events, limiter.Event{
				At: w.at, Latency: labels.latency, Sender: w.sender, Tokens: limiter.NoTokens,
				RejectedBy: labels.rejectedBy, Replica: labels.replica, Observed: labels.verdict,
			})
		}
		l.trace.Events.Add(events...)
	})
}

// dropDuplicates keeps the first of the writes that share an auditID. They share a
// time too, which tells them from requests whose client reuses an ID of its own.
func (l *Logs) dropDuplicates() {
	writes, kept := &l.writes, 0
	for from, to := 0, 0; from < writes.Len(); from = to {
		for to < writes.Len() && writes.At(to).at == writes.At(from).at {
			to++
		}
		if to-from == 1 {
			*writes.At(kept) = *writes.At(from)
			kept++
			continue
		}
		firstFile := map[uint64]int32{} // by ID
		for i := from; i < to; i++ {
			w := writes.At(i)
			file := writes.labelsOf(w).file
			if first, seen := firstFile[w.id]; seen && w.id != 0 {
				l.trace.CountDuplicate(int(first), int(file))
				continue
			}
			firstFile[w.id] = file
			*writes.At(kept) = *w
			kept++
		}
	}
	writes.Truncate(kept)
}
