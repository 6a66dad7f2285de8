package kuadrant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
	"github.com/ratelab/ratelab/limiter/kuadrant/numbering"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// A resolution is all that policies and senders settle before any request arrives.
type resolution struct {
	id       int64
	limits   []*policy.Limit // those in effect for these senders, in file order
	keys     []*limiter.Keys
	refs     counter.Refs
	skipped  []limiter.Skipped
	findings []limiter.Finding
	failures limiter.Column
}

// resolutions counts them, to tell the groups of one from those of another.
var resolutions atomic.Int64

// A resolver works out which counters each sender's requests go to.
type resolver struct {
	*policy.Set
	table          *expr.Table
	evaluators     map[*expr.Expression]*expr.Evaluator
	routeNames     intern.Table
	callPlans      map[policy.Path]*callPlan
	keyTables      []*keyTable // by limit; nil for one that is on no sender's path
	keyTableCount  int         // how many of those are not nil
	outcomes       *policy.Outcomes
	missingColumns map[*policy.Limit][]string // what the trace would need to replay each
	neverSetBy     map[string]bool            // by reference, once asked
	absent         []string                   // attributes that are read, though the traffic never sets them
}

// A callPlan is the calls that a gateway makes on one path. An expression that fails skips its whole call.
type callPlan struct{ calls [][]check }

// A check is a limit as it stands on one path.
type check struct {
	*keyTable
	when []*expr.Evaluator
}

func newResolver(s *policy.Set, senders *limiter.Senders) *resolver {
	return &resolver{
		Set: s, table: expr.NewTable(senders), evaluators: map[*expr.Expression]*expr.Evaluator{},
		callPlans: map[policy.Path]*callPlan{},
		keyTables: make([]*keyTable, len(s.Limits)), outcomes: policy.NewOutcomes(),
		missingColumns: map[*policy.Limit][]string{}, neverSetBy: map[string]bool{},
	}
}

func resolve(s *policy.Set, senders *limiter.Senders) (*resolution, error) {
	r := newResolver(s, senders)
	failures, err := r.assignKeys()
	if err != nil {
		return nil, err
	}
	done := &resolution{id: resolutions.Add(1), failures: failures, findings: r.findings()}
	for i, m := range r.keyTables {
		switch l := s.Limits[i]; {
		case len(l.Rates) == 0:
		case m != nil:
			done.limits, done.keys = append(done.limits, l), append(done.keys, m.finish(r.routeNames.Texts()))
		case r.missingColumns[l] != nil:
			done.skipped = append(done.skipped, limiter.Skipped{Name: l.Name, Needs: r.missingColumns[l]})
		}
	}
	done.refs = counter.NewRefs(senders.Count, done.keys)
	return done, nil
}

// assignKeys gives each sender its keys, and returns why expressions failed.
func (r *resolver) assignKeys() (limiter.Column, error) {
	type pathClass struct {
		*callPlan
		route int32
	}
	count := r.table.Senders.Count
	isAbsent := func(name string) bool { return !r.table.Has(name) }
	classes := r.table.Classes(slices.DeleteFunc(slices.Clone(expr.PathAttributes), isAbsent))
	var byClass numbering.Sparse[pathClass]
	var failures limiter.Column
	var causes []int32
	for sender := range int32(count) {
		w := byClass.At(classes[sender] + 1)
		if w.callPlan == nil {
			p, route, err := r.PathOf(r.table, sender)
			if err != nil {
				return failures, err
			}
			calls, err := r.callPlanOf(p)
			if err != nil {
				return failures, err
			}
			*w = pathClass{calls, r.routeNames.ID(route)}
		}
		causes = causes[:0]
		for _, call := range w.calls {
			var err error
			causes, err = assignInCall(call, sender, w.route, causes)
			if err != nil {
				return failures, err
			}
		}
		if len(causes) == 0 {
			continue
		}
		if failures.IDs == nil {
			failures.IDs = slices.Repeat([]int32{limiter.Unset}, count)
		}
		failures.IDs[sender] = r.joinCauses(causes)
	}
	failures.Values = r.table.Causes.Texts()
	return failures, nil
}

func (r *resolver) joinCauses(causes []int32) int32 {
	if len(causes) == 1 {
		return causes[0]
	}
	var texts []string
	for _, cause := range causes {
		texts = append(texts, r.table.Causes.Text(cause))
	}
	return r.table.Causes.ID(strings.Join(texts, "; "))
}

