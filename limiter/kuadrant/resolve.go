package kuadrant

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ratelab/ratelab/limiter"
)

// A resolution is all that policies and senders settle before any request arrives.
type resolution struct {
	id       int64
	limits   []*Limit // those in effect for these senders, in file order
	keys     []*limiter.Keys
	refs     Refs
	skipped  []limiter.Skipped
	findings []limiter.Finding
	failures limiter.Column
}

// resolutions counts them, to tell the groups of one from those of another.
var resolutions atomic.Int64

// A resolver works out which counters each sender's requests go to.
type resolver struct {
	*Set
	table          *Table
	evaluators     map[*Expression]*Evaluator
	causes         interner
	kept           int // the bytes of text that counters have made
	routeNames     interner
	callPlans      map[Path]*callPlan
	keyTables      []*keyTable // by limit; nil for one that is on no sender's path
	keyTableCount  int         // how many of those are not nil
	outcomes       *Outcomes
	missingColumns map[*Limit][]string // what the trace would need to replay each
	neverSetBy     map[string]bool     // by reference, once asked
	absent         []string            // attributes that are read, though the traffic never sets them
}

// A callPlan is the calls that a gateway makes on one path. An expression that fails skips its whole call.
type callPlan struct{ calls [][]check }

// A check is a limit as it stands on one path.
type check struct {
	*keyTable
	when []*Evaluator
}

func newResolver(s *Set, senders *limiter.Senders) *resolver {
	return &resolver{
		Set: s, table: NewTable(senders), evaluators: map[*Expression]*Evaluator{}, callPlans: map[Path]*callPlan{},
		keyTables: make([]*keyTable, len(s.Limits)), outcomes: NewOutcomes(), missingColumns: map[*Limit][]string{}, neverSetBy: map[string]bool{},
	}
}

func resolve(s *Set, senders *limiter.Senders) (*resolution, error) {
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
			done.limits, done.keys = append(done.limits, l), append(done.keys, m.finish(r.routeNames.texts))
		case r.missingColumns[l] != nil:
			done.skipped = append(done.skipped, limiter.Skipped{Name: l.Name, Needs: r.missingColumns[l]})
		}
	}
	done.refs = NewRefs(senders.Count, done.keys)
	return done, nil
}

// assignKeys gives each sender its keys, and returns why expressions failed.
func (r *resolver) assignKeys() (limiter.Column, error) {
	type way struct {
		*callPlan
		route int32
	}
	count := r.table.Senders.Count
	classes := r.table.Classes(slices.DeleteFunc(slices.Clone(pathAttributes), func(name string) bool { return r.table.spellings[name] == nil }))
	var ways Sparse[way]
	var failures limiter.Column
	var causes []int32
	for sender := range int32(count) {
		w := ways.At(classes[sender] + 1)
		if w.callPlan == nil {
			p, route, err := r.pathOf(sender)
			if err != nil {
				return failures, err
			}
			calls, err := r.callPlanOf(p)
			if err != nil {
				return failures, err
			}
			*w = way{calls, r.routeNames.id(route)}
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
	failures.Values = r.causes.texts
	return failures, nil
}

func (r *resolver) joinCauses(causes []int32) int32 {
	if len(causes) == 1 {
		return causes[0]
	}
	var texts []string
	for _, cause := range causes {
		texts = append(texts, r.causes.texts[cause])
	}
	return r.causes.id(strings.Join(texts, "; "))
}

// pathOf returns a sender's path, and the route that its counters belong to.
func (r *resolver) pathOf(sender int32) (p Path, route string, err error) {
	if p.Gateway, err = r.gateways.match(r.table, sender); err != nil {
		return p, "", err
	}
	if p.Route, err = r.routes.match(r.table, sender); err != nil {
		return p, "", err
	}
	if p.Route != (Target{}) {
		return p, r.routes.spell(p.Route), nil
	}
	route, _ = r.table.Column(r.routes.attribute).Value(sender)
	return p, route, nil
}

// callPlan puts all request limits in one call and each token limit in its own, as the operator does.
func (r *resolver) callPlanOf(p Path) (*callPlan, error) {
	if known := r.callPlans[p]; known != nil {
		return known, nil
	}
	made := &callPlan{calls: [][]check{nil}}
	for _, kind := range Kinds {
		e := merge(r.along(p, kind))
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
func (r *resolver) replayable(l *Limit, expressions []*Expression) bool {
	var absent []string
	recorded := false
	for _, e := range expressions {
		for _, ref := range e.References {
			switch {
			case !r.neverSet(ref):
				recorded = true
			case ref.IsUnknown() || ref.IsMiscased(): // no real request has it either
			case !slices.Contains(absent, ref.Name()):
				absent = append(absent, ref.Name())
			}
		}
	}
	if r.table.Senders.FromTrace && len(absent) > 0 && !recorded {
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

func (r *resolver) neverSet(ref Reference) bool {
	never, known := r.neverSetBy[ref.Name()]
	if !known {
		never = !slices.ContainsFunc(r.table.Senders.InTrace, ref.Reads) && !slices.ContainsFunc(r.table.Senders.Attributes(), ref.Reads)
		r.neverSetBy[ref.Name()] = never
	}
	return never
}

func (r *resolver) keyTableOf(l *Limit) *keyTable {
	if r.keyTables[l.Index] == nil {
		r.keyTableCount++
		r.keyTables[l.Index] = newKeyTable(r.table.Senders.Count, r.evaluatorsOf(l.Counters), l.NeverMatches || r.BrokenBy() != nil)
	}
	return r.keyTables[l.Index]
}

// BrokenBy returns a limit that keeps Limitador from loading any, if there is one.
func (s *Set) BrokenBy() *Limit {
	if i := slices.IndexFunc(s.Limits, func(l *Limit) bool { return l.BreaksLimitador && l.InForce && len(l.Rates) > 0 }); i >= 0 {
		return s.Limits[i]
	}
	return nil
}

func (r *resolver) evaluatorsOf(expressions []*Expression) []*Evaluator {
	var all []*Evaluator
	for _, e := range expressions {
		if r.evaluators[e] == nil {
			r.evaluators[e] = newEvaluator(e, r.table, &r.causes, &r.kept)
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
		if result == True {
			result = c.evaluateCounters(sender)
		}
		if err := cmp.Or(firstError(c.when), firstError(c.counters)); err != nil {
			return nil, err
		}
		if result == False {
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

func firstError(evaluators []*Evaluator) error {
	for _, v := range evaluators {
		if v.Err != nil {
			return v.Err
		}
	}
	return nil
}

// applies joins the predicates with CEL's &&, in which false beats a failure.
func (c check) applies(sender int32) Outcome {
	result := True
	for _, predicate := range c.when {
		if o := predicate.Outcome(sender); o == False {
			return False
		} else if result == True {
			result = o
		}
	}
	return result
}
