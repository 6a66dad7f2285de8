package lru

import (
	"math/rand/v2"
	"testing"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

func library(t testing.TB, size int32) *simplelru.LRU[int32, struct{}] {
	cache, err := simplelru.NewLRU[int32, struct{}](int(size), nil)
	if err != nil {
		t.Fatal(err)
	}
	for n := range size {
		cache.Add(n, struct{}{})
	}
	return cache
}

func TestOrderIsTheLibrarys(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int32{1, 2, 3, 50} {
		order, cache := New(int(size)), library(t, size)
		for step := range 2000 {
			n, _, _ := cache.GetOldest()
			if order.Oldest() != n {
				t.Fatalf("size %d, step %d: the oldest is %d, want %d", size, step, order.Oldest(), n)
			}
			if random.IntN(2) == 0 {
				n = random.Int32N(size)
			}
			order.Use(n)
			cache.Get(n)
		}
	}
}

func BenchmarkUse(b *testing.B) {
	const size = 4096
	b.Run("lru", func(b *testing.B) {
		order := New(size)
		for b.Loop() {
			order.Use(rand.Int32N(size))
		}
	})
	b.Run("simplelru", func(b *testing.B) {
		cache := library(b, size)
		for b.Loop() {
			cache.Get(rand.Int32N(size))
		}
	})
}
