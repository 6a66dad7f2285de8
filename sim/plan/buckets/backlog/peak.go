package backlog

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

	RunnerUp int64 `json:"-"` // the events of the value that comes second
}

// TopOf finds the top sender among counts by value. Of equals it takes the first by name.
func TopOf(attribute string, counts map[string]int64) TopSender {
	top := TopSender{Attribute: attribute}
	for value, n := range counts {
		if n > top.Events || n == top.Events && value < top.Value {
			top.RunnerUp = top.Events
			top.Value, top.Events = value, n
		} else {
			top.RunnerUp = max(top.RunnerUp, n)
		}
	}
	return top
}

// TopSenders finds each attribute's top sender from counts by sender.
func TopSenders(senders *limiter.Senders, counts []int64, attributes ...string) []TopSender {
	var found []TopSender
	for _, name := range attributes {
		column, byValue := senders.Columns[name], map[string]int64{}
		for sender, n := range counts {
			if value, _ := column.Value(int32(sender)); n > 0 && value != "" {
				byValue[value] += n
			}
		}
		if len(byValue) > 0 {
			found = append(found, TopOf(name, byValue))
		}
	}
	return found
}

// A peakCounter counts who sent the events of a busy period.
type peakCounter struct {
	Demand
	period
	interval         *PeakInterval
	senders, streams []int64
}

// PeakCounters fill in peak intervals.
type PeakCounters []*peakCounter

// Peaks returns the intervals that set a finished search's numbers, and the counters
// that fill them in during a replay. qpsSetBy is nil when no qps could be lower.
func (s *Search) Peaks(t *sim.Traffic) (qpsSetBy, burstSetBy *PeakInterval, all PeakCounters) {
	count := func(p period) *PeakInterval {
		interval := &PeakInterval{
			Key: s.Keys.Names[p.key], From: sim.Seconds(p.from), To: sim.Seconds(p.to), Senders: []TopSender{},
		}
		all = append(all, &peakCounter{
			Demand: s.Demand, period: p, interval: interval,
			senders: make([]int64, t.Senders.Count), streams: make([]int64, len(t.Streams)),
		})
		return interval
	}
	burstSetBy = count(s.worst)
	switch {
	case s.tooMuch.events == 0:
	case !s.fits(s.worst, s.qps-1):
		qpsSetBy = burstSetBy
	default:
		qpsSetBy = count(s.tooMuch)
	}
	return qpsSetBy, burstSetBy, all
}

// Add is a sim.Sink.
func (all PeakCounters) Add(b *sim.Batch) error {
	for _, c := range all {
		events := sizing.Since(b.Events, c.from)
		events = events[:len(events)-len(sizing.Since(events, c.to+1))]
		for i := range events {
			e := &events[i]
			if c.Keys.Of[e.Sender] != c.key || !c.includes(e) {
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

// Describe names each interval's top senders by some attributes, once the replay is over.
func (all PeakCounters) Describe(t *sim.Traffic, attributes ...string) {
	for _, c := range all {
		interval, byStream := c.interval, map[string]int64{}
		for stream, n := range c.streams {
			interval.Events += n
			byStream[t.Streams[stream]] += n
		}
		if len(t.Streams) > 1 {
			interval.Senders = append(interval.Senders, TopOf("stream", byStream))
		}
		interval.Senders = append(interval.Senders, TopSenders(t.Senders, c.senders, attributes...)...)
	}
}
