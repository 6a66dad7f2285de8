package plan

import (
	"slices"
	"strconv"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A wake follows a replay for the quiet events that are refused because an
// ignored flood left their bucket empty. The flooding sender must bear that;
// a neighbour must not.
type wake struct {
	floods   []*floodMap // by limit; nil where no ignored flood is followed by quiet events
	traffic  *sim.Traffic
	identity []string // the attributes that tell one client from another

	own     int64
	longest time.Duration   // from the end of a flood to an own loss
	harmful map[*flood]bool // cost a neighbour an event

	flooders map[*track]map[string]bool // by identity
	refused  limiter.Bitset
}

func newWake(t *sim.Traffic, identity []string, floods []*floodMap) *wake {
	w := &wake{traffic: t, identity: identity, harmful: map[*flood]bool{}, flooders: map[*track]map[string]bool{}, refused: limiter.NewBitset(sim.BatchSize)}
	for _, m := range floods {
		if m != nil && !m.has(isFollowed) {
			m = nil
		}
		w.floods = append(w.floods, m)
	}
	return w
}

// possible reports whether there is anything to follow.
func (w *wake) possible() bool {
	return slices.ContainsFunc(w.floods, func(m *floodMap) bool { return m != nil })
}

func (w *wake) add(b *sim.Batch) error {
	if !w.possible() {
		return nil
	}
	clear(w.refused)
	for _, bits := range b.Refused {
		w.refused.Or(bits)
	}
	for i := range w.refused.All {
		if b.Events[i].Noisy || b.Events[i].At < w.traffic.Start {
			continue
		}
		own := true
		for limit, bits := range b.Refused {
			if bits.Has(i) && !w.isOwn(&b.Events[i], w.floods[limit]) {
				own = false
			}
		}
		if own {
			w.own++
		}
	}
	return nil
}

func (w *wake) isOwn(e *limiter.Event, m *floodMap) bool {
	if m == nil {
		return false
	}
	f, t := m.lastIgnored(m.keys.Of[e.Sender], e.At)
	if f == nil {
		return false
	}
	if w.flooders[t] == nil {
		w.flooders[t] = map[string]bool{}
		for _, sender := range t.senders {
			w.flooders[t][w.identify(sender)] = true
		}
	}
	if !w.flooders[t][w.identify(e.Sender)] {
		w.harmful[f] = true
		return false
	}
	w.longest = max(w.longest, e.At-f.to)
	return true
}

func (w *wake) identify(sender int32) string {
	var id []byte
	for _, name := range w.identity {
		value, _ := w.traffic.Senders.Columns[name].Value(sender)
		id = strconv.AppendQuote(id, value)
	}
	return string(id)
}

// shareHarmful makes limits admit the floods that cost a neighbour, and reports whether there were any.
func (w *wake) shareHarmful() bool {
	for f := range w.harmful {
		f.shared = true
	}
	return len(w.harmful) > 0
}
