package plan

import (
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A Moment is the stretch of one bucket's traffic that set a number.
type Moment struct {
	Key     string      `json:"key"`
	From    sim.Seconds `json:"from"`
	To      sim.Seconds `json:"to"`
	Events  int64       `json:"events"`
	Noisy   int64       `json:"noisy"`
	Senders []Leader    `json:"senders"` // the busiest stream, namespace and user, as far as the traffic tells them apart
}

// A Leader is the value of an attribute that has the most events.
type Leader struct {
	Attribute string `json:"attribute"`
	Value     string `json:"value"`
	Events    int64  `json:"events"`

	runnerUp int64
}

// lead finds the leader among counts by value. Of equals it takes the first by name.
func lead(attribute string, counts map[string]int64) Leader {
	l := Leader{Attribute: attribute}
	for value, n := range counts {
		if n > l.Events || n == l.Events && value < l.Value {
			l.Value, l.Events, n = value, n, l.Events
		}
		l.runnerUp = max(l.runnerUp, n)
	}
	return l
}

// leaders finds each attribute's leader from counts by sender.
func leaders(senders *limiter.Senders, counts []int64, attributes ...string) []Leader {
	var found []Leader
	for _, name := range attributes {
		column, byValue := senders.Columns[name], map[string]int64{}
		for sender, n := range counts {
			if value, _ := column.Value(int32(sender)); n > 0 && value != "" {
				byValue[value] += n
			}
		}
		if len(byValue) > 0 {
			found = append(found, lead(name, byValue))
		}
	}
	return found
}

// A witness counts who sent the events of a period.
type witness struct {
	demand
	period
	moment           *Moment
	senders, streams []int64
}

type witnesses []*witness

// witness gives the buckets their moments, which a replay then fills in.
func (p *bucketPlanner) witness(d *draft) witnesses {
	var all witnesses
	watch := func(g *gauge, what period) *Moment {
		m := &Moment{Key: g.keys.Names[what.key], From: sim.Seconds(what.from), To: sim.Seconds(what.to), Senders: []Leader{}}
		all = append(all, &witness{g.demand, what, m, make([]int64, p.traffic.Senders.Count), make([]int64, len(p.traffic.Streams))})
		return m
	}
	for i, s := range d.sizings {
		b, g := &d.Buckets[i], s.full
		b.BurstSetBy = watch(g, g.worst)
		switch {
		case g.tooMuch.events == 0:
		case !g.worst.fits(g.qps-1, g.horizon):
			b.QPSSetBy = b.BurstSetBy
		default:
			b.QPSSetBy = watch(g, g.tooMuch)
		}
	}
	return all
}

func (all witnesses) add(b *sim.Batch) error {
	for _, w := range all {
		events := since(b.Events, w.from)
		events = events[:len(events)-len(since(events, w.to+1))]
		for i := range events {
			if e := &events[i]; w.keys.Of[e.Sender] == w.key && w.includes(e) {
				w.senders[e.Sender]++
				w.streams[e.Stream]++
				if e.Noisy {
					w.moment.Noisy++
				}
			}
		}
	}
	return nil
}

func (all witnesses) describe(t *sim.Traffic) {
	for _, w := range all {
		m, byStream := w.moment, map[string]int64{}
		for stream, n := range w.streams {
			m.Events += n
			byStream[t.Streams[stream]] += n
		}
		if len(t.Streams) > 1 {
			m.Senders = append(m.Senders, lead("stream", byStream))
		}
		m.Senders = append(m.Senders, leaders(t.Senders, w.senders, clientIdentity...)...)
	}
}
