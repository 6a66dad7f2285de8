package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/tally"
)

// mostChanges is how many differences, or values of an attribute, a finding names before it only counts them.
const mostChanges = 5

// A changeCounter counts the events whose verdict under one config is not what it is under the first.
type changeCounter struct {
	config        int
	before, after [2]int // where each config's limits start and end in a batch
	// By sender.
	events, newlyRejected, newlyAdmitted []int64
}

// newChangeCounters returns one for each later config of the first one's kind, if that kind can say what changed.
func newChangeCounters(j *job.Job, candidates []tally.Candidate) []*changeCounter {
	var counters []*changeCounter
	first, senders := candidates[0].Binding, j.Traffic.Senders.Count
	start := len(first.Limits)
	for i, c := range candidates[1:] {
		end := start + len(c.Binding.Limits)
		if c.Binding.Kind == first.Kind && first.Kind.Changes != nil {
			counters = append(counters, &changeCounter{
				config: 1 + i, before: [2]int{0, len(first.Limits)}, after: [2]int{start, end},
				events: make([]int64, senders), newlyRejected: make([]int64, senders),
				newlyAdmitted: make([]int64, senders),
			})
		}
		start = end
	}
	return counters
}

// sink returns what counts the batches.
func (c *changeCounter) sink() sim.Sink {
	before, after := bitset.New(sim.BatchSize), bitset.New(sim.BatchSize)
	union := func(into bitset.Bits, limits []bitset.Bits) {
		clear(into)
		for _, rejected := range limits {
			into.Or(rejected)
		}
	}
	return sim.AfterWarmup(func(b *sim.Batch) error {
		union(before, b.Rejected[c.before[0]:c.before[1]])
		union(after, b.Rejected[c.after[0]:c.after[1]])
		for i := range b.Events {
			sender := b.Events[i].Sender
			c.events[sender]++
			c.newlyRejected[sender] += bitset.Bit(after.Has(i) && !before.Has(i))
			c.newlyAdmitted[sender] += bitset.Bit(before.Has(i) && !after.Has(i))
		}
		return nil
	})
}

// finding says how the config differs from the first and, if both saw the same events, whose verdicts changed.
func (c *changeCounter) finding(j *job.Job, sameEvents bool) limiter.Finding {
	before, after := j.Configs[0], j.Configs[c.config]
	kind := before.Policy.Kind()
	differences := "the limits have the same rates, predicates and counters"
	if clauses := kind.Changes(before.Policy, after.Policy); len(clauses) > 0 {
		differences = strings.Join(firstFew(clauses), "; ")
	}
	sentences := []string{fmt.Sprintf("Compared with %s, %s.", before.Name, differences)}
	say := func(format string, changed []int64) {
		var total int64
		for _, n := range changed {
			total += n
		}
		if total > 0 {
			sentences = append(sentences,
				fmt.Sprintf(format, words.Count(total, kind.Noun), c.whoChanged(j.Traffic.Senders, changed)))
		}
	}
	say("It newly rejects %s%s.", c.newlyRejected)
	say("It newly admits %s%s.", c.newlyAdmitted)
	if sameEvents && len(sentences) == 1 {
		sentences = append(sentences, "No verdict changes on this traffic.")
	}
	return limiter.Finding{Rule: "changes", Message: strings.Join(sentences, " ")}
}

// whoChanged names the values of the attribute that best tells the changed events from the rest, or returns "".
func (c *changeCounter) whoChanged(senders *limiter.Senders, changed []int64) string {
	var best []valueCount
	var bestAttribute string
	var fewest int64 // events that have any of those values
	for _, attribute := range senders.Attributes() {
		values, events := c.changedValues(senders.KeysBy(attribute), changed)
		// Of two attributes that pick out much the same events, the one with fewer values says more.
		if cost := events * int64(len(values)); best == nil || cost < fewest {
			best, bestAttribute, fewest = values, attribute, cost
		}
	}
	if best == nil {
		return ""
	}
	var names []string
	for _, v := range best {
		names = append(names, fmt.Sprintf("%s (%s)", cmp.Or(v.value, "unset"), humanize.Comma(v.changed)))
	}
	return ", where " + bestAttribute + " is " + english.WordSeries(firstFew(names), "or")
}

type valueCount struct {
	value   string
	changed int64
}

// changedValues returns the keys that have changed events, with the most first, and how many events they have in all.
func (c *changeCounter) changedValues(keys *limiter.Keys, changed []int64) (values []valueCount, events int64) {
	byKey := make([]int64, len(keys.Names))
	for sender, key := range keys.Of {
		byKey[key] += changed[sender]
	}
	for sender, key := range keys.Of {
		events += c.events[sender] * bitset.Bit(byKey[key] > 0)
	}
	for key, n := range byKey {
		if n > 0 {
			values = append(values, valueCount{keys.Names[key], n})
		}
	}
	slices.SortStableFunc(values, func(a, b valueCount) int { return cmp.Compare(b.changed, a.changed) })
	return values, events
}

func firstFew(all []string) []string {
	if len(all) <= mostChanges {
		return all
	}
	return append(all[:mostChanges:mostChanges], humanize.Comma(int64(len(all)-mostChanges))+" more")
}
