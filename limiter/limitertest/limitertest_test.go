package limitertest

import (
	"slices"
	"testing"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

// A flaw is one way for a quota to break the contract of a Group.
type flaw int

const (
	sound flaw = iota
	neverRejects
	ignoresFirst
	forgetsBetweenCalls
	countsCallsInStats
	rejectsExempt
	countsExempt
	spendsOnRemaining
	clearsCountsWithStats
	ignoresReset
	resetsEveryReplica
	resetsEveryLimit
	dropsChargesOnReset
	keepsPastChargesOnReset
	rejectsWhileOff
	countsWhileOff
	staysOff
	switchesEveryLimit
)

// A quota is a Group of two limits that never refill: limit 0 counts events, and limit 1 tokens.
type quota struct {
	flaw     flaw
	capacity [2]float64
	spent    [2][replicas]float64
	off      [2]bool
	pending  []limiter.Event // responses that limit 1 has yet to charge
	calls    int64
}

func quotaSpec(id string, events float64, f flaw) limiter.GroupSpec {
	capacity := [2]float64{events, 25 * events}
	return limiter.GroupSpec{
		ID: id,
		Limits: []limiter.Limit{
			{Setting: limiter.Setting{Name: "events"}, Keys: limiter.OneKey(1), Capacity: capacity[0]},
			{Setting: limiter.Setting{Name: "tokens"}, Keys: limiter.OneKey(1), Capacity: capacity[1], Tokens: true},
		},
		New: func(int) limiter.Group { return &quota{flaw: f, capacity: capacity} },
	}
}

func (q *quota) Decide(events []limiter.Event, first int, rejected []bitset.Bits) {
	switch q.flaw {
	case ignoresFirst:
		first = 0
	case forgetsBetweenCalls:
		q.pending = nil
	case countsCallsInStats:
		q.calls++
	}
	for i := first; i < len(events); i++ {
		event := events[i]
		q.charge(event.At)
		for limit := range q.spent {
			on, full := !q.off[limit], q.spent[limit][event.Replica] >= q.capacity[limit] && q.flaw != neverRejects
			if full && (on || q.flaw == rejectsWhileOff) && (event.Reaches() || q.flaw == rejectsExempt) {
				rejected[limit].Set(i)
			}
			counts := (on || q.flaw == countsWhileOff) && (event.Reaches() || q.flaw == countsExempt)
			if counts && limit == 0 {
				q.spent[0][event.Replica]++
			} else if counts {
				q.pending = append(q.pending, event)
			}
		}
	}
}

func (q *quota) charge(at time.Duration) {
	q.pending = slices.DeleteFunc(q.pending, func(e limiter.Event) bool {
		ended := e.At+e.Latency <= at
		if ended {
			q.spent[1][e.Replica] += float64(max(0, e.Tokens))
		}
		return ended
	})
}

func (q *quota) Enforce(limit int, on bool) {
	q.off[limit] = !on || q.flaw == staysOff
	if q.flaw == switchesEveryLimit {
		q.off[1-limit] = !on
	}
}

func (q *quota) Reset(at time.Duration, limit, replica int) {
	if q.flaw != keepsPastChargesOnReset {
		q.charge(at - 1)
	}
	switch q.flaw {
	case ignoresReset:
		return
	case resetsEveryReplica:
		q.spent[limit][1-replica] = 0
	case resetsEveryLimit:
		q.spent[1-limit][replica] = 0
	case dropsChargesOnReset:
		q.pending = nil
	}
	q.spent[limit][replica] = 0
}

func (q *quota) Remaining(at time.Duration, limit, replica int, _ int32) float64 {
	q.charge(at)
	if q.flaw == spendsOnRemaining {
		q.spent[limit][replica]++
	}
	return q.capacity[limit] - q.spent[limit][replica]
}

func (q *quota) ClearStats() {
	if q.flaw == clearsCountsWithStats {
		clear(q.spent[:])
	}
}

func (q *quota) Stats() []limiter.Stats {
	return []limiter.Stats{{Numbers: []limiter.Number{{Value: q.calls}}}, {}}
}

func TestASoundGroupPassesEveryCheck(t *testing.T) {
	specs := []limiter.GroupSpec{quotaSpec("a", 500, sound), quotaSpec("a", 500, sound), quotaSpec("b", 400, sound)}
	for _, check := range checks {
		if err := check.run(specs, newTraffic(1)); err != nil {
			t.Errorf("%s: %v", check.name, err)
		}
	}
}

func TestEachCheckCatchesItsFlaws(t *testing.T) {
	flawed := func(flaws ...flaw) (cases [][]limiter.GroupSpec) {
		for _, f := range flaws {
			cases = append(cases, []limiter.GroupSpec{quotaSpec("a", 500, f)})
		}
		return cases
	}
	shared := quotaSpec("a", 500, sound)
	instance := shared.New(replicas)
	shared.New = func(int) limiter.Group { return instance }
	broken := map[string][][]limiter.GroupSpec{
		"every limit is reached":                   flawed(neverRejects),
		"splitting a batch changes nothing":        flawed(ignoresFirst, forgetsBetweenCalls, countsCallsInStats),
		"exempt and failed events are passed over": flawed(rejectsExempt, countsExempt),
		"reading the state changes no verdict":     flawed(spendsOnRemaining, clearsCountsWithStats),
		"Reset loses one replica's counts":         flawed(ignoresReset, resetsEveryReplica),
		"Reset loses one limit's counts":           flawed(ignoresReset, resetsEveryLimit),
		"Reset keeps the charges still to come":    flawed(dropsChargesOnReset, keepsPastChargesOnReset),
		"Enforce hides events from a group":        flawed(countsWhileOff, staysOff),
		"Enforce switches off one limit":           flawed(countsWhileOff, switchesEveryLimit),
		"equal IDs give equal verdicts": {{quotaSpec("a", 500, sound), quotaSpec("a", 501, sound)},
			{shared}},
	}
	// This flaw shows only in a limit that is used up before it is switched off.
	const enforce = "Enforce hides events from a group"
	broken[enforce] = append(broken[enforce], []limiter.GroupSpec{quotaSpec("a", 10, rejectsWhileOff)})
	for _, check := range checks {
		if len(broken[check.name]) == 0 {
			t.Errorf("no broken group shows that %q can fail", check.name)
		}
		for i, specs := range broken[check.name] {
			if check.run(specs, newTraffic(1)) == nil {
				t.Errorf("%q passes broken group number %d", check.name, i)
			}
		}
	}
}
