package compare

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

// Rejections are counted by the tick, and compared in a window that slides a tick at a time.
const (
	tickLength   = 50 * time.Millisecond
	windowLength = 2 * time.Second
)

// A history counts rejections over time. It holds only the ticks that have any.
// A long trace has millions, so all but the last are packed into about two bytes each.
type history struct {
	packed     []byte // varints: for each tick, its distance from the one before and its count
	lastPacked int64  // the number of the last tick there
	last       tick   // its count is 0 if there is none
	total      int64
}

type tick struct{ number, count int64 }

func tickOf(at time.Duration) int64 { return int64(at / tickLength) }

// add counts the rejections among some events, which are in time order.
func (h *history) add(events []limiter.Event, rejected bitset.Bits) {
	for i, word := range rejected {
		if word == 0 {
			continue
		}
		run := events[i*64:]
		h.total += int64(bits.OnesCount64(word))
		last := tickOf(run[bits.Len64(word)-1].At)
		for ; word != 0; word &= word - 1 {
			number := tickOf(run[bits.TrailingZeros64(word)].At)
			if number != h.last.number {
				h.begin(number)
			}
			if number == last {
				h.last.count += int64(bits.OnesCount64(word))
				break
			}
			h.last.count++
		}
	}
}

// begin packs the last tick, and starts another.
func (h *history) begin(number int64) {
	if h.last.count > 0 {
		h.packed = binary.AppendUvarint(h.packed, uint64(h.last.number-h.lastPacked))
		h.packed = binary.AppendUvarint(h.packed, uint64(h.last.count))
		h.lastPacked = h.last.number
	}
	h.last = tick{number: number}
}

// noTick is the number of a tickReader's tick once there are no more.
const noTick = math.MaxInt64

// A tickReader steps through a history.
type tickReader struct {
	tick
	packed []byte
	last   tick
}

func (h *history) reader() tickReader {
	r := tickReader{packed: h.packed, last: h.last}
	r.next()
	return r
}

func (r *tickReader) next() {
	switch {
	case len(r.packed) > 0:
		distance, n := binary.Uvarint(r.packed)
		count, m := binary.Uvarint(r.packed[n:])
		r.tick, r.packed = tick{r.number + int64(distance), int64(count)}, r.packed[n+m:]
	case r.last.count > 0:
		r.tick, r.last = r.last, tick{}
	default:
		r.tick = tick{number: noTick}
	}
}

// take returns the count of a tick that is not past the reader's, and steps past it.
func (r *tickReader) take(number int64) (count int64) {
	if r.number == number {
		count = r.count
		r.next()
	}
	return count
}
