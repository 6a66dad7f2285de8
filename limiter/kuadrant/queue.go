package kuadrant

import (
	"math/bits"
	"time"
)

// A charge is the usage of a response that has yet to end.
type charge struct {
	at time.Duration
	claim
	tokens  int32
	replica uint8
}

const (
	digitBits = 6
	digits    = (63 + digitBits - 1) / digitBits
)

// A queue gives charges back earliest first. It is a radix heap, which needs
// time never to move back and in return hardly compares: a charge waits in the
// slot of the highest digit in which its time differs from that of the last one out.
type queue struct {
	base     time.Duration
	earliest time.Duration // of all, if there is any
	levels   uint16        // a bit for each digit that has a slot in use
	inUse    [digits]uint64
	slots    [digits][1 << digitBits]slot
	nodes    []node // as many as were ever in flight at once
	free     link
}

// A link is one more than an index into nodes, and 0 at the end of a list.
type link int32

type slot struct {
	earliest time.Duration
	head     link
}

type node struct {
	charge
	next link
}

func (q *queue) due(at time.Duration) bool { return q.earliest <= at && q.levels != 0 }

func (q *queue) push(c charge) {
	if q.free == 0 {
		q.nodes = append(q.nodes, node{})
		q.free = link(len(q.nodes))
	}
	if q.levels == 0 || c.at < q.earliest {
		q.earliest = c.at
	}
	taken := q.free
	n := &q.nodes[taken-1]
	q.free, n.charge = n.next, c
	q.file(taken, n)
}

func (q *queue) file(l link, n *node) {
	level := uint(bits.Len64(uint64(n.at^q.base)|1)-1) / digitBits
	digit := uint64(n.at) >> (level * digitBits) % (1 << digitBits)
	s := &q.slots[level][digit]
	earliest := min(s.earliest, n.at)
	if s.head == 0 {
		earliest = n.at
	}
	n.next, *s = s.head, slot{earliest, l}
	q.inUse[level] |= 1 << digit
	q.levels |= 1 << level
}

func (q *queue) first() (level int, s *slot) {
	level = bits.TrailingZeros16(q.levels)
	return level, &q.slots[level][bits.TrailingZeros64(q.inUse[level])]
}

func (q *queue) vacateFirst(level int) {
	if q.inUse[level] &= q.inUse[level] - 1; q.inUse[level] == 0 {
		q.levels &^= 1 << level
	}
}

func (q *queue) pop() charge {
	level, s := q.first()
	if level > 0 && q.nodes[s.head-1].next != 0 {
		// Seen from the earliest of them, the slot's charges differ in lower digits, and it lands on the lowest.
		rest := s.head
		q.base, s.head = s.earliest, 0
		q.vacateFirst(level)
		for rest != 0 {
			l, n := rest, &q.nodes[rest-1]
			rest = n.next
			q.file(l, n)
		}
		level, s = q.first()
	}
	taken := s.head
	n := &q.nodes[taken-1]
	s.head, n.next, q.free = n.next, q.free, taken
	if s.head == 0 {
		q.vacateFirst(level)
	}
	if q.levels != 0 {
		_, s = q.first()
		q.earliest = s.earliest
	}
	return n.charge
}
