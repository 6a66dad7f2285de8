// Package chunked has a slice that grows in blocks, so that it never holds twice the memory of its items.
package chunked

import "runtime"

const blockLength = 4096

// A Slice is a list of items. The zero value is empty.
type Slice[T any] struct {
	blocks [][]T // each has the capacity blockLength, and all but the last are full
	length int
}

// Add appends an item.
func (s *Slice[T]) Add(item T) { s.Extend(1)[0] = item }

// Extend appends at least one and at most n items, and returns them for the caller to set.
func (s *Slice[T]) Extend(n int) []T {
	if s.length == len(s.blocks)*blockLength {
		s.blocks = append(s.blocks, make([]T, 0, blockLength))
	}
	last := &s.blocks[len(s.blocks)-1]
	start := len(*last)
	*last = (*last)[:min(start+n, blockLength)]
	s.length += len(*last) - start
	return (*last)[start:]
}

// Len returns the number of items.
func (s *Slice[T]) Len() int { return s.length }

// At returns the item at an index.
func (s *Slice[T]) At(i int) *T { return &s.blocks[uint(i)/blockLength][uint(i)%blockLength] }

// From returns the items from an index to the end of its block.
func (s *Slice[T]) From(i int) []T { return s.blocks[uint(i)/blockLength][uint(i)%blockLength:] }

// All yields the items in order.
func (s *Slice[T]) All(yield func(*T) bool) {
	for _, block := range s.blocks {
		for i := range block {
			if !yield(&block[i]) {
				return
			}
		}
	}
}

// Truncate keeps the first n items.
func (s *Slice[T]) Truncate(n int) {
	s.blocks, s.length = s.blocks[:(n+blockLength-1)/blockLength], n
	if rest := n % blockLength; rest > 0 {
		s.blocks[len(s.blocks)-1] = s.blocks[len(s.blocks)-1][:rest]
	}
}

// Drain empties the slice into a function, and frees the memory as it goes, so that a copy can reuse it.
func (s *Slice[T]) Drain(take func(items []T)) {
	const blocksBetweenCollections = 256
	for i, block := range s.blocks {
		s.blocks[i] = nil
		take(block)
		if (i+1)%blocksBetweenCollections == 0 {
			runtime.GC() // left to itself, the collector would wait for the heap to double
		}
	}
	*s = Slice[T]{}
}
