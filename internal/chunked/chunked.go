package trace

import (
	"cmp"
	"slices"
	"time"
)

// A pile grows in blocks, so that it never copies what it holds or keeps twice the room.
type pile[T any] struct {
	blocks []*[blockLength]T
	length int
}

const blockLength = 4096

func (p *pile[T]) add(item T) {
	if p.length%blockLength == 0 {
		p.blocks = append(p.blocks, new([blockLength]T))
	}
	*p.at(p.length) = item
	p.length++
}

func (p *pile[T]) at(i int) *T { return &p.blocks[uint(i)/blockLength][uint(i)%blockLength] }

// timeOrder returns the items' indexes by time, with ties as they were added.
func (p *pile[T]) timeOrder(timeOf func(*T) time.Duration) []int32 {
	order, sorted := make([]int32, p.length), true
	for i := range order {
		order[i] = int32(i)
		sorted = sorted && (i == 0 || timeOf(p.at(i-1)) <= timeOf(p.at(i)))
	}
	if sorted {
		return order
	}
	type entry struct {
		at    time.Duration
		index int32
	}
	entries := make([]entry, p.length)
	for i := range entries {
		entries[i] = entry{timeOf(p.at(i)), int32(i)}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return cmp.Compare(a.index, b.index)
	})
	for i, e := range entries {
		order[i] = e.index
	}
	return order
}
