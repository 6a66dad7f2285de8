package plan

import (
	"fmt"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A census counts the events that reach a limiter.
type census struct {
	start time.Duration

	events  int64   // warm-up included
	warmup  bool    // some come before the start
	noisy   int64   // past the warm-up, as is the rest
	quiet   []int64 // by sender
	refused int64   // by the real server
}

func newCensus(t *sim.Traffic) *census {
	return &census{start: t.Start, quiet: make([]int64, t.Senders.Count)}
}

func (c *census) read(events []limiter.Event) {
	var reached, noisy int64
	for i := range events {
		e := &events[i]
		if !e.Reaches() {
			continue
		}
		if reached++; e.At < c.start {
			c.warmup = true
			continue
		}
		if e.Recorded == limiter.Rejected {
			c.refused++
		}
		if e.Noisy {
			noisy++
		} else {
			c.quiet[e.Sender]++
		}
	}
	c.events, c.noisy = c.events+reached, c.noisy+noisy
}

func (*census) again() bool { return false }

// quietByKey adds up the quiet events of each key.
func (c *census) quietByKey(keys *limiter.Keys) []int64 {
	counts := make([]int64, len(keys.Names))
	for sender, n := range c.quiet {
		if key := keys.Of[sender]; key >= 0 {
			counts[key] += n
		}
	}
	return counts
}

// check refuses traffic that gives a plan nothing to admit.
func (c *census) check(t *sim.Traffic) error {
	for _, n := range c.quiet {
		if n > 0 {
			return nil
		}
	}
	if c.noisy > 0 {
		return fmt.Errorf("%s has no quiet events to size limits on: all that reach the limiter are marked noisy\n"+
			"  fix: mark only the flood as noisy, and include the traffic that must get through", t.Name)
	}
	return fmt.Errorf("%s has no quiet events to size limits on: none reaches the limiter\n"+
		"  fix: use traffic that the limits apply to; writes through events.k8s.io are exempt", t.Name)
}
