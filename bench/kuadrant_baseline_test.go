package bench

import (
	"cmp"
	"container/heap"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// This file is the plain way to do what limiter/kuadrant does, and shares no
// code with it: CEL for each request, and counters in a map by string.

type plainPolicy struct {
	kind, name     string
	route, section string // with no route, it is on the gateway
	created        int
	block          string // defaults, overrides, or empty for plain limits
	merge          bool
	when           []string
	limits         []plainLimit
}

type plainLimit struct {
	name           string
	rates          []plainRate
	when, counters []string
}

type plainRate struct {
	limit  int64
	window time.Duration
}

func plainID(kind, policy, limit string) string { return kind + " default/" + policy + " " + limit }

// A plainRule is a limit in effect, with its predicates joined.
type plainRule struct {
	id        string
	rates     []plainRate
	predicate cel.Program
	counters  []cel.Program
}

type plainCounter struct {
	rule, replica string
	end           time.Duration
	used          int64
}

type plainReport struct {
	at      time.Duration
	rule    *plainRule
	key     string
	replica string
	tokens  int64
}

type plainReports []plainReport

func (r plainReports) Len() int           { return len(r) }
func (r plainReports) Less(i, j int) bool { return r[i].at < r[j].at }
func (r plainReports) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *plainReports) Push(x any)        { *r = append(*r, x.(plainReport)) }
func (r *plainReports) Pop() any {
	last := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return last
}

// A plainSender has its attributes ready for CEL, so that the baseline is not timed on building them.
type plainSender struct {
	route            string
	variables        cel.Activation
	requests, tokens []*plainRule
}

type baseline struct {
	senders    []plainSender
	counters   map[string]*plainCounter
	reports    plainReports
	unenforced map[string]bool
	worst      map[string]float64 // by rule: the highest spend as a multiple of a limit
}

func newBaseline(senders []plainSender) *baseline {
	return &baseline{senders: senders, counters: map[string]*plainCounter{}, unenforced: map[string]bool{},
		worst: map[string]float64{}}
}

func plainSenders(tb testing.TB, policies []plainPolicy, senders *limiter.Senders) []plainSender {
	env, err := cel.NewEnv(cel.Variable("auth", cel.DynType), cel.Variable("request", cel.DynType), ext.Strings())
	if err != nil {
		tb.Fatal(err)
	}
	compile := func(text string) cel.Program {
		tree, issues := env.Compile(text)
		if issues.Err() != nil {
			tb.Fatal(issues.Err())
		}
		program, err := env.Program(tree, cel.EvalOptions(cel.OptOptimize))
		if err != nil {
			tb.Fatal(err)
		}
		return program
	}
	known := map[[3]string][]*plainRule{}
	rules := func(kind, route, section string) []*plainRule {
		key := [3]string{kind, route, section}
		if _, ok := known[key]; !ok {
			known[key] = plainRules(policies, kind, route, section, compile)
		}
		return known[key]
	}
	all := make([]plainSender, senders.Count)
	for i := range all {
		identity, headers := map[string]any{}, map[string]any{}
		request := map[string]any{"headers": headers, "method": nil, "path": nil}
		for name, column := range senders.Columns {
			value, set := column.Value(int32(i))
			switch key := name[strings.LastIndex(name, ".")+1:]; {
			case !set:
			case strings.HasPrefix(name, "auth.identity."):
				identity[key] = value
			case strings.HasPrefix(name, "request.headers."):
				headers[key] = value
			case strings.HasPrefix(name, "request."):
				request[key] = value
			}
		}
		variables, err := cel.NewActivation(map[string]any{"auth": map[string]any{"identity": identity},
			"request": request})
		if err != nil {
			tb.Fatal(err)
		}
		route, _ := senders.Columns["route"].Value(int32(i))
		section, _ := senders.Columns["route.rule"].Value(int32(i))
		all[i] = plainSender{route, variables, rules(policy.RequestKind, route, section),
			rules(policy.TokenKind, route, section)}
	}
	return all
}

