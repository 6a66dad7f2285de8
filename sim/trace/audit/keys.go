package audit

import (
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/sim/trace/eventkey"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// A keyState says what the key attributes in a write's sender are.
type keyState uint8

const (
	keyLost    keyState = iota
	keyWhole            // the key itself
	keyPatched          // changes to the stored Event's key
	keyApplied          // the same, or the key itself if no Event is stored
)

// packKey adds what one line shows of a write's key.
func (a *parser) packKey(sender []byte, e *entry, detail *write) []byte {
	if !a.logs.keepsKey {
		if e.all.request.text != "" {
			detail.key = keyWhole
		}
		return sender
	}
	name := e.name
	if name == "" { // generateName
		name = jsonscan.Text(e.all.response.name)
	}
	if name != "" {
		detail.name = intern.Hash(e.namespace)*31 + intern.Hash(name)
	}
	var k eventkey.Key
	detail.key = e.readKey(&k)
	switch detail.key {
	case keyWhole:
		return k.PackWhole(sender, a.attributes)
	case keyPatched, keyApplied:
		return k.PackChanges(sender)
	}
	return sender
}

// readKey sets what a write shows of its key.
func (e *entry) readKey(k *eventkey.Key) keyState {
	request, response := &e.all.request, &e.all.response
	hasBody := jsonscan.Text(request.text) != ""
	switch {
	case response.kind == `"Event"`:
		k.SetBody(&response.Body, false)
		return keyWhole
	case e.verb != "patch" && !hasBody:
		return keyLost
	case e.verb != "patch":
		k.SetBody(&request.Body, false)
		return keyWhole
	case hasBody && request.text[0] == '[':
		if !k.SetOperations(request.text) {
			return keyLost
		}
		return keyPatched
	}
	k.SetBody(&request.Body, true)
	if request.kind == `"Event"` && k.IsSet(record.ObjectName) {
		k.SetBody(&request.Body, false)
		return keyApplied
	}
	return keyPatched
}

// recoverKeys keys each patch on the Event that it changes. The replicas share one store.
func (l *Logs) recoverKeys() {
	const unknown = -1
	stored := map[uint64]int32{} // for each Event that is ever patched, the sender that last wrote it
	for w := range l.writes.All {
		if w.key() > keyWhole {
			stored[w.name] = unknown
		}
	}
	var packed []byte
	for w := range l.writes.All {
		last, patched := stored[w.name]
		switch {
		case !patched:
			continue
		case w.key() == keyPatched && last == unknown:
			w.setKey(keyLost)
		case w.key() > keyWhole && last != unknown &&
			changesNothing(l.trace.Senders.Text(w.sender), l.trace.Senders.Text(last)):
			w.sender = last
			w.setKey(keyWhole)
		case w.key() > keyWhole:
			var k eventkey.Key
			if last != unknown {
				k.SetPacked(l.trace.Senders.Text(last))
			}
			k.SetPacked(l.trace.Senders.Text(w.sender))
			packed = k.PackWhole(l.packWriter(packed[:0], w), l.trace.Attributes)
			w.sender = l.trace.Senders.Copy(record.View(packed))
			w.setKey(keyWhole)
		}
		now := w.sender
		if w.key() == keyLost {
			now = unknown
		}
		if l.writes.labelsOf(w).stored && w.name != 0 && now != last {
			stored[w.name] = now
		}
	}
}

// changesNothing reports whether a patch's sender adds nothing to the stored Event's,
// as when a client only counts a repeat.
func changesNothing(patch, stored string) bool {
	rest, same := strings.CutPrefix(stored, patch)
	// A known attribute packs into one byte.
	return same && (rest == "" || record.Attribute(rest[0]) >= record.SourceComponent)
}

// packWriter adds the attributes of a write that are no part of its key.
func (l *Logs) packWriter(sender []byte, w *heldWrite) []byte {
	for a, value := range record.Unpack(l.trace.Senders.Text(w.sender)) {
		if a < record.SourceComponent {
			sender = record.Pack(sender, a, value)
		}
	}
	return sender
}

// inventKeys gives each Event whose key is lost an object.uid, and so a bucket, of its own.
func (l *Logs) inventKeys() {
	numbers := map[uint64]int64{}
	var packed []byte
	for w := range l.writes.All {
		if w.key() != keyLost || !l.writes.reachesLimiter(w) {
			continue
		}
		if numbers[w.name] == 0 || w.name == 0 {
			l.keys.lost++
			numbers[w.name] = l.keys.lost
		}
		packed = record.Pack(l.packWriter(packed[:0], w), record.ObjectUID,
			"lost-key-"+strconv.FormatInt(numbers[w.name], 10))
		w.sender = l.trace.Senders.Copy(record.View(packed))
	}
}

// keyCounts says how well an audit log shows the keys of the writes that reach the limiter.
type keyCounts struct{ writes, lostWrites, lost int64 }

func (k keyCounts) mostlyLost() bool { return 2*k.lostWrites > k.writes }

func (l *Logs) countKeys() {
	for w := range l.writes.All {
		if l.writes.reachesLimiter(w) {
			l.keys.writes++
			l.keys.lostWrites += bitset.Bit(w.key() == keyLost)
		}
	}
}
