// Package lru orders a fixed set of small integers by when each was last used.
//
// It is written by hand because a library's LRU hashes its key and follows pointers on every use, which was a
// fifth of a replay whose cache evicts. Here the integers index one array. BenchmarkUse compares the two.
package lru

// An Order is the integers from 0 to a size, from the least recently used to the most.
type Order struct {
	links []link // a ring, whose last entry is between the newest and the oldest
}

type link struct{ older, newer int32 }

// New returns an order in which 0 is the oldest.
func New(size int) *Order {
	links := make([]link, size+1)
	for i := range links {
		links[i] = link{older: int32((i + size) % len(links)), newer: int32((i + 1) % len(links))}
	}
	return &Order{links}
}

// Oldest returns the least recently used integer.
func (o *Order) Oldest() int32 { return o.links[len(o.links)-1].newer }

// Use makes an integer the most recently used.
func (o *Order) Use(n int32) {
	links, end := o.links, int32(len(o.links)-1)
	was := links[n]
	links[was.older].newer, links[was.newer].older = was.newer, was.older
	newest := links[end].older
	links[n] = link{older: newest, newer: end}
	links[newest].newer, links[end].older = n, n
}
