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
	limits   []*limit // those in effect for these senders, in file order
	keys     []*limiter.Keys
	claims   claims
	skipped  []limiter.Skipped
	findings []limiter.Finding
	failures limiter.Column
}

// resolutions counts them, to tell the groups of one from those of another.
var resolutions atomic.Int64

// A resolver works out which counters each sender's requests go to.
type resolver struct {
	*shape
	table      *table
	evaluators map[*expression]*evaluator
	causes     interner
	kept       int // the bytes of text that counters have made
	routeNames interner
	lanes      map[path]*lane
	meters     []*meter // by limit; nil for one that is on no sender's path
	metered    int      // how many of those are not nil
	outcomes   *outcomes
	lacking    map[*limit][]string // what the trace would need to replay each
	unrecorded map[string]bool     // by reference, once asked
	absent     []string            // attributes that are read, though the traffic never sets them
}

// A lane is the calls that a gateway makes on one path. An expression that fails skips its whole call.
type lane struct{ calls [][]check }

// A check is a limit as it stands on one path.
type check struct {
	*meter
	when []*evaluator
}

func newResolver(s *shape, senders *limiter.Senders) *resolver {
	return &resolver{
		shape: s, table: newTable(senders), evaluators: map[*expression]*evaluator{}, lanes: map[path]*lane{},
		meters: make([]*meter, len(s.limits)), outcomes: newOutcomes(), lacking: map[*limit][]string{}, unrecorded: map[string]bool{},
	}
}

func resolve(s *shape, senders *limiter.Senders) (*resolution, error) {
	r := newResolver(s, senders)
	failures, err := r.placeSenders()
	if err != nil {
		return nil, err
	}
	done := &resolution{id: resolutions.Add(1), failures: failures, findings: r.find()}
	for i, m := range r.meters {
		switch l := s.limits[i]; {
		case len(l.rates) == 0:
		case m != nil:
			done.limits, done.keys = append(done.limits, l), append(done.keys, m.finish(r.routeNames.texts))
		case r.lacking[l] != nil:
			done.skipped = append(done.skipped, limiter.Skipped{Name: l.name, Needs: r.lacking[l]})
		}
	}
	done.claims = newClaims(senders.Count, done.keys)
	return done, nil
}

