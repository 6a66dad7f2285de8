// Package bitset holds one bit for each event of a batch.
package bitset

import "math/bits"

// Bits has one bit for each event of a batch.
type Bits []uint64

// New returns room for n bits, all clear.
func New(n int) Bits { return make(Bits, (n+63)/64) }

// Set sets bit i.
func (b Bits) Set(i int) { b[i>>6] |= 1 << (i & 63) }

// Has reports whether bit i is set.
func (b Bits) Has(i int) bool { return b[i>>6]>>(i&63)&1 != 0 }

// Or sets every bit that is set in other.
func (b Bits) Or(other Bits) {
	for i, word := range other[:len(b)] {
		b[i] |= word
	}
}

// And clears every bit that is clear in other.
func (b Bits) And(other Bits) {
	for i, word := range other[:len(b)] {
		b[i] &= word
	}
}

// Count returns how many bits in [from, to) are set.
func (b Bits) Count(from, to int) int64 {
	if from >= to {
		return 0
	}
	first, last := from>>6, (to-1)>>6
	n := 0
	for _, word := range b[first : last+1] {
		n += bits.OnesCount64(word)
	}
	n -= bits.OnesCount64(b[first] & (1<<(from&63) - 1))
	n -= bits.OnesCount64(b[last] >> ((to - 1) & 63) >> 1)
	return int64(n)
}

// CountWithin returns how many bits are set, and how many of those are set in other too.
func (b Bits) CountWithin(other Bits) (all, within int64) {
	other = other[:len(b)]
	for i, word := range b {
		all += int64(bits.OnesCount64(word))
		within += int64(bits.OnesCount64(word & other[i]))
	}
	return all, within
}

// All yields the set bits in order.
func (b Bits) All(yield func(int) bool) {
	for i, word := range b {
		for ; word != 0; word &= word - 1 {
			if !yield(i<<6 | bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// Bit returns 1 for true and 0 for false, which lets a hot loop count without a branch.
func Bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
