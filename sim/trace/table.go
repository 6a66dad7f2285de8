package trace

import (
	"hash/maphash"
	"slices"
	"strings"
)

// A table numbers distinct texts. Unlike a map it takes a hash that another
// goroutine made, and spends few bytes on each of millions of entries.
type table struct {
	texts []string
	slots []uint64 // a hash above an id plus one, or 0
	store strings.Builder
}

var hashSeed = maphash.MakeSeed()

func hashOf(text string) uint64 { return maphash.String(hashSeed, text) }

// id numbers a text, which must stay as it is.
func (t *table) id(text string, hash uint64) int32 {
	if 4*len(t.texts) >= 3*len(t.slots) {
		t.grow()
	}
	hash >>= 32
	mask := uint64(len(t.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot := t.slots[i]
		if slot == 0 {
			t.texts = append(t.texts, text)
			t.slots[i] = hash<<32 | uint64(len(t.texts))
			return int32(len(t.texts) - 1)
		}
		if id := int32(slot) - 1; slot>>32 == hash && t.texts[id] == text {
			return id
		}
	}
}

// idOfCopy numbers a text that is about to change.
func (t *table) idOfCopy(text string, hash uint64) int32 {
	known := len(t.texts)
	id := t.id(text, hash)
	if len(t.texts) > known {
		if t.store.Cap()-t.store.Len() < len(text) {
			t.store.Reset()
			t.store.Grow(max(len(text), 64<<10))
		}
		t.store.WriteString(text)
		t.texts[id] = t.store.String()[t.store.Len()-len(text):]
	}
	return id
}

func (t *table) grow() {
	old := t.slots
	t.slots = make([]uint64, max(64, 2*len(old)))
	t.texts = slices.Grow(t.texts, len(t.texts)) // append's smaller steps leave several times the garbage
	mask := uint64(len(t.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		i := slot >> 32 & mask
		for t.slots[i] != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = slot
	}
}

// labels numbers the few names of streams, servers or refusals. The empty name is 0.
type labels struct{ table }

func (l *labels) number(name string) int {
	if name == "" {
		return 0
	}
	return int(l.idOfCopy(name, hashOf(name))) + 1
}

func (l *labels) name(number int) string {
	if number == 0 {
		return ""
	}
	return l.texts[number-1]
}

func (l *labels) reset() {
	clear(l.slots)
	l.texts = l.texts[:0]
}

// numbersOf returns, for each number of other, that name's number here.
func (l *labels) numbersOf(other *labels) []uint16 {
	numbers := make([]uint16, 1+len(other.texts))
	for i := range numbers {
		numbers[i] = uint16(l.number(other.name(i)))
	}
	return numbers
}
