package trace

import (
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
)

// A write is an audited event, until its duplicates are gone and its key is known.
// It leaves out the fields of an Event that an audit log never sets, since a log may have millions.
type write struct {
	at           time.Duration
	id           uint64 // a hash of the auditID, or 0
	name         uint64 // a hash of the Event's namespace and name, or 0
	sender, file int32
	refusal      uint16
	replica      uint8
	verdict      limiter.Verdict
	key          keyState
	stored       bool // it succeeded, so later patches build on it
}

func (w *write) event() limiter.Event {
	return limiter.Event{At: w.at, Sender: w.sender, Tokens: limiter.NoTokens, RejectedBy: w.refusal, Replica: w.replica, Observed: w.verdict}
}

func (w *write) reaches() bool { return w.verdict != limiter.Exempt }

// A keyState says what the key attributes in a write's sender are.
type keyState uint8

const (
	keyLost    keyState = iota
	keyWhole            // the key itself
	keyPatched          // changes to the stored Event's key
	keyApplied          // the same, or the key itself if no Event is stored
)

// packKey adds what one line shows of a write's key.
func (a *auditParser) packKey(sender []byte, e *auditEvent, detail *write) []byte {
	if !a.attributes.readsKey() {
		if e.request != "" {
			detail.key = keyWhole
		}
		return sender
	}
	name := e.name
	if name == "" { // generateName
		name = jsonText(member(member(e.response, "metadata"), "name"))
	}
	if name != "" {
		detail.name = intern.Hash(e.namespace)*31 + intern.Hash(name)
	}
	var k key
	switch detail.key = k.setWrite(e); detail.key {
	case keyWhole:
		return k.packWhole(sender, a.attributes)
	case keyPatched, keyApplied:
		return k.packChanges(sender)
	}
	return sender
}

func (k *key) setWrite(e *auditEvent) keyState {
	hasBody := jsonText(e.request) != ""
	switch {
	case k.setEvent(e.response, false):
		return keyWhole
	case e.verb != "patch" && !hasBody:
		return keyLost
	case e.verb != "patch":
		k.setEvent(e.request, false)
		return keyWhole
	case hasBody && e.request[0] == '[':
		if !k.setOperations(e.request) {
			return keyLost
		}
	case k.setEvent(e.request, true) && k.set[attrName]:
		k.setEvent(e.request, false)
		return keyApplied
	}
	return keyPatched
}

// auditedEvents sorts the writes, drops those seen twice, and completes their keys.
func (c *collection) auditedEvents() []limiter.Event {
	order := c.dropRepeats(c.writes.timeOrder(func(w *write) time.Duration { return w.at }))
	writes := func(yield func(*write) bool) {
		for _, i := range order {
			if !yield(c.writes.at(int(i))) {
				return
			}
		}
	}
	c.recoverKeys(writes)
	for w := range writes {
		c.keys.count(w)
	}
	if c.keys.lostWrites > 0 && !c.keys.mostlyLost() && c.attributes.known[attrUID] {
		c.inventKeys(writes)
	}
	events := make([]limiter.Event, 0, len(order))
	for w := range writes {
		events = append(events, w.event())
	}
	c.writes = pile[write]{}
	return events
}

// dropRepeats keeps the first of the writes that share an auditID. They share a
// time too, which tells them from requests whose client reuses an ID of its own.
func (c *collection) dropRepeats(order []int32) []int32 {
	kept := order[:0]
	for from, to := 0, 0; from < len(order); from = to {
		at := c.writes.at(int(order[from])).at
		for to < len(order) && c.writes.at(int(order[to])).at == at {
			to++
		}
		if to-from == 1 {
			kept = append(kept, order[from])
			continue
		}
		seenIn := map[uint64]int32{}
		for _, i := range order[from:to] {
			w := c.writes.at(int(i))
			if first, seen := seenIn[w.id]; seen && w.id != 0 {
				c.countRepeat(first, w.file)
			} else {
				seenIn[w.id], kept = w.file, append(kept, i)
			}
		}
	}
	return kept
}

func (c *collection) countRepeat(first, again int32) {
	c.files[again].kept--
	c.files[again].skipped[repeated]++
	c.copies[[2]*file{c.files[first], c.files[again]}] = true
}

// recoverKeys keys each patch on the Event that it changes. The replicas share one store.
func (c *collection) recoverKeys(writes iter.Seq[*write]) {
	const unknown = -1
	stored := map[uint64]int32{} // for each Event that is ever patched, the sender that last wrote it
	for w := range writes {
		if w.key > keyWhole {
			stored[w.name] = unknown
		}
	}
	var packed []byte
	for w := range writes {
		last, patched := stored[w.name]
		switch {
		case !patched:
			continue
		case w.key == keyPatched && last == unknown:
			w.key = keyLost
		case w.key > keyWhole && last != unknown && changesNothing(c.senders.Texts()[w.sender], c.senders.Texts()[last]):
			w.sender, w.key = last, keyWhole
		case w.key > keyWhole:
			var k key
			if last != unknown {
				k.setPacked(c.senders.Texts()[last])
			}
			k.setPacked(c.senders.Texts()[w.sender])
			packed = k.packWhole(c.packWriter(packed[:0], w), c.attributes)
			w.sender, w.key = c.senders.Copy(view(packed)), keyWhole
		}
		now := w.sender
		if w.key == keyLost {
			now = unknown
		}
		if w.stored && w.name != 0 && now != last {
			stored[w.name] = now
		}
	}
}

// changesNothing reports whether a patch's sender adds nothing to the stored Event's, as when a client only counts a repeat.
func changesNothing(patch, stored string) bool {
	rest, same := strings.CutPrefix(stored, patch)
	return same && (rest == "" || attribute(rest[0]) >= attrComponent) // a known attribute packs into one byte
}

// packWriter adds the attributes of a write that are no part of its key.
func (c *collection) packWriter(sender []byte, w *write) []byte {
	for a, value := range unpack(c.senders.Texts()[w.sender]) {
		if a < attrComponent {
			sender = pack(sender, a, value)
		}
	}
	return sender
}

// inventKeys gives each Event whose key is lost an object.uid, and so a bucket, of its own.
func (c *collection) inventKeys(writes iter.Seq[*write]) {
	numbers := map[uint64]int64{}
	var packed []byte
	for w := range writes {
		if w.key != keyLost || !w.reaches() {
			continue
		}
		if numbers[w.name] == 0 || w.name == 0 {
			c.keys.lost++
			numbers[w.name] = c.keys.lost
		}
		packed = pack(c.packWriter(packed[:0], w), attrUID, "lost-key-"+strconv.FormatInt(numbers[w.name], 10))
		w.sender = c.senders.Copy(view(packed))
	}
}

// keyCounts says how well an audit log shows the keys of the writes that reach the limiter.
type keyCounts struct{ writes, lostWrites, lost int64 }

func (k keyCounts) mostlyLost() bool { return 2*k.lostWrites > k.writes }

func (k *keyCounts) count(w *write) {
	if !w.reaches() {
		return
	}
	if k.writes++; w.key == keyLost {
		k.lostWrites++
	}
}
