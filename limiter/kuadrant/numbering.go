package kuadrant

import (
	"slices"

	"github.com/ratelab/ratelab/limiter"
)

// An interner numbers distinct texts in the order that they are met.
type interner struct {
	texts []string
	ids   map[string]int32
}

func (in *interner) reserve(n int) {
	if in.ids == nil {
		in.texts, in.ids = make([]string, 0, n), make(map[string]int32, n)
	}
}

func (in *interner) id(text string) int32 {
	id, known := in.ids[text]
	if !known {
		in.reserve(0)
		id = int32(len(in.texts))
		in.ids[text], in.texts = id, append(in.texts, text)
	}
	return id
}

// pairs numbers distinct pairs of small numbers in the order that they are met.
// Mostly the second decides the first, as a user does a tier, and nothing is hashed.
type pairs struct {
	count  int32
	firsts []partner // by second number
	others map[[2]int32]int32
}

type partner struct {
	first int32
	id    int32 // plus one, so that the zero partner is none
}

func (p *pairs) id(first, second int32) int32 {
	if missing := int(second) + 1 - len(p.firsts); missing > 0 {
		p.firsts = append(p.firsts, make([]partner, missing)...)
	}
	usual := &p.firsts[second]
	if usual.id == 0 {
		p.count++
		*usual = partner{first, p.count}
	}
	if usual.first == first {
		return usual.id - 1
	}
	id, known := p.others[[2]int32{first, second}]
	if !known {
		if p.others == nil {
			p.others = map[[2]int32]int32{}
		}
		id = p.count
		p.others[[2]int32{first, second}] = id
		p.count++
	}
	return id
}

// classes sorts senders by the values that they have in some columns.
type classes struct {
	of    []int32 // by sender; -1 is a class too
	count int     // the classes run from -1 to count-1
}

func classify(senders int, columns []limiter.Column) classes {
	if len(columns) == 0 {
		return classes{of: make([]int32, senders), count: 1}
	}
	columns = slices.Clone(columns)
	slices.SortFunc(columns, func(a, b limiter.Column) int { return len(a.Values) - len(b.Values) })
	c := classes{columns[0].IDs, len(columns[0].Values)}
	for _, column := range columns[1:] {
		var p pairs
		of := make([]int32, senders)
		for sender, class := range c.of {
			of[sender] = p.id(class, column.IDs[sender]+1)
		}
		c = classes{of, int(p.count)}
	}
	return c
}
