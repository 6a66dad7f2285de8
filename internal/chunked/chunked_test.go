package chunked

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

type item struct{ key, added int64 }

func keyOf(i *item) int64 { return i.key }
func byKey(a, b item) int { return cmp.Compare(a.key, b.key) }

// orders gives the key of the item that is added at an index.
var orders = map[string]func(r *rand.Rand, i int64) int64{
	"sorted":        func(_ *rand.Rand, i int64) int64 { return i / 3 },
	"reversed":      func(_ *rand.Rand, i int64) int64 { return -i / 3 },
	"a little late": func(r *rand.Rand, i int64) int64 { return i - r.Int64N(6) },
	"far late":      func(r *rand.Rand, i int64) int64 { return i - r.Int64N(6000) },
	"several runs":  func(_ *rand.Rand, i int64) int64 { return i % 9000 },
	"shuffled":      func(r *rand.Rand, _ int64) int64 { return r.Int64N(5000) },
}

func items(order string, n int) []item {
	random, list := rand.New(rand.NewPCG(1, 2)), make([]item, n)
	for i := range list {
		list[i] = item{orders[order](random, int64(i)), int64(i)}
	}
	return list
}

func sliceOf(list []item) *Slice[item] {
	var s Slice[item]
	for len(list) > 0 {
		list = list[copy(s.Extend(min(1000, len(list))), list):]
	}
	return &s
}

func TestSortIsStable(t *testing.T) {
	for order := range orders {
		for _, n := range []int{0, 1, blockLength, blockLength + 1, 7*blockLength + 100} {
			want := items(order, n)
			s := sliceOf(want)
			s.Sort(keyOf)
			slices.SortStableFunc(want, byKey)
			for i := range want {
				if *s.At(i) != want[i] {
					t.Fatalf("%s, %d items: item %d is %v, want %v", order, n, i, *s.At(i), want[i])
				}
			}
		}
	}
}

func TestTruncateThenAddThenDrain(t *testing.T) {
	for _, n := range []int{0, 5, blockLength, blockLength + 5} {
		list := items("sorted", 3*blockLength)
		s := sliceOf(list)
		s.Truncate(n)
		s.Add(item{key: -1})
		var got []item
		s.Drain(func(block []item) { got = append(got, block...) })
		if want := slices.Concat(list[:n], []item{{key: -1}}); !slices.Equal(got, want) || s.Len() != 0 {
			t.Errorf("after keeping %d items, %d were drained and %d are left", n, len(got), s.Len())
		}
	}
}

func BenchmarkSort(b *testing.B) {
	for _, order := range []string{"a little late", "shuffled"} {
		list := items(order, 1_000_000)
		b.Run(order+"/chunked", func(b *testing.B) {
			for b.Loop() {
				sliceOf(list).Sort(keyOf)
			}
		})
		b.Run(order+"/slices", func(b *testing.B) {
			for b.Loop() {
				slices.SortStableFunc(slices.Clone(list), byKey)
			}
		})
	}
}
