// Package radixheap is a priority queue of values that fall due at given times.
//
// It is used in place of container/heap because every admitted request under a token limit passes through it.
// A radix heap needs time never to move back, and in return it hardly compares and does not allocate once warm.
// BenchmarkHeap compares the two.
package radixheap

import (
	"math/bits"
	"time"
)

// A time is read as a number in base 64.
const (
	digitBits = 6
	digits    = (63 + digitBits - 1) / digitBits
	chunkSize = 16
)

// A Heap gives values back earliest first. The zero Heap is empty and ready to use.
//
// A value waits in the bucket of the highest digit in which its time differs from base.
type Heap[T any] struct {
	base     time.Duration  // a time that has already been popped
	earliest time.Duration  // of all the values, if there is any
	levels   uint16         // a bit for each position of a digit that has a bucket in use
	inUse    [digits]uint64 // for each position, a bit for each bucket in use
	buckets  [digits][1 << digitBits]bucket[T]
	spare    *chunk[T]
}

type entry[T any] struct {
	at    time.Duration
	value T
}

// A bucket is a stack of entries. Only its top chunk may have room.
type bucket[T any] struct {
	earliest time.Duration
	size     uint
	top      *chunk[T]
}

// Chunks are passed from bucket to bucket, so the memory in use follows the number of waiting values.
type chunk[T any] struct {
	entries [chunkSize]entry[T]
	next    *chunk[T]
}

// Due reports whether any value falls due at or before a time.
func (h *Heap[T]) Due(at time.Duration) bool { return h.earliest <= at && h.levels != 0 }

// Push adds a value. Its time must not be negative, nor earlier than one that Pop has returned.
func (h *Heap[T]) Push(at time.Duration, value T) {
	if h.levels == 0 || at < h.earliest {
		h.earliest = at
	}
	h.insert(at, value)
}

// Pop removes the earliest value. The heap must not be empty.
func (h *Heap[T]) Pop() (time.Duration, T) {
	level, b := h.first()
	if level > 0 && b.size > 1 {
		// With the earliest as the new base, the bucket's entries spread over lower levels, and it lands on the lowest.
		h.base = b.earliest
		for b.size > 0 {
			e := h.take(level, b)
			h.insert(e.at, e.value)
		}
		level, b = h.first()
	}
	e := h.take(level, b)
	if h.levels != 0 {
		_, b = h.first()
		h.earliest = b.earliest
	}
	return e.at, e.value
}

func (h *Heap[T]) insert(at time.Duration, value T) {
	level := uint(bits.Len64(uint64(at^h.base)|1)-1) / digitBits
	digit := uint64(at) >> (level * digitBits) % (1 << digitBits)
	b := &h.buckets[level][digit]
	if b.size%chunkSize == 0 {
		if h.spare == nil {
			h.spare = new(chunk[T])
		}
		fresh := h.spare
		h.spare = fresh.next
		fresh.next = b.top
		b.top = fresh
	}
	if b.size == 0 {
		b.earliest = at
		h.inUse[level] |= 1 << digit
		h.levels |= 1 << level
	}
	b.earliest = min(b.earliest, at)
	b.top.entries[b.size%chunkSize] = entry[T]{at, value}
	b.size++
}

// first returns the bucket that holds the earliest value.
func (h *Heap[T]) first() (level int, b *bucket[T]) {
	level = bits.TrailingZeros16(h.levels)
	return level, &h.buckets[level][bits.TrailingZeros64(h.inUse[level])]
}

// take removes any one entry from the first bucket of a level. The entry is valid until the next insert.
func (h *Heap[T]) take(level int, b *bucket[T]) *entry[T] {
	b.size--
	top := b.top
	if b.size%chunkSize == 0 {
		b.top, top.next, h.spare = top.next, h.spare, top
	}
	if b.size == 0 {
		h.inUse[level] &= h.inUse[level] - 1
		if h.inUse[level] == 0 {
			h.levels &^= 1 << level
		}
	}
	return &top.entries[b.size%chunkSize]
}
