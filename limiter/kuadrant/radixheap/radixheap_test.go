package radixheap

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestValuesComeBackInOrder(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var h Heap[time.Duration]
		var now time.Duration
		var waiting []time.Duration
		scale := 1 + random.IntN(50)
		for range 1000 {
			at := now + time.Duration(random.Int64N(1<<random.IntN(scale+6)))
			h.Push(at, -at)
			waiting = append(waiting, at)
			slices.Sort(waiting)
			now += time.Duration(random.Int64N(1 << random.IntN(scale)))
			for ; len(waiting) > 0 && waiting[0] <= now; waiting = waiting[1:] {
				if !h.Due(now) {
					t.Fatalf("seed %d: the value at %d is not due at %d", seed, waiting[0], now)
				}
				if at, value := h.Pop(); at != waiting[0] || value != -at {
					t.Fatalf("seed %d: got %d at %d, want the value at %d", seed, value, at, waiting[0])
				}
			}
			if h.Due(now) {
				t.Fatalf("seed %d: a value is due at %d, before its time", seed, now)
			}
		}
	}
}

// payload has the size of a response's charge.
type payload [4]int32

// binaryHeap uses container/heap only through Fix, which spares it an allocation for each value.
type binaryHeap []entry[payload]

func (h binaryHeap) Len() int           { return len(h) }
func (h binaryHeap) Less(i, j int) bool { return h[i].at < h[j].at }
func (h binaryHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (*binaryHeap) Push(any)            { panic("unused") }
func (*binaryHeap) Pop() any            { panic("unused") }

// BenchmarkHeap takes the earliest value out and puts a later one in, with a steady number waiting.
func BenchmarkHeap(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	var delays [1 << 12]time.Duration
	for i := range delays {
		delays[i] = time.Duration(random.ExpFloat64() * float64(time.Second))
	}
	for _, waiting := range []int{100, 10_000, 1_000_000} {
		b.Run(fmt.Sprintf("waiting=%d/radix", waiting), func(b *testing.B) {
			var h Heap[payload]
			for i := range waiting {
				h.Push(delays[i%len(delays)]+time.Duration(i), payload{})
			}
			for i := 0; b.Loop(); i++ {
				at, value := h.Pop()
				h.Push(at+delays[i%len(delays)], value)
			}
		})
		b.Run(fmt.Sprintf("waiting=%d/container-heap", waiting), func(b *testing.B) {
			h := make(binaryHeap, waiting)
			for i := range h {
				h[i].at = delays[i%len(delays)] + time.Duration(i)
			}
			heap.Init(&h)
			for i := 0; b.Loop(); i++ {
				h[0].at += delays[i%len(delays)]
				heap.Fix(&h, 0)
			}
		})
	}
}