// callPlan puts all request limits in one call and each token limit in its own, as the operator does.
func (r *resolver) callPlanOf(p policy.Path) (*callPlan, error) {
	if known := r.callPlans[p]; known != nil {
		return known, nil
	}
	made := &callPlan{calls: [][]check{nil}}
	for _, kind := range policy.Kinds {
		e := r.EffectiveOn(p, kind)
		r.outcomes.Add(e)
		for _, l := range e.Limits {
			when := l.When
			if e.Guard != nil {
				when = slices.Concat(e.Guard.When, l.When)
			}
			if !r.replayable(l, slices.Concat(when, l.Counters)) {
				continue
			}
			if err := r.checkRoomFor(l); err != nil {
				return nil, err
			}
			c := check{r.keyTableOf(l), r.evaluatorsOf(when)}
			if l.CountsTokens() {
				made.calls = append(made.calls, []check{c})
			} else {
				made.calls[0] = append(made.calls[0], c)
			}
		}
	}
	r.callPlans[p] = made
	return made, nil
}

// replayable is false when a trace has none of the attributes that a limit
// reads. With any of them, the trace is taken at its word and the rest are absent.
func (r *resolver) replayable(l *policy.Limit, expressions []*expr.Expression) bool {
	var absent []string
	anyPresent := false
	for _, e := range expressions {
		for _, ref := range e.References {
			switch {
			case !r.neverSet(ref):
				anyPresent = true
			case ref.IsUnknown() || ref.IsMiscased(): // no real request has it either
			case !slices.Contains(absent, ref.Name()):
				absent = append(absent, ref.Name())
			}
		}
	}
	if r.table.Senders.FromTrace && len(absent) > 0 && !anyPresent {
		r.missingColumns[l] = absent
		return false
	}
	for _, name := range absent {
		if !slices.Contains(r.absent, name) {
			r.absent = append(r.absent, name)
		}
	}
	return true
}

func (r *resolver) neverSet(ref expr.Reference) bool {
	never, known := r.neverSetBy[ref.Name()]
	if !known {
		never = !slices.ContainsFunc(r.table.Senders.InTrace, ref.Reads) &&
			!slices.ContainsFunc(r.table.Senders.Attributes(), ref.Reads)
		r.neverSetBy[ref.Name()] = never
	}
	return never
}

func (r *resolver) keyTableOf(l *policy.Limit) *keyTable {
	if r.keyTables[l.Index] == nil {
		r.keyTableCount++
		r.keyTables[l.Index] = newKeyTable(r.table.Senders.Count, r.evaluatorsOf(l.Counters), l.NeverMatches ||
			r.BrokenBy() != nil)
	}
	return r.keyTables[l.Index]
}

func (r *resolver) evaluatorsOf(expressions []*expr.Expression) []*expr.Evaluator {
	var all []*expr.Evaluator
	for _, e := range expressions {
		if r.evaluators[e] == nil {
			r.evaluators[e] = expr.NewEvaluator(e, r.table)
		}
		all = append(all, r.evaluators[e])
	}
	return all
}

// assignInCall gives a sender its key under each limit of a call, and adds to causes why any expression failed.
func assignInCall(call []check, sender, route int32, causes []int32) ([]int32, error) {
	skipped := false
	for _, c := range call {
		result := c.applies(sender)
		if result == expr.True {
			result = c.evaluateCounters(sender)
		}
		if err := cmp.Or(firstError(c.when), firstError(c.counters)); err != nil {
			return nil, err
		}
		if result == expr.False {
			continue
		}
		c.of[sender] = limiter.Unmetered
		if result.Failed() {
			skipped = true
			if !slices.Contains(causes, result.Cause()) {
				causes = append(causes, result.Cause())
			}
		}
	}
	for _, c := range call {
		if !skipped && c.of[sender] == limiter.Unmetered {
			c.assign(sender, route)
		}
	}
	return causes, nil
}

func firstError(evaluators []*expr.Evaluator) error {
	for _, v := range evaluators {
		if v.Err != nil {
			return v.Err
		}
	}
	return nil
}

// applies joins the predicates with CEL's &&, in which false beats a failure.
func (c check) applies(sender int32) expr.Outcome {
	result := expr.True
	for _, predicate := range c.when {
		if o := predicate.Outcome(sender); o == expr.False {
			return expr.False
		} else if result == expr.True {
			result = o
		}
	}
	return result
}

// maxPairs is the stated limit on limits in effect times senders. Each pair holds the number of a key.
const maxPairs = 200_000_000

// checkRoomFor refuses a limit whose table of keys would be one too many.
func (r *resolver) checkRoomFor(l *policy.Limit) error {
	senders := int64(r.table.Senders.Count)
	if r.keyTables[l.Index] != nil || int64(r.keyTableCount+1)*senders <= maxPairs {
		return nil
	}
	return fmt.Errorf("more than %s on %s pass the limit of 200 million for limits times senders\n"+
		"  fix: replay fewer policies or senders at a time",
		words.Count(int64(r.keyTableCount), "limit"), words.Count(senders, "sender"))
}
