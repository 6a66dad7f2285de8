package trace

import (
	"math/bits"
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
// It is a radix sort, which is stable, and as fast on shuffled rows as on any.
func (p *pile[T]) timeOrder(timeOf func(*T) time.Duration) []int32 {
	order, sorted := make([]int32, p.length), true
	var all extent
	for i := range order {
		at := timeOf(p.at(i))
		order[i], sorted = int32(i), sorted && (i == 0 || at >= all.last.at)
		all.include(instant{at: at})
	}
	if sorted {
		return order
	}
	times := make([]uint64, p.length)
	for i := range times {
		times[i] = uint64(timeOf(p.at(i)) - all.first.at)
	}
	const digitBits, digits = 12, 1 << 12
	moved := make([]int32, p.length)
	for shift := 0; shift < bits.Len64(uint64(all.length())); shift += digitBits {
		var places [digits]int32
		for _, t := range times {
			places[t>>shift%digits]++
		}
		var place int32
		for digit, count := range places {
			places[digit], place = place, place+count
		}
		for _, i := range order {
			place := &places[times[i]>>shift%digits]
			moved[*place] = i
			*place++
		}
		order, moved = moved, order
	}
	return order
}
