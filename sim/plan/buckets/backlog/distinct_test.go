package backlog

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/internal/rows"
)

var horizons = []time.Duration{
	5 * time.Second, time.Second, 1500 * time.Millisecond, 300 * time.Millisecond, time.Minute,
}

func TestDistinctKeysEqualBruteForce(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 5))
		events := rows.Random(r)
		for i := range events {
			events[i].User = fmt.Sprint(r.IntN(80))
		}
		traffic, horizon := rows.Traffic(events), horizons[r.IntN(len(horizons))]
		c := NewDistinctKeys(eventlimit.User.Keys(traffic.Senders), 0, horizon)
		for read, buf := traffic.Open(), make([]limiter.Event, 7); ; {
			n := read(buf)
			c.Read(buf[:n])
			if n == 0 {
				break
			}
		}
		want := 0
		for _, first := range events {
			users := map[string]bool{}
			for _, other := range events {
				if other.Verdict < limiter.Exempt && other.At >= first.At && other.At-first.At < horizon {
					users[other.User] = true
				}
			}
			want = max(want, len(users))
		}
		if c.Most != int64(want) {
			t.Fatalf("seed %d: got %d keys, want %d", seed, c.Most, want)
		}
	}
}
