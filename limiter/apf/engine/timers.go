package engine

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// timers is a binary heap of requests by time. Unlike container/heap, it allocates nothing for an entry.
type timers struct {
	heap      []timer
	positions []int32 // by request
}

type timer struct {
	at      time.Duration
	request int32
}

func (t *timers) next() time.Duration {
	if len(t.heap) == 0 {
		return limiter.Forever
	}
	return t.heap[0].at
}

func (t *timers) push(request int32, at time.Duration) {
	t.heap = append(t.heap, timer{})
	t.rise(len(t.heap)-1, timer{at, request})
}

func (t *timers) pop() int32 {
	request := t.heap[0].request
	t.remove(request)
	return request
}

// remove moves the request's gap down to a leaf, and fills it with the last entry.
func (t *timers) remove(request int32) {
	gap, n := int(t.positions[request]), len(t.heap)-1
	heap, positions := t.heap, t.positions
	t.heap = heap[:n]
	if gap == n {
		return
	}
	for child := 2*gap + 1; child < n; child = 2*gap + 1 {
		// The sign bit picks the earlier child with no branch to mispredict.
		child += int(uint64(heap[min(child+1, n-1)].at-heap[child].at) >> 63)
		heap[gap] = heap[child]
		positions[heap[gap].request] = int32(gap)
		gap = child
	}
	t.rise(gap, heap[n])
}

// rise puts an entry in the gap, or as far above it as its time calls for.
func (t *timers) rise(gap int, entry timer) {
	heap, positions := t.heap, t.positions
	for gap > 0 {
		parent := (gap - 1) / 2
		if heap[parent].at <= entry.at {
			break
		}
		heap[gap] = heap[parent]
		positions[heap[gap].request] = int32(gap)
		gap = parent
	}
	heap[gap] = entry
	positions[entry.request] = int32(gap)
}
