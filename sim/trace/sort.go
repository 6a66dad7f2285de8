package trace

import (
	"cmp"
	"slices"
	"time"
)

// sortByTime sorts stably. It orders small entries and then moves each item
// once, which on shuffled rows is many times faster than a stable sort in place.
func sortByTime[T any](items []T, at func(*T) time.Duration) {
	inOrder := 1
	for inOrder < len(items) && at(&items[inOrder-1]) <= at(&items[inOrder]) {
		inOrder++
	}
	if inOrder >= len(items) {
		return
	}
	type entry struct {
		at   time.Duration
		from int
	}
	order := make([]entry, len(items))
	for i := range items {
		order[i] = entry{at(&items[i]), i}
	}
	slices.SortFunc(order, func(a, b entry) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return a.from - b.from
	})
	for start := range order {
		held, to := items[start], start
		for order[to].from != start {
			from := order[to].from
			items[to], order[to].from, to = items[from], to, from
		}
		items[to], order[to].from = held, to
	}
}
