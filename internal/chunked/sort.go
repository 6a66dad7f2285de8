package chunked

import (
	"cmp"
	"slices"
)

// Sort orders the items by a key, and keeps ties in the order that they were added.
//
// It is a merge sort that reuses each block as soon as it has been emptied. The standard library's stable sort
// needs one contiguous slice, and is slower on millions of items. BenchmarkSort compares the two.
func (s *Slice[T]) Sort(key func(*T) int64) {
	m := &sorter[T]{key: key}
	runs := m.findRuns(s.blocks)
	for len(runs) > 1 {
		var merged [][][]T
		for pair := range slices.Chunk(runs, 2) {
			if len(pair) == 2 {
				merged = append(merged, m.merge(pair[0], pair[1]))
			} else {
				merged = append(merged, pair[0])
			}
		}
		runs = merged
	}
	if len(runs) == 1 {
		s.blocks = runs[0]
	}
}

type sorter[T any] struct {
	key   func(*T) int64
	free  [][]T // emptied blocks
	order []keyedIndex
}

type keyedIndex struct {
	key   int64
	index int
}

// findRuns sorts each block, and groups the blocks into sorted runs. Items that are only a little
// out of order, like the lines of a log, make a single run.
func (m *sorter[T]) findRuns(blocks [][]T) (runs [][][]T) {
	var run [][]T
	for _, block := range blocks {
		block = m.sortBlock(block)
		first, last := m.key(&block[0]), len(run)-1
		switch {
		case last < 0 || first >= m.key(&run[last][blockLength-1]):
			run = append(run, block)
		case first >= m.key(&run[last][0]):
			run = append(run[:last], m.merge(run[last:], [][]T{block})...)
		default:
			runs = append(runs, run)
			run = [][]T{block}
		}
	}
	if run != nil {
		runs = append(runs, run)
	}
	return runs
}

func (m *sorter[T]) sortBlock(block []T) []T {
	if m.insertionSort(block, 8*len(block)) {
		return block
	}
	m.order = m.order[:0]
	for i := range block {
		m.order = append(m.order, keyedIndex{m.key(&block[i]), i})
	}
	slices.SortFunc(m.order, func(a, b keyedIndex) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return a.index - b.index
	})
	sorted := m.newBlock()
	for _, item := range m.order {
		sorted = append(sorted, block[item.index])
	}
	m.free = append(m.free, block)
	return sorted
}

// insertionSort gives up, and returns false, once it has made too many moves.
func (m *sorter[T]) insertionSort(block []T, moves int) bool {
	highest := m.key(&block[0])
	for i := range block {
		key := m.key(&block[i])
		if key >= highest {
			highest = key
			continue
		}
		for j := i; j > 0 && m.key(&block[j-1]) > key; j-- {
			block[j], block[j-1] = block[j-1], block[j]
			moves--
		}
		if moves < 0 {
			return false
		}
	}
	return true
}

func (m *sorter[T]) newBlock() []T {
	if len(m.free) == 0 {
		return make([]T, 0, blockLength)
	}
	block := m.free[len(m.free)-1]
	m.free = m.free[:len(m.free)-1]
	return block[:0]
}

// merge joins two sorted runs. On a tie, the item of the earlier run comes first.
func (m *sorter[T]) merge(earlier, later [][]T) (merged [][]T) {
	a, b := m.newCursor(earlier), m.newCursor(later)
	out := m.newBlock()
	for len(a.blocks)+len(b.blocks) > 0 {
		from := &a
		if len(a.blocks) == 0 || len(b.blocks) > 0 && b.key < a.key {
			from = &b
		}
		if len(out) == blockLength {
			merged = append(merged, out)
			out = m.newBlock()
		}
		out = append(out, from.blocks[0][from.index])
		m.advance(from)
	}
	return append(merged, out)
}

// A cursor is the next item of a run.
type cursor[T any] struct {
	blocks [][]T // those that are left
	index  int   // in the first of them
	key    int64
}

func (m *sorter[T]) newCursor(run [][]T) cursor[T] {
	return cursor[T]{blocks: run, key: m.key(&run[0][0])}
}

func (m *sorter[T]) advance(c *cursor[T]) {
	c.index++
	if c.index == len(c.blocks[0]) {
		m.free = append(m.free, c.blocks[0])
		c.blocks, c.index = c.blocks[1:], 0
	}
	if len(c.blocks) > 0 {
		c.key = m.key(&c.blocks[0][c.index])
	}
}