func plainRules(policies []plainPolicy, kind, route, section string, compile func(string) cel.Program) []*plainRule {
	policies = slices.DeleteFunc(slices.Clone(policies), func(p plainPolicy) bool {
		return p.kind != kind || p.route != "" && p.route != route || p.section != "" && p.section != section
	})
	slices.SortFunc(policies, func(a, b plainPolicy) int {
		return cmp.Or(cmp.Compare(a.route, b.route), cmp.Compare(a.section, b.section),
			cmp.Compare(a.created, b.created), cmp.Compare(a.name, b.name))
	})
	const whenRule = "#when"
	sources := map[string]plainPolicy{}
	for i, p := range slices.Backward(policies) {
		own := map[string]plainPolicy{}
		for _, l := range p.limits {
			own[l.name] = p
		}
		if len(p.when) > 0 {
			own[whenRule] = p
		}
		switch {
		case i == len(policies)-1, p.block == "overrides" && !p.merge:
			sources = own
		case p.block == "overrides":
			maps.Copy(sources, own)
		case p.block == "defaults" && p.merge:
			maps.Copy(own, sources)
			sources = own
		}
	}
	var rules []*plainRule
	for name, p := range sources {
		for _, l := range p.limits {
			if l.name != name {
				continue
			}
			rule := &plainRule{id: plainID(kind, p.name, name)}
			predicates := slices.Concat(sources[whenRule].when, l.when)
			rule.predicate = compile("(" + cmp.Or(strings.Join(predicates, ") && ("), "true") + ")")
			for _, counter := range l.counters {
				rule.counters = append(rule.counters, compile(counter))
			}
			for _, r := range l.rates {
				r = plainRate{max(0, r.limit), r.window.Truncate(time.Second)}
				if !slices.ContainsFunc(rule.rates, func(first plainRate) bool { return first.window == r.window }) {
					rule.rates = append(rule.rates, r)
				}
			}
			rules = append(rules, rule)
		}
	}
	return rules
}

// evaluate returns a rule's key for a sender, which is empty if it does not apply.
func (r *plainRule) evaluate(s *plainSender) (key string, ok bool) {
	applies, _, _ := r.predicate.Eval(s.variables)
	if applies != types.True {
		return "", applies == types.False
	}
	key = r.id + "\x00" + s.route
	for _, counter := range r.counters {
		value, _, _ := counter.Eval(s.variables)
		switch value := value.(type) {
		case types.String:
			key += "\x00" + string(value)
		case types.Int:
			key += "\x00" + fmt.Sprint(value)
		default:
			return "", false
		}
	}
	return key, true
}

// decide returns the rules that reject a request.
func (b *baseline) decide(event *limiter.Event) (rejectedBy []string) {
	b.settle(event.At)
	s, replica := &b.senders[event.Sender], strconv.Itoa(int(event.Replica))
	applicable := func(rules []*plainRule) (hits []plainReport, failed bool) {
		for _, rule := range rules {
			key, ok := rule.evaluate(s)
			failed = failed || !ok
			if key != "" && !b.unenforced[rule.id] {
				hits = append(hits, plainReport{event.At, rule, key, replica, 1})
			}
		}
		return hits, failed
	}
	check := func(hits []plainReport) {
		for _, hit := range hits {
			if b.exhausted(hit) {
				rejectedBy = append(rejectedBy, hit.rule.id)
			}
		}
	}
	if hits, failed := applicable(s.requests); !failed {
		check(hits)
		for _, hit := range hits {
			if rejectedBy == nil {
				b.add(hit)
			} else if len(hit.rule.counters) > 0 && b.counters[hit.counter(0)] == nil {
				hit.tokens = 0 // Limitador opens a key's first windows even for a request that it rejects
				b.add(hit)
			}
		}
	}
	hits, _ := applicable(s.tokens)
	check(hits)
	if rejectedBy == nil && event.Tokens != limiter.NoTokens {
		for _, hit := range hits {
			hit.at, hit.tokens = event.At+event.Latency, int64(cmp.Or(event.Tokens, 1))
			heap.Push(&b.reports, hit)
		}
	}
	return rejectedBy
}

func (hit plainReport) counter(rate int) string {
	return hit.key + "\x00" + hit.replica + "\x00" + strconv.Itoa(rate)
}

func (b *baseline) exhausted(hit plainReport) bool {
	for i, rate := range hit.rule.rates {
		var used int64
		if c := b.counters[hit.counter(i)]; c != nil && hit.at.Truncate(time.Microsecond) < c.end {
			used = c.used
		}
		if used+1 > rate.limit {
			return true
		}
	}
	return false
}

func (b *baseline) add(hit plainReport) {
	now := hit.at.Truncate(time.Microsecond)
	for i, rate := range hit.rule.rates {
		key := hit.counter(i)
		c := b.counters[key]
		if c == nil || now >= c.end {
			c = &plainCounter{rule: hit.rule.id, replica: hit.replica, end: now + rate.window}
			b.counters[key] = c
		}
		c.used += hit.tokens
		if multiple := float64(c.used) / float64(rate.limit); rate.window > 0 && multiple > b.worst[hit.rule.id] {
			b.worst[hit.rule.id] = multiple
		}
	}
}

func (b *baseline) settle(at time.Duration) {
	for len(b.reports) > 0 && b.reports[0].at <= at {
		b.add(heap.Pop(&b.reports).(plainReport))
	}
}

func (b *baseline) reset(at time.Duration, rule string, replica int) {
	b.settle(at - 1)
	maps.DeleteFunc(b.counters,
		func(_ string, c *plainCounter) bool { return c.rule == rule && c.replica == strconv.Itoa(replica) })
}
