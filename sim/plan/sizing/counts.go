package sizing

import (
	"fmt"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// Counts are the numbers of events that reach a limiter. As a Reader, it fills itself in one pass.
type Counts struct {
	start time.Duration

	Events    int64 // with the warm-up, which the other counts leave out
	HasWarmup bool
	Noisy     int64
	Quiet     []int64 // by sender
	Rejected  int64   // by the real server

	// Flooders lists each sender of noisy events, once for each stream that it sends them in.
	// A flood in the warm-up counts, since it can leave a bucket empty.
	Flooders   []Flooder
	known      map[Flooder]bool
	lastStream []int32 // by sender: the stream of its last noisy event, plus 1. It spares most events the map.
}

// A Flooder is a sender of noisy events in one stream.
type Flooder struct {
	Sender int32
	Stream uint16
}

// NewCounts returns empty counts for the traffic.
func NewCounts(t *sim.Traffic) *Counts {
	senders := t.Senders.Count
	return &Counts{
		start: t.Start, Quiet: make([]int64, senders),
		known: map[Flooder]bool{}, lastStream: make([]int32, senders),
	}
}

// Read implements Reader.
func (c *Counts) Read(events []limiter.Event) {
	var reached, noisy int64
	for i := range events {
		e := &events[i]
		if !e.Reaches() {
			continue
		}
		reached++
		if e.Noisy && c.lastStream[e.Sender] != int32(e.Stream)+1 {
			c.addFlooder(Flooder{e.Sender, e.Stream})
		}
		if e.At < c.start {
			c.HasWarmup = true
			continue
		}
		if e.Observed == limiter.Rejected {
			c.Rejected++
		}
		if e.Noisy {
			noisy++
		} else {
			c.Quiet[e.Sender]++
		}
	}
	c.Events += reached
	c.Noisy += noisy
}

func (c *Counts) addFlooder(f Flooder) {
	c.lastStream[f.Sender] = int32(f.Stream) + 1
	if !c.known[f] {
		c.known[f] = true
		c.Flooders = append(c.Flooders, f)
	}
}

// Again implements Reader.
func (*Counts) Again() bool { return false }

// QuietByKey adds up the quiet events of each of a limit's keys.
func (c *Counts) QuietByKey(keys *limiter.Keys) []int64 {
	counts := make([]int64, len(keys.Names))
	for sender, n := range c.Quiet {
		if key := keys.Of[sender]; key >= 0 {
			counts[key] += n
		}
	}
	return counts
}

// CheckQuiet refuses traffic that gives a plan nothing to admit.
func (c *Counts) CheckQuiet(t *sim.Traffic) error {
	for _, n := range c.Quiet {
		if n > 0 {
			return nil
		}
	}
	if c.Noisy > 0 {
		return fmt.Errorf("%s has no quiet events to size limits on: all that reach the limiter are marked noisy\n"+
			"  fix: mark only the flood as noisy, and include the traffic that must get through", t.Name)
	}
	return fmt.Errorf("%s has no quiet events to size limits on: none reaches the limiter\n"+
		"  fix: use traffic that the limits apply to; writes through events.k8s.io are exempt", t.Name)
}
