package traffic

import (
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// openMerged returns a Traffic.Open for the events of several.
func openMerged(opens []func() sim.Reader) func() sim.Reader {
	return func() sim.Reader {
		readers := make([]sim.Reader, len(opens))
		for i, open := range opens {
			readers[i] = open()
		}
		return merge(readers)
	}
}

// merge interleaves readers by time. At one instant, earlier readers come first.
func merge(readers []sim.Reader) sim.Reader {
	if len(readers) == 1 {
		return readers[0]
	}
	half := len(readers) / 2
	m := &merger{sides: [2]side{{read: merge(readers[:half])}, {read: merge(readers[half:])}}}
	return m.read
}

// sideSize keeps both sides of a merger in the first-level cache, and lets a byte index them.
const sideSize = 128

type merger struct {
	buf   [2 * sideSize]limiter.Event // one array, so that choosing a side is arithmetic and not a branch
	sides [2]side
}

type side struct {
	read      sim.Reader
	next, end int // in the merger's buf
	done      bool
}

// ready refills a side that has run out, and reports whether it has events.
func (m *merger) ready(which int) bool {
	s := &m.sides[which]
	if s.next == s.end && !s.done {
		s.next = which * sideSize
		n := s.read(m.buf[s.next:][:sideSize])
		s.end, s.done = s.next+n, n < sideSize
	}
	return s.next < s.end
}

func (m *merger) read(out []limiter.Event) int {
	n := 0
	for n < len(out) {
		left, right := m.ready(0), m.ready(1)
		if !left && !right {
			break
		}
		a, b := &m.sides[0], &m.sides[1]
		switch {
		case !right || left && m.buf[a.end-1].At <= m.buf[b.next].At:
			n += m.drain(a, out[n:])
		case !left || m.buf[b.end-1].At < m.buf[a.next].At:
			n += m.drain(b, out[n:])
		default:
			n += m.interleave(out[n:])
		}
	}
	return n
}

func (m *merger) drain(s *side, out []limiter.Event) int {
	n := copy(out, m.buf[s.next:s.end])
	s.next += n
	return n
}

func (m *merger) interleave(out []limiter.Event) int {
	a, b := &m.sides[0], &m.sides[1]
	i, j, iEnd, jEnd, n := a.next, b.next, a.end, b.end, 0
	for ; n < len(out) && i < iEnd && j < jEnd; n++ {
		right := int((m.buf[uint8(j)].At - m.buf[uint8(i)].At) >> 63) // -1 if the right side is earlier, else 0
		out[n] = m.buf[uint8(i^(i^j)&right)]
		i, j = i+1+right, j-right
	}
	a.next, b.next = i, j
	return n
}
