// Package intern numbers distinct strings in the order that they are met.
//
// It has a hash table of its own, in place of a map[string]int32, because a trace may hold millions of distinct
// senders. The table accepts a hash that another goroutine has computed, grows without hashing any string again,
// and copies strings into shared blocks. That pays with many distinct strings; with a few, a map is as fast.
// BenchmarkIntern compares the two.
package intern

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
)

// A Table numbers distinct strings from 0. The zero value is empty and ready to use. It must not be copied once used.
type Table struct {
	texts []string
	// index is an open-addressed hash table. An entry is 0 if it is empty.
	// Otherwise its high half is part of a string's hash, and its low half is the string's ID plus one.
	index  []uint64
	copies strings.Builder // the block of memory that copied strings are being added to
}

const copyBlockSize = 64 << 10

var seed = maphash.MakeSeed()

// Hash returns the hash that CopyHashed takes. It differs from one run of the program to the next.
func Hash(text string) uint64 { return maphash.String(seed, text) }

// ID returns the number of a string, and adds the string if it is new. The table keeps the string itself.
func (t *Table) ID(text string) int32 {
	id, _ := t.add(text, Hash(text))
	return id
}

// Copy is like ID, but keeps a copy. Use it for a part of a larger string, or a view of bytes that will change.
func (t *Table) Copy(text string) int32 { return t.CopyHashed(text, Hash(text)) }

// CopyHashed is like Copy, for a string whose Hash is already known.
func (t *Table) CopyHashed(text string, hash uint64) int32 {
	id, isNew := t.add(text, hash)
	if isNew {
		t.texts[id] = t.clone(text)
	}
	return id
}

// Find returns the number of a string, without adding it.
func (t *Table) Find(text string) (id int32, found bool) {
	if len(t.index) == 0 {
		return -1, false
	}
	id, _ = t.probe(text, Hash(text))
	return id, id >= 0
}

// Len returns the number of distinct strings.
func (t *Table) Len() int { return len(t.texts) }

// Text returns the string that has an ID.
func (t *Table) Text(id int32) string { return t.texts[id] }

// Texts returns the strings by ID. The caller must not change them while the table is in use.
func (t *Table) Texts() []string { return t.texts }

// Reset empties the table, and keeps its memory. It overwrites the slice that Texts returned.
func (t *Table) Reset() {
	clear(t.index)
	t.texts = t.texts[:0]
}

// Grow makes room for n more strings.
func (t *Table) Grow(n int) {
	t.texts = slices.Grow(t.texts, n)
	size := 1 << bits.Len(uint((len(t.texts)+n)*4/3))
	if size <= len(t.index) {
		return
	}
	old := t.index
	t.index = make([]uint64, size)
	mask := uint64(size - 1)
	for _, entry := range old {
		if entry == 0 {
			continue
		}
		i := entry >> 32 & mask
		for t.index[i] != 0 {
			i = (i + 1) & mask
		}
		t.index[i] = entry
	}
}

func (t *Table) add(text string, hash uint64) (id int32, isNew bool) {
	if 4*len(t.texts) >= 3*len(t.index) {
		t.Grow(max(8, len(t.texts)*7/8)) // this doubles the index
	}
	id, position := t.probe(text, hash)
	if id >= 0 {
		return id, false
	}
	t.texts = append(t.texts, text)
	t.index[position] = hash>>32<<32 | uint64(len(t.texts))
	return int32(len(t.texts) - 1), true
}

// probe returns a string's ID, or else -1 and the empty position of the index where it belongs.
func (t *Table) probe(text string, hash uint64) (id int32, position uint64) {
	hash >>= 32
	mask := uint64(len(t.index) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		entry := t.index[i]
		id := int32(entry) - 1
		if entry == 0 || entry>>32 == hash && t.texts[id] == text {
			return id, i
		}
	}
}

// clone copies a string into a shared block, which is much cheaper than one allocation for each.
func (t *Table) clone(text string) string {
	if t.copies.Cap()-t.copies.Len() < len(text) {
		size := min(copyBlockSize, 2*t.copies.Cap()+64) // small tables stay small
		t.copies.Reset()
		t.copies.Grow(max(len(text), size))
	}
	start := t.copies.Len()
	t.copies.WriteString(text)
	return t.copies.String()[start:]
}
