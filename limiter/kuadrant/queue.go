package kuadrant

import "time"

// A charge is the usage of a response that has yet to end.
type charge struct {
	at time.Duration
	claim
	tokens  int32
	replica uint8
}

// A queue is a heap of charges, earliest first. container/heap would allocate for each.
type queue []charge

// With four children a node, the heap is shallow and siblings share cache lines.
const fanOut = 4

func (q queue) due(at time.Duration) bool { return len(q) > 0 && q[0].at <= at }

func (q *queue) push(c charge) {
	*q = append(*q, c)
	heap, hole := *q, len(*q)-1
	for hole > 0 && heap[(hole-1)/fanOut].at > c.at {
		heap[hole], hole = heap[(hole-1)/fanOut], (hole-1)/fanOut
	}
	heap[hole] = c
}

func (q *queue) pop() charge {
	heap := *q
	earliest, last := heap[0], heap[len(heap)-1]
	*q = heap[:len(heap)-1]
	size, hole := len(heap)-1, 0
	for first := 1; first < size; first = hole*fanOut + 1 {
		child := first
		for sibling := first + 1; sibling < min(size, first+fanOut); sibling++ {
			if heap[sibling].at < heap[child].at {
				child = sibling
			}
		}
		if heap[child].at >= last.at {
			break
		}
		heap[hole], hole = heap[child], child
	}
	heap[hole] = last
	return earliest
}
