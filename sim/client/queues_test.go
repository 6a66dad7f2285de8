package client

import (
	"cmp"
	"container/heap"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

func TestScheduleIsAStableSortByTimeAndStream(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var s schedule
	var want []request
	for i := range int32(5000) {
		r := request{
			Event: limiter.Event{At: time.Duration(random.IntN(50)), Stream: uint16(random.IntN(3)), Sender: i},
		}
		s.add(&r)
		want = append(want, r)
		if random.IntN(50) > 0 {
			continue
		}
		slices.SortStableFunc(want, func(a, b request) int {
			return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Stream, b.Stream))
		})
		for range random.IntN(len(want) + 1) {
			s.take(&r)
			if r != want[0] {
				t.Fatalf("got %+v, want %+v", r, want[0])
			}
			want = want[1:]
		}
	}
}

func TestPercentilesAreAtMostOnePercentTooLong(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var histogram Durations
	all := make([]time.Duration, 10_000)
	for i := range all {
		all[i] = time.Duration(max(0, random.NormFloat64()+1) * float64(time.Second))
		histogram.add(all[i])
	}
	slices.Sort(all)
	for _, percent := range []int64{1, 50, 99, 100} {
		if got, want := histogram.Percentile(percent), all[percent*100-1]; got < want || got > want+want/100 {
			t.Errorf("percentile %d is %v, want %v", percent, got, want)
		}
	}
}

func TestWideningATimelineKeepsEachCountAtItsTime(t *testing.T) {
	f := newFlow(time.Hour, limiter.Forever)
	times := []time.Duration{0, 59 * time.Second, time.Hour, 70 * time.Hour, 4000 * time.Hour}
	for _, at := range times {
		f.binAt(f.Start+at).Attempts++
	}
	for _, at := range times {
		f.Bins[at/f.Bin].Attempts--
	}
	if len(f.Bins) > maxBins || slices.ContainsFunc(f.Bins, func(b Bin) bool { return b != Bin{} }) {
		t.Errorf("with bins of %v, these are left over: %v", f.Bin, f.Bins)
	}
}

type libraryHeap []request

func (h libraryHeap) Len() int           { return len(h) }
func (h libraryHeap) Less(i, j int) bool { return h[i].At < h[j].At }
func (h libraryHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *libraryHeap) Push(r any)        { *h = append(*h, r.(request)) }

func (h *libraryHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func BenchmarkSchedule(b *testing.B) {
	run := func(b *testing.B, add, take func(*request)) {
		var r request
		for range QueueLength {
			add(&r)
		}
		for b.Loop() {
			take(&r)
			r.At += rand.N(time.Second)
			add(&r)
		}
	}
	b.Run("own", func(b *testing.B) {
		var s schedule
		run(b, s.add, s.take)
	})
	b.Run("library", func(b *testing.B) {
		var h libraryHeap
		run(b, func(r *request) { heap.Push(&h, *r) }, func(r *request) { *r = heap.Pop(&h).(request) })
	})
}
