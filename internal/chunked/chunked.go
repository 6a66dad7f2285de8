// Package chunked has a slice that grows in blocks, so that it never copies its items or holds twice their memory.
package chunked

import (
	"cmp"
	"slices"
)

const blockLength = 4096

// A Slice is a list of items. The zero value is empty.
type Slice[T any] struct {
	blocks []*[blockLength]T
	length int
}

// Add appends an item.
func (s *Slice[T]) Add(item T) {
	if s.length%blockLength == 0 {
		s.blocks = append(s.blocks, new([blockLength]T))
	}
	*s.At(s.length) = item
	s.length++
}

// Len returns the number of items.
func (s *Slice[T]) Len() int { return s.length }

// At returns the item at an index.
func (s *Slice[T]) At(i int) *T { return &s.blocks[uint(i)/blockLength][uint(i)%blockLength] }

// Order returns the indexes of the items, sorted by a key. Ties stay in the order that they were added.
func (s *Slice[T]) Order(keyOf func(*T) int64) []int32 {
	order, sorted := make([]int32, s.length), true
	for i := range order {
		order[i] = int32(i)
		sorted = sorted && (i == 0 || keyOf(s.At(i-1)) <= keyOf(s.At(i)))
	}
	if !sorted {
		slices.SortFunc(order, func(a, b int32) int {
			return cmp.Or(cmp.Compare(keyOf(s.At(int(a))), keyOf(s.At(int(b)))), cmp.Compare(a, b))
		})
	}
	return order
}
