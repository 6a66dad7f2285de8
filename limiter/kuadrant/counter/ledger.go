package counter

import (
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

// A Ledger is a Group that notes, for each request, the state of the token counter that came nearest to rejecting it.
type Ledger struct {
	*Group
	Entries []Entry // by the index of the event in its batch
}

// An Entry is what one request found in a token counter, and when it was charged.
type Entry struct {
	Ref
	Checked     bool // false if no token limit counted the request, and then nothing else is set
	WindowOpen  bool // when the request arrived
	WindowStart time.Duration
	Spent       int64 // in that window, when the request arrived
	Charged     bool
	ChargedAt   time.Duration
}

// Decide implements limiter.Group.
func (l *Ledger) Decide(events []limiter.Event, first int, rejected []bitset.Bits) {
	if len(l.Entries) < len(events) {
		l.Entries = append(l.Entries, make([]Entry, len(events)-len(l.Entries))...)
	}
	for i := first; i < len(events); i++ {
		event := &events[i]
		if !event.Reaches() {
			l.Entries[i] = Entry{}
			continue
		}
		l.settle(event.At)
		entry := l.fullestWindow(event)
		l.Group.Decide(events[:i+1], i, rejected)
		rejects := func(ref Ref) bool { return rejected[ref.Limit].Has(i) }
		if entry.Checked && event.Tokens != limiter.NoTokens && !slices.ContainsFunc(l.refs.of(event.Sender), rejects) {
			entry.Charged = true
			entry.ChargedAt, _ = chargeFor(event, entry.Ref)
		}
		l.Entries[i] = entry
	}
}

// fullestWindow looks at each rate of each token limit. If any rejects the request, the fullest one does.
func (l *Ledger) fullestWindow(event *limiter.Event) Entry {
	var fullest Entry
	highest := -1.0
	for _, ref := range l.refs.of(event.Sender) {
		c := &l.limits[ref.Limit]
		if !c.tokens || c.unenforced {
			continue
		}
		for i, w := range c.windows(event.Replica, ref.Key) {
			rate, spent := c.rates[i], w.spent(event.At)
			share := math.Inf(1)
			if rate.Limit > 0 {
				share = float64(spent) / float64(rate.Limit)
			}
			if share > highest {
				highest = share
				fullest = Entry{Ref: ref, Checked: true, WindowOpen: event.At < w.end,
					WindowStart: w.end - rate.Length, Spent: spent}
			}
		}
	}
	return fullest
}
