package buckets

import (
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// A PeakInterval is the stretch of one bucket's traffic that set a number.
type PeakInterval struct {
	Key     string      `json:"key"`
	From    sim.Seconds `json:"from"`
	To      sim.Seconds `json:"to"`
	Events  int64       `json:"events"`
	Noisy   int64       `json:"noisy"`
	Senders []TopSender `json:"senders"` // by stream, namespace and user, as far as the traffic tells them apart
}

// A TopSender is the value of an attribute that has the most events.
type TopSender struct {
	Attribute string `json:"attribute"`
	Value     string `json:"value"`
	Events    int64  `json:"events"`

	runnerUp int64 // the events of the value that comes second
}

// topOf finds the top sender among counts by value. Of equals it takes the first by name.
func topOf(attribute string, counts map[string]int64) TopSender {
	top := TopSender{Attribute: attribute}
	for value, n := range counts {
		if n > top.Events || n == top.Events && value < top.Value {
			top.runnerUp = top.Events
			top.Value, top.Events = value, n
		} else {
			top.runnerUp = max(top.runnerUp, n)
		}
	}
	return top
}

// topSenders finds each attribute's top sender from counts by sender.
func topSenders(senders *limiter.Senders, counts []int64, attributes ...string) []TopSender {
	var found []TopSender
	for _, name := range attributes {
		column, byValue := senders.Columns[name], map[string]int64{}
		for sender, n := range counts {
			if value, _ := column.Value(int32(sender)); n > 0 && value != "" {
				byValue[value] += n
			}
		}
		if len(byValue) > 0 {
			found = append(found, topOf(name, byValue))
		}
	}
	return found
}

// A peakCounter counts who sent the events of a busy period.
type peakCounter struct {
	demand
	period
	interval         *PeakInterval
	senders, streams []int64
}

type peakCounters []*peakCounter

// countPeaks gives a type's needs their peak intervals, which a replay then fills in.
func countPeaks(t *sim.Traffic, s *typeSizing) peakCounters {
	var all peakCounters
	search := s.full
	count := func(p period) *PeakInterval {
		interval := &PeakInterval{
			Key: s.keys.Names[p.key], From: sim.Seconds(p.from), To: sim.Seconds(p.to), Senders: []TopSender{},
		}
		all = append(all, &peakCounter{
			demand: search.demand, period: p, interval: interval,
			senders: make([]int64, t.Senders.Count), streams: make([]int64, len(t.Streams)),
		})
		return interval
	}
	s.needs.BurstSetBy = count(search.worst)
	switch {
	case search.tooMuch.events == 0:
	case !search.fits(search.worst, search.qps-1):
		s.needs.QPSSetBy = s.needs.BurstSetBy
	default:
		s.needs.QPSSetBy = count(search.tooMuch)
	}
	return all
}

// add is a sim.Sink.
func (all peakCounters) add(b *sim.Batch) error {
	for _, c := range all {
		events := sizing.Since(b.Events, c.from)
		events = events[:len(events)-len(sizing.Since(events, c.to+1))]
		for i := range events {
			e := &events[i]
			if c.keys.Of[e.Sender] != c.key || !c.includes(e) {
				continue
			}
			c.senders[e.Sender]++
			c.streams[e.Stream]++
			if e.Noisy {
				c.interval.Noisy++
			}
		}
	}
	return nil
}

// describe names each interval's top senders, once the replay is over.
func (all peakCounters) describe(t *sim.Traffic) {
	for _, c := range all {
		interval, byStream := c.interval, map[string]int64{}
		for stream, n := range c.streams {
			interval.Events += n
			byStream[t.Streams[stream]] += n
		}
		if len(t.Streams) > 1 {
			interval.Senders = append(interval.Senders, topOf("stream", byStream))
		}
		interval.Senders = append(interval.Senders, topSenders(t.Senders, c.senders, clientIdentity...)...)
	}
}