// placeSenders gives each sender its keys, and returns why expressions failed.
func (r *resolver) placeSenders() (limiter.Column, error) {
	type way struct {
		*lane
		route int32
	}
	count := r.table.senders.Count
	classes := r.table.classes(slices.DeleteFunc(slices.Clone(pathAttributes), func(name string) bool { return r.table.spelled[name] == nil }))
	var ways sparse[way]
	var failures limiter.Column
	var causes []int32
	for sender := range int32(count) {
		w := ways.at(classes[sender] + 1)
		if w.lane == nil {
			p, route, err := r.pathOf(sender)
			if err != nil {
				return failures, err
			}
			calls, err := r.lane(p)
			if err != nil {
				return failures, err
			}
			*w = way{calls, r.routeNames.id(route)}
		}
		causes = causes[:0]
		for _, call := range w.calls {
			var err error
			causes, err = placeInCall(call, sender, w.route, causes)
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
func (r *resolver) pathOf(sender int32) (p path, route string, err error) {
	if p.gateway, err = r.gateways.match(r.table, sender); err != nil {
		return p, "", err
	}
	if p.route, err = r.routes.match(r.table, sender); err != nil {
		return p, "", err
	}
	if p.route != (target{}) {
		return p, r.routes.spell(p.route), nil
	}
	route, _ = r.table.column(r.routes.attribute).Value(sender)
	return p, route, nil
}

// lane puts all request limits in one call and each token limit in its own, as the operator does.
func (r *resolver) lane(p path) (*lane, error) {
	if known := r.lanes[p]; known != nil {
		return known, nil
	}
	made := &lane{calls: [][]check{nil}}
	for _, kind := range kinds {
		e := merge(r.along(p, kind))
		r.outcomes.add(e)
		for _, l := range e.limits {
			when := l.when
			if e.guard != nil {
				when = slices.Concat(e.guard.when, l.when)
			}
			if !r.replayable(l, slices.Concat(when, l.counters)) {
				continue
			}
			if err := r.checkRoomFor(l); err != nil {
				return nil, err
			}
			c := check{r.meter(l), r.evaluatorsOf(when)}
			if l.countsTokens() {
				made.calls = append(made.calls, []check{c})
			} else {
				made.calls[0] = append(made.calls[0], c)
			}
		}
	}
	r.lanes[p] = made
	return made, nil
}

// replayable is false when a trace has none of the attributes that a limit
// reads. With any of them, the trace is taken at its word and the rest are absent.
func (r *resolver) replayable(l *limit, expressions []*expression) bool {
	var absent []string
	recorded := false
	for _, e := range expressions {
		for _, ref := range e.references {
			switch {
			case !r.neverSet(ref):
				recorded = true
			case ref.unknown() || ref.miscased(): // no real request has it either
			case !slices.Contains(absent, ref.name()):
				absent = append(absent, ref.name())
			}
		}
	}
	if r.table.senders.FromTrace && len(absent) > 0 && !recorded {
		r.lacking[l] = absent
		return false
	}
	for _, name := range absent {
		if !slices.Contains(r.absent, name) {
			r.absent = append(r.absent, name)
		}
	}
	return true
}

func (r *resolver) neverSet(ref reference) bool {
	never, known := r.unrecorded[ref.name()]
	if !known {
		never = !slices.ContainsFunc(r.table.senders.InTrace, ref.reads) && !slices.ContainsFunc(r.table.senders.Attributes(), ref.reads)
		r.unrecorded[ref.name()] = never
	}
	return never
}

func (r *resolver) meter(l *limit) *meter {
	if r.meters[l.index] == nil {
		r.metered++
		r.meters[l.index] = newMeter(r.table.senders.Count, r.evaluatorsOf(l.counters), l.unmatched || r.brokenBy() != nil)
	}
	return r.meters[l.index]
}

// brokenBy returns a limit that keeps Limitador from loading any, if there is one.
func (s *shape) brokenBy() *limit {
	if i := slices.IndexFunc(s.limits, func(l *limit) bool { return l.breaksLimitador && l.inForce && len(l.rates) > 0 }); i >= 0 {
		return s.limits[i]
	}
	return nil
}

func (r *resolver) evaluatorsOf(expressions []*expression) []*evaluator {
	var all []*evaluator
	for _, e := range expressions {
		if r.evaluators[e] == nil {
			r.evaluators[e] = newEvaluator(e, r.table, &r.causes, &r.kept)
		}
		all = append(all, r.evaluators[e])
	}
	return all
}

// placeInCall gives a sender its key under each limit of a call, and adds to causes why any expression failed.
func placeInCall(call []check, sender, route int32, causes []int32) ([]int32, error) {
	skipped := false
	for _, c := range call {
		result := c.applies(sender)
		if result == isTrue {
			result = c.evaluateCounters(sender)
		}
		if err := cmp.Or(firstError(c.when), firstError(c.counters)); err != nil {
			return nil, err
		}
		if result == isFalse {
			continue
		}
		c.of[sender] = limiter.Unmetered
		if result.failed() {
			skipped = true
			if !slices.Contains(causes, result.cause()) {
				causes = append(causes, result.cause())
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

func firstError(evaluators []*evaluator) error {
	for _, v := range evaluators {
		if v.err != nil {
			return v.err
		}
	}
	return nil
}

// applies joins the predicates with CEL's &&, in which false beats a failure.
func (c check) applies(sender int32) outcome {
	result := isTrue
	for _, predicate := range c.when {
		if o := predicate.outcome(sender); o == isFalse {
			return isFalse
		} else if result == isTrue {
			result = o
		}
	}
	return result
}
