package bitset

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBitsetCountsAnyRange(t *testing.T) {
	random, bits := rand.New(rand.NewPCG(1, 2)), New(200)
	var set []int
	for i := range 200 {
		if random.IntN(2) == 0 {
			bits.Set(i)
			set = append(set, i)
		}
	}
	if got := slices.Collect(bits.All); !slices.Equal(got, set) {
		t.Fatalf("All gives %v, want %v", got, set)
	}
	for from := range 201 {
		want := int64(0)
		for to := from; to <= 200; to++ {
			if got := bits.Count(from, to); got != want {
				t.Fatalf("Count(%d, %d) = %d, want %d", from, to, got, want)
			}
			if to < 200 && bits.Has(to) {
				want++
			}
		}
	}
}

func TestAnd(t *testing.T) {
	set, mask := New(256), New(256)
	for _, i := range []int{0, 5, 63, 64, 200} {
		set.Set(i)
	}
	for _, i := range []int{5, 63, 70, 200} {
		mask.Set(i)
	}
	set.And(mask)
	if got, want := slices.Collect(set.All), []int{5, 63, 200}; !slices.Equal(got, want) {
		t.Errorf("the bits %v are set, want %v", got, want)
	}
}
