package engine

import "github.com/ratelab/ratelab/limiter/apf/work"

// A backlog is a binary heap of the queues in which requests wait, with the earliest virtual finish first.
type backlog []contender

// A contender is a queue with a waiting request, and the virtual time at which that request would finish.
type contender struct {
	virtualFinish work.Amount
	queue         *queue
}

// before compares virtual times by their difference, which stays right if they wrap around.
func (c contender) before(other contender) bool { return c.virtualFinish-other.virtualFinish < 0 }

// set adds a queue, or moves one that is already there.
func (b *backlog) set(q *queue, virtualFinish work.Amount) {
	if q.position < 0 {
		q.position, *b = int32(len(*b)), append(*b, contender{})
	}
	b.settle(int(q.position), contender{virtualFinish, q})
}

func (b *backlog) remove(q *queue) {
	last := (*b)[len(*b)-1]
	*b = (*b)[:len(*b)-1]
	if last.queue != q {
		b.settle(int(q.position), last)
	}
	q.position = -1
}

// settle puts a contender where it belongs, starting from a vacant position.
func (b backlog) settle(at int, c contender) {
	for at > 0 && c.before(b[(at-1)/2]) {
		b.put(at, b[(at-1)/2])
		at = (at - 1) / 2
	}
	for child := 2*at + 1; child < len(b); child = 2*at + 1 {
		if child+1 < len(b) && b[child+1].before(b[child]) {
			child++
		}
		if !b[child].before(c) {
			break
		}
		b.put(at, b[child])
		at = child
	}
	b.put(at, c)
}

func (b backlog) put(at int, c contender) { b[at], c.queue.position = c, int32(at) }

// next returns the queue with the earliest virtual finish. Ties go round-robin, by the queues' numbers.
func (b backlog) next(lastServed int32) *queue { return b.firstInTurn(0, lastServed) }

// firstInTurn chooses among a contender and those below it that tie with it.
func (b backlog) firstInTurn(at int, lastServed int32) *queue {
	// Unsigned, the queues up to the last one served wrap around to come after the others.
	turn := func(q *queue) uint32 { return uint32(q.number - lastServed - 1) }
	best := b[at].queue
	for child := 2*at + 1; child <= 2*at+2 && child < len(b); child++ {
		if b[child].virtualFinish != b[at].virtualFinish {
			continue
		}
		if q := b.firstInTurn(child, lastServed); turn(q) < turn(best) {
			best = q
		}
	}
	return best
}
