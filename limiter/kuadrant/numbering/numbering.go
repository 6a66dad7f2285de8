// Package numbering gives dense numbers to combinations of values that already have numbers.
package numbering

import (
	"slices"

	"github.com/ratelab/ratelab/limiter"
)

// A Sparse array allocates only the pages in use, since one route's limit meets few of a cluster's senders.
type Sparse[T any] struct{ pages []*[pageSize]T }

const pageSize = 32

// At returns an element, which starts as the zero value.
func (s *Sparse[T]) At(i int32) *T {
	page := int(i / pageSize)
	if missing := page + 1 - len(s.pages); missing > 0 {
		s.pages = append(s.pages, make([]*[pageSize]T, missing)...)
	}
	if s.pages[page] == nil {
		s.pages[page] = new([pageSize]T)
	}
	return &s.pages[page][i%pageSize]
}

// Pairs numbers distinct pairs of small numbers in the order that they are met.
// The second number usually has just one first, as a user has one tier, and then nothing is hashed.
type Pairs struct {
	Count  int32
	firsts Sparse[partner] // by second number
	others map[[2]int32]int32
}

// A partner is the first number with which a second was first seen.
type partner struct {
	first int32
	id    int32 // plus one, so that the zero partner is none
}

// ID returns the number of a pair, and adds the pair if it is new. The second must not be negative.
func (p *Pairs) ID(first, second int32) int32 {
	usual := p.firsts.At(second)
	if usual.id == 0 {
		p.Count++
		*usual = partner{first, p.Count}
	}
	if usual.first == first {
		return usual.id - 1
	}
	id, known := p.others[[2]int32{first, second}]
	if !known {
		if p.others == nil {
			p.others = map[[2]int32]int32{}
		}
		id = p.Count
		p.others[[2]int32{first, second}] = id
		p.Count++
	}
	return id
}

// Classify gives each sender a class, from -1 up, for the values that it has in some columns.
func Classify(senders int, columns []limiter.Column) []int32 {
	if len(columns) == 0 {
		return make([]int32, senders)
	}
	slices.SortFunc(columns, func(a, b limiter.Column) int { return len(a.Values) - len(b.Values) })
	classes := columns[0].IDs
	for _, column := range columns[1:] {
		var p Pairs
		finer := make([]int32, senders)
		for sender, class := range classes {
			finer[sender] = p.ID(class, column.IDs[sender]+1)
		}
		classes = finer
	}
	return classes
}
