package kuadrant

import (
	"math/bits"
	"time"
)

// A charge is the usage of a response that has yet to end.
type charge struct {
	at time.Duration
	Ref
	tokens  int32
	replica uint8
}

const (
	digitBits = 6
	digits    = (63 + digitBits - 1) / digitBits
	chunkSize = 16
)

// A queue gives charges back earliest first. It is a radix heap, which needs
// time never to move back and in return hardly compares: a charge waits in the
// bucket of the highest digit in which its time differs from a time already past.
type queue struct {
	base     time.Duration
	earliest time.Duration // of all, if there is any
	levels   uint16        // a bit for each digit that has a slot in use
	inUse    [digits]uint64
	buckets  [digits][1 << digitBits]bucket
	spare    *chunk
}

// A bucket is a stack of charges. Only its top chunk may have room.
type bucket struct {
	earliest time.Duration
	size     uint
	top      *chunk
}

// Chunks pass from slot to slot, so that memory follows what is in flight and is read in runs.
type chunk struct {
	charges [chunkSize]charge
	next    *chunk
}

func (q *queue) due(at time.Duration) bool { return q.earliest <= at && q.levels != 0 }

func (q *queue) push(c charge) {
	if q.levels == 0 || c.at < q.earliest {
		q.earliest = c.at
	}
	q.insert(c)
}

func (q *queue) insert(c charge) {
	level := uint(bits.Len64(uint64(c.at^q.base)|1)-1) / digitBits
	digit := uint64(c.at) >> (level * digitBits) % (1 << digitBits)
	s := &q.buckets[level][digit]
	if s.size%chunkSize == 0 {
		if q.spare == nil {
			q.spare = new(chunk)
		}
		fresh := q.spare
		q.spare, fresh.next, s.top = fresh.next, s.top, fresh
	}
	if s.size == 0 {
		s.earliest = c.at
		q.inUse[level] |= 1 << digit
		q.levels |= 1 << level
	}
	s.earliest, s.top.charges[s.size%chunkSize] = min(s.earliest, c.at), c
	s.size++
}

func (q *queue) first() (level int, s *bucket) {
	level = bits.TrailingZeros16(q.levels)
	return level, &q.buckets[level][bits.TrailingZeros64(q.inUse[level])]
}

// take removes any one charge from the first slot of a level.
func (q *queue) take(level int, s *bucket) charge {
	s.size--
	top := s.top
	if s.size%chunkSize == 0 {
		s.top, top.next, q.spare = top.next, q.spare, top
	}
	if s.size == 0 {
		if q.inUse[level] &= q.inUse[level] - 1; q.inUse[level] == 0 {
			q.levels &^= 1 << level
		}
	}
	return top.charges[s.size%chunkSize]
}

func (q *queue) pop() charge {
	level, s := q.first()
	if level > 0 && s.size > 1 {
		// Seen from the earliest of them, the slot's charges differ in lower digits, and it lands on the lowest.
		for q.base = s.earliest; s.size > 0; {
			q.insert(q.take(level, s))
		}
		level, s = q.first()
	}
	c := q.take(level, s)
	if q.levels != 0 {
		_, s = q.first()
		q.earliest = s.earliest
	}
	return c
}
