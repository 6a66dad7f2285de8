package kuadrant

import (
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
	reasons  reasonSet

	usagePointers func(sender int32) []string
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

	classes []int32                      // by sender
	paths   numbering.Sparse[*pathClass] // by class, plus one

	failures, uncovered, twoTokenLimits, whyNoPlan reasons
	reasonIDs                                      reasonCache
}

func newResolver(s *policy.Set, senders *limiter.Senders) *resolver {
	return &resolver{
		Set: s, table: expr.NewTable(senders), evaluators: map[*expr.Expression]*expr.Evaluator{},
		callPlans: map[policy.Path]*callPlan{},
		keyTables: make([]*keyTable, len(s.Limits)), outcomes: policy.NewOutcomes(),
		missingColumns: map[*policy.Limit][]string{}, neverSetBy: map[string]bool{},
		reasonIDs: reasonCache{uncovered: map[uncoveredKey]int32{}, pairs: map[[2]*policy.Limit]int32{}},
	}
}

func resolve(s *policy.Set, senders *limiter.Senders) (*resolution, error) {
	r := newResolver(s, senders)
	for _, step := range []func() error{r.findPaths, r.choosePlans, r.assignKeys} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	done := &resolution{id: resolutions.Add(1), findings: r.findings(), usagePointers: r.usagePointers()}
	done.reasons = reasonSet{r.table.Causes.Texts(), r.failures, r.uncovered, r.twoTokenLimits}
	for i, keys := range r.keyTables {
		switch l := s.Limits[i]; {
		case len(l.Rates) == 0:
		case keys != nil:
			done.limits = append(done.limits, l)
			done.keys = append(done.keys, keys.finish(r.routeNames.Texts()))
		case r.missingColumns[l] != nil:
			done.skipped = append(done.skipped, limiter.Skipped{Name: l.Name, Needs: r.missingColumns[l]})
		}
	}
	done.refs = counter.NewRefs(senders.Count, done.keys)
	return done, nil
}

// A pathClass is what the senders with the same gateway, listener, route and rule have in common.
type pathClass struct {
	path  policy.Path
	route int32 // in resolver.routeNames
	*callPlan
}

// findPaths sorts the senders by the way that they take through the gateway.
func (r *resolver) findPaths() error {
	isAbsent := func(name string) bool { return !r.table.Has(name) }
	r.classes = r.table.Classes(slices.DeleteFunc(slices.Clone(expr.PathAttributes), isAbsent))
	for sender, class := range r.classes {
		known := r.paths.At(class + 1)
		if *known != nil {
			continue
		}
		path, route, err := r.PathOf(r.table, int32(sender))
		if err != nil {
			return err
		}
		*known = &pathClass{path: path, route: r.routeNames.ID(route)}
	}
	return nil
}

func (r *resolver) pathClassOf(sender int32) *pathClass { return *r.paths.At(r.classes[sender] + 1) }

// assignKeys gives each sender its keys, and notes why an expression failed or no limit applied.
func (r *resolver) assignKeys() error {
	var causes []int32
	for sender := range int32(r.table.Senders.Count) {
		class := r.pathClassOf(sender)
		var err error
		if class.callPlan == nil {
			class.callPlan, err = r.callPlanOf(class.path)
		}
		if err != nil {
			return err
		}
		causes = causes[:0]
		for _, call := range class.calls {
			causes, err = assignInCall(call, sender, class.route, causes)
			if err != nil {
				return err
			}
		}
		if len(causes) > 0 {
			if cause := r.whyNoPlan.of(sender); cause != limiter.Unset {
				causes = append(causes, cause)
			}
			r.failures.set(sender, r.joinCauses(causes))
		}
		r.noteCoverage(sender, class.callPlan)
	}
	return nil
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

func (r *resolver) keyTableOf(l *policy.Limit) *keyTable {
	if r.keyTables[l.Index] == nil {
		r.keyTableCount++
		neverCounts := l.NeverMatches || r.BrokenBy() != nil
		r.keyTables[l.Index] = newKeyTable(r.table.Senders.Count, r.evaluatorsOf(l.Counters), neverCounts)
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
