package tally

import (
	"cmp"
	"slices"

	"github.com/ratelab/ratelab/limiter"
)

// A Change says who gains and who loses when a config takes the place of a baseline.
type Change struct {
	Baseline       string   `json:"baseline"`
	RejectedBefore int64    `json:"rejectedBefore"`
	Gains          []Effect `json:"gains"`  // the largest first
	Losses         []Effect `json:"losses"` // likewise
	Moves          []Move   `json:"moves"`  // the busiest first
}

// A Party is a stream, or all the senders that share the value of an attribute.
type Party struct {
	By   string `json:"by"` // "stream", or the attribute
	Name string `json:"name"`
}

// An Effect is what a change of config does to one party's rejections.
type Effect struct {
	Party
	Events         int64 `json:"events"`
	RejectedBefore int64 `json:"rejectedBefore"`
	Rejected       int64 `json:"rejected"`
}

// A Move is those of a party's events that a change of config gives another label.
type Move struct {
	Party
	Label  string `json:"label"`
	From   string `json:"from"`
	To     string `json:"to"`
	Events int64  `json:"events"`
}

// senderCounts is what a result keeps of its tally, for a comparison with a baseline.
type senderCounts struct {
	events, rejected []int64 // by sender
	labels           []limiter.Label
}

func (y *tally) keepBySender() {
	if y.rejectedBySender == nil {
		y.rejectedBySender = make([]int64, len(y.bySender))
	}
	y.result.bySender = senderCounts{events: y.bySender, rejected: y.rejectedBySender, labels: y.binding.Labels}
}

// CompareWithBaseline sets the Change of each result, if one of them is a baseline.
func CompareWithBaseline(senders *limiter.Senders, results []*Result) {
	i := slices.IndexFunc(results, func(r *Result) bool { return r.Baseline })
	if i < 0 {
		return
	}
	for _, r := range results {
		if !r.Baseline {
			r.Change = newChange(senders, results[i], r)
		}
	}
}

func newChange(senders *limiter.Senders, before, after *Result) *Change {
	c := &Change{
		Baseline: before.Config, RejectedBefore: before.Rejected,
		Gains: []Effect{}, Losses: []Effect{}, Moves: []Move{},
	}
	identities := slices.DeleteFunc(senders.Attributes(), func(attribute string) bool {
		return !before.Kind.IsIdentity(attribute) && !after.Kind.IsIdentity(attribute)
	})
	for _, attribute := range identities {
		keys := senders.KeysBy(attribute)
		c.addEffects(attribute, keys, &before.bySender, &after.bySender)
		c.addMoves(attribute, keys, &before.bySender, &after.bySender)
	}
	if len(after.Streams) > 1 {
		for i, s := range after.Streams {
			c.addEffect(Effect{Party{"stream", s.Name}, s.Events, before.Streams[i].Rejected, s.Rejected})
		}
	}
	size := func(e Effect) int64 { return max(e.Rejected-e.RejectedBefore, e.RejectedBefore-e.Rejected) }
	largestFirst := func(a, b Effect) int { return cmp.Compare(size(b), size(a)) }
	slices.SortStableFunc(c.Gains, largestFirst)
	slices.SortStableFunc(c.Losses, largestFirst)
	slices.SortStableFunc(c.Moves, func(a, b Move) int { return cmp.Compare(b.Events, a.Events) })
	return c
}

func (c *Change) addEffects(attribute string, keys *limiter.Keys, before, after *senderCounts) {
	effects := make([]Effect, len(keys.Names))
	for sender, key := range keys.Of {
		effects[key].Events += after.events[sender]
		effects[key].Rejected += after.rejected[sender]
		effects[key].RejectedBefore += before.rejected[sender]
	}
	for key, effect := range effects {
		effect.Party = Party{attribute, keys.Names[key]}
		c.addEffect(effect)
	}
}

func (c *Change) addEffect(e Effect) {
	switch {
	case e.Rejected < e.RejectedBefore:
		c.Gains = append(c.Gains, e)
	case e.Rejected > e.RejectedBefore:
		c.Losses = append(c.Losses, e)
	}
}

func (c *Change) addMoves(attribute string, keys *limiter.Keys, before, after *senderCounts) {
	for _, label := range after.labels {
		i := slices.IndexFunc(before.labels, func(l limiter.Label) bool { return l.Column == label.Column })
		if label.Noun == "" || i < 0 {
			continue
		}
		indexes := map[Move]int{}
		for sender, key := range keys.Of {
			from, to := before.labels[i].Of(int32(sender)), label.Of(int32(sender))
			if from == to || after.events[sender] == 0 {
				continue
			}
			move := Move{Party: Party{attribute, keys.Names[key]}, Label: label.Noun, From: from, To: to}
			if _, known := indexes[move]; !known {
				indexes[move], c.Moves = len(c.Moves), append(c.Moves, move)
			}
			c.Moves[indexes[move]].Events += after.events[sender]
		}
	}
}
