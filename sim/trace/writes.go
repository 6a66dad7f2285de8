package trace

import (
	"slices"
	"strconv"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// A write is an audited event, until its duplicates are gone and its key is known.
type write struct {
	limiter.Event
	writeDetail
}

type writeDetail struct {
	id     uint64 // a hash of the auditID, or 0
	name   uint64 // a hash of the Event's namespace and name, or 0
	file   int32
	key    keyState
	stored bool // it succeeded, so later patches build on it
}

// A keyState says what the key attributes in a write's sender are.
type keyState uint8

const (
	keyLost    keyState = iota
	keyWhole            // the key itself
	keyPatched          // changes to the stored Event's key
	keyApplied          // the same, or the key itself if no Event is stored
)

// packKey adds what one line shows of a write's key.
func (a *auditParser) packKey(sender []byte, e *auditEvent, detail *writeDetail) []byte {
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
		detail.name = hashOf(e.namespace)*31 + hashOf(name)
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
	writes := slices.Concat(c.writes...)
	c.writes = nil
	sortByTime(writes, func(w *write) time.Duration { return w.At })
	writes = c.dropRepeats(writes)
	if slices.ContainsFunc(writes, func(w write) bool { return w.key > keyWhole }) {
		c.recoverKeys(writes)
	}
	for i := range writes {
		if w := &writes[i]; w.Reaches() {
			c.keys.writes++
			if w.key == keyLost {
				c.keys.lostWrites++
			}
		}
	}
	if !c.keys.mostlyLost() && c.attributes.known[attrUID] {
		c.inventKeys(writes)
	}
	events := make([]limiter.Event, len(writes))
	for i := range writes {
		events[i] = writes[i].Event
	}
	return events
}

// dropRepeats keeps the first of the writes that share an auditID. They share a
// time too, which tells them from requests whose client reuses an ID of its own.
func (c *collection) dropRepeats(writes []write) []write {
	kept := writes[:0]
	for from, to := 0, 0; from < len(writes); from = to {
		for to < len(writes) && writes[to].At == writes[from].At {
			to++
		}
		if to-from == 1 {
			kept = append(kept, writes[from])
			continue
		}
		seenIn := map[uint64]int32{}
		for _, w := range writes[from:to] {
			if first, seen := seenIn[w.id]; seen && w.id != 0 {
				c.countRepeat(first, w.file)
			} else {
				seenIn[w.id], kept = w.file, append(kept, w)
			}
		}
	}
	return kept
}

func (c *collection) countRepeat(first, again int32) {
	c.files[again].kept--
	c.files[again].leftOut[repeated]++
	c.copies[[2]*file{c.files[first], c.files[again]}] = true
}

// recoverKeys keys each patch on the Event that it changes. The replicas share one store.
func (c *collection) recoverKeys(writes []write) {
	stored := map[uint64]int32{} // the sender that last wrote each Event
	var packed []byte
	for i := range writes {
		w := &writes[i]
		if w.key > keyWhole {
			var k key
			if last, known := stored[w.name]; known {
				k.setPacked(c.senders.texts[last])
			} else if w.key == keyPatched {
				w.key = keyLost
				continue
			}
			k.setPacked(c.senders.texts[w.Sender])
			packed = k.packWhole(c.packWriter(packed[:0], w), c.attributes)
			w.Sender, w.key = c.senders.idOfCopy(view(packed), hashOf(view(packed))), keyWhole
		}
		if w.stored && w.key == keyLost {
			delete(stored, w.name)
		} else if w.stored && w.name != 0 {
			stored[w.name] = w.Sender
		}
	}
}

// packWriter adds the attributes of a write that are no part of its key.
func (c *collection) packWriter(sender []byte, w *write) []byte {
	for a, value := range unpack(c.senders.texts[w.Sender]) {
		if a < attrComponent {
			sender = pack(sender, a, value)
		}
	}
	return sender
}

// inventKeys gives each Event whose key is lost an object.uid, and so a bucket, of its own.
func (c *collection) inventKeys(writes []write) {
	numbers := map[uint64]int64{}
	var packed []byte
	for i := range writes {
		w := &writes[i]
		if w.key != keyLost || !w.Reaches() {
			continue
		}
		if numbers[w.name] == 0 || w.name == 0 {
			c.keys.lost++
			numbers[w.name] = c.keys.lost
		}
		packed = pack(c.packWriter(packed[:0], w), attrUID, "lost-key-"+strconv.FormatInt(numbers[w.name], 10))
		w.Sender = c.senders.idOfCopy(view(packed), hashOf(view(packed)))
	}
}

// keyCounts says how well an audit log shows the keys of the writes that reach the limiter.
type keyCounts struct{ writes, lostWrites, lost int64 }

func (k keyCounts) mostlyLost() bool { return 2*k.lostWrites > k.writes }
