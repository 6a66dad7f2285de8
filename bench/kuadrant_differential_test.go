package bench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

func (p plainPolicy) yaml() string {
	entries := func(key string, texts []string) string {
		var all []string
		for _, text := range texts {
			all = append(all, fmt.Sprintf("{%s: %q}", key, text))
		}
		return "[" + strings.Join(all, ", ") + "]"
	}
	var limits []string
	for _, l := range p.limits {
		var rates []string
		for _, r := range l.rates {
			rates = append(rates, fmt.Sprintf("{limit: %d, window: %dms}", r.limit, r.window.Milliseconds()))
		}
		limits = append(limits, fmt.Sprintf("%s: {rates: [%s], when: %s, counters: %s}",
			l.name, strings.Join(rates, ", "), entries("predicate", l.when), entries("expression", l.counters)))
	}
	rules := fmt.Sprintf("when: %s, limits: {%s}", entries("predicate", p.when), strings.Join(limits, ", "))
	if p.block != "" {
		rules = fmt.Sprintf("%s: {strategy: %s, %s}", p.block,
			map[bool]string{false: "atomic", true: "merge"}[p.merge], rules)
	}
	target := "kind: Gateway, name: edge"
	if p.route != "" {
		target = "kind: HTTPRoute, name: " + p.route
	}
	if p.section != "" {
		target += ", sectionName: " + p.section
	}
	version := map[string]string{policy.RequestKind: "v1", policy.TokenKind: "v1alpha1"}[p.kind]
	return fmt.Sprintf("apiVersion: kuadrant.io/%s\nkind: %s\nmetadata: {name: %s, creationTimestamp: "+
		"'2026-01-0%dT00:00:00Z'}\n"+
		"spec: {targetRef: {group: gateway.networking.k8s.io, %s}, %s}\n", version, p.kind, p.name, p.created+1,
		target, rules)
}

func readPolicies(tb testing.TB, policies []plainPolicy) *kuadrant.Policies {
	var docs []kuadrant.Document
	for _, p := range policies {
		var node yaml.Node
		if err := yaml.Unmarshal([]byte(p.yaml()), &node); err != nil {
			tb.Fatal(err)
		}
		docs = append(docs, kuadrant.Document{File: p.name, Node: node.Content[0]})
	}
	read, diagnostics := kuadrant.Read(docs)
	if diagnostics.Has(diag.Error) {
		tb.Fatal(diagnostics)
	}
	return read
}

var (
	trialPredicates = []string{
		`auth.identity.tier == "free"`, `auth.identity.tier != "gold"`, `auth.identity.tier in ["free", "gold"]`,
		`has(auth.identity.org)`,
		`request.method == 'POST'`, `request.method != 'PUT'`, `request.path.startsWith('/v1')`,
		`request.path.matches('^/v[0-9]/a')`,
		`'x-key' in request.headers`, `request.headers['x-key'] != 'k1'`, `size(request.headers) > 1`,
		`auth.identity.groups.split(",").exists(g, g == "dev")`, `auth.identity.org == 'a' || request.method == 'GET'`,
		`request.headers.exists(name, name.endsWith('team'))`,
	}
	trialCounters = []string{
		`auth.identity.userid`, `auth.identity.userid`, `auth.identity.org`, `request.headers['x-key']`,
		`request.method`,
		`auth.identity.userid.lowerAscii()`, `size(auth.identity.userid)`,
		`has(auth.identity.org) ? auth.identity.org : 'none'`,
	}
	trialAttributes = []struct {
		name   string
		values []string // "" is unset
	}{
		{"auth.identity.userid", []string{"c", "bc", "BC", "u1", "u2", "u3", ""}},
		{"auth.identity.org", []string{"a", "ab", "a", "ab", ""}},
		{"auth.identity.tier", []string{"free", "free", "free", "gold", "gold", "trial", ""}},
		{"auth.identity.groups", []string{"dev", "ops,dev", "devops", "dev", ""}},
		{"request.method", []string{"GET", "POST", "POST", "PUT", ""}},
		{"request.path", []string{"/v1/a", "/v1/b", "/v2/a", "/health", ""}},
		{"request.headers.x-key", []string{"k1", "k2", "k2", "k3", ""}},
		{"request.headers.x-team", []string{"red", ""}},
		{"route", []string{"chat", "chat", "embed", "other"}},
		{"route.rule", []string{"first", "second", "third"}},
	}
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func some(random *rand.Rand, count int, choices []string) []string {
	picked := make([]string, count)
	for i := range picked {
		picked[i] = pick(random, choices...)
	}
	return picked
}

func randomPolicies(random *rand.Rand) []plainPolicy {
	var policies []plainPolicy
	for _, name := range random.Perm(1 + random.IntN(6)) {
		p := plainPolicy{
			kind: pick(random, policy.RequestKind, policy.TokenKind), name: fmt.Sprint("p", name),
			route:   pick(random, "", "", "chat", "chat", "embed"),
			created: random.IntN(3), block: pick(random, "", "defaults", "overrides"),
			when: some(random, pick(random, 0, 0, 1), trialPredicates),
		}
		p.merge = p.block != "" && pick(random, true, true, false)
		if p.route != "" {
			p.section = pick(random, "", "", "first", "second")
		}
		for _, name := range random.Perm(4)[:1+random.IntN(3)] {
			l := plainLimit{
				name:     fmt.Sprint("l", name),
				when:     some(random, pick(random, 0, 0, 1, 2), trialPredicates),
				counters: some(random, pick(random, 0, 1, 1, 2), trialCounters),
			}
			for range pick(random, 0, 1, 1, 1, 1, 2, 2, 3) {
				rate := plainRate{random.Int64N(30) - 1,
					pick[time.Duration](random, 500, 1000, 1900, 2000, 5000, 30000) * time.Millisecond}
				if p.kind == policy.TokenKind {
					rate.limit *= 20
				}
				l.rates = append(l.rates, rate)
			}
			p.limits = append(p.limits, l)
		}
		policies = append(policies, p)
	}
	return policies
}

func randomSenders(random *rand.Rand, reads func(string) bool) (all, read *limiter.Senders) {
	count := 1 + random.IntN(40)
	all = &limiter.Senders{Count: count, Columns: map[string]limiter.Column{}}
	read = &limiter.Senders{Count: count, Columns: map[string]limiter.Column{}}
	for _, attribute := range trialAttributes {
		column := limiter.Column{Values: attribute.values}
		for range count {
			id := int32(random.IntN(len(attribute.values)))
			if attribute.values[id] == "" {
				id = limiter.Unset
			}
			column.IDs = append(column.IDs, id)
		}
		all.Columns[attribute.name] = column
		if reads(attribute.name) {
			read.Columns[attribute.name] = column
		}
	}
	return all, read
}

// TestKuadrantAgreesWithBaseline compares every limit's verdict on every request, under random
// policies, faults and replicas. Times fall on a coarse grid, so that windows, charges and requests often tie.
func TestKuadrantAgreesWithBaseline(t *testing.T) {
	const trials, requests = 600, 600
	var rejections, admissions int
	for seed := range uint64(trials) {
		random := rand.New(rand.NewPCG(seed, 0))
		policies := randomPolicies(random)
		read := readPolicies(t, policies)
		all, kept := randomSenders(random, read.Reads)
		binding, err := read.Bind(kept)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		plain, replicas := newBaseline(plainSenders(t, policies, all)), pick(random, 1, 1, 3)
		var ids []string
		var rejected []bitset.Bits
		for _, l := range binding.Limits {
			ids, rejected = append(ids, idOf(t, l.Setting)), append(rejected, bitset.New(1))
		}
		var group limiter.Group
		if len(ids) > 0 {
			group = binding.Groups[0].New(replicas)
		}
		var at time.Duration
		for i := range requests {
			step := pick(random, 0, 0, 0, 1, 999, 50*time.Millisecond, 250*time.Millisecond-at%(250*time.Millisecond))
			at += step
			if step > 0 && group != nil && random.IntN(30) == 0 {
				limit, replica, on := random.IntN(len(ids)), random.IntN(replicas), random.IntN(3) > 0
				if pick(random, true, false) {
					group.Reset(at, limit, replica)
					plain.reset(at, ids[limit], replica)
				}
				group.Enforce(limit, on)
				plain.unenforced[ids[limit]] = !on
			}
			event := limiter.Event{
				At: at, Sender: int32(random.IntN(all.Count)), Replica: uint8(random.IntN(replicas)),
				Tokens:  pick[int32](random, limiter.NoTokens, 0, 1, 20, 40, 100, 700),
				Latency: pick[time.Duration](random, 0, 1, 2, 4, 8, 30) * 250 * time.Millisecond,
			}
			var got []string
			if group != nil {
				group.Decide([]limiter.Event{event}, 0, rejected)
			}
			for limit, bits := range rejected {
				if bits.Has(0) {
					got = append(got, ids[limit])
				}
				clear(bits)
			}
			want := plain.decide(&event)
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Fatalf("seed %d, request %d (%+v): rejected by %q, but the baseline says %q", seed, i, event, got,
					want)
			}
			rejections, admissions = rejections+min(1, len(want)), admissions+1-min(1, len(want))
		}
		if group != nil {
			plain.settle(limiter.Forever)
			compareWorst(t, seed, group.Stats(), ids, plain)
		}
	}
	if min(rejections, admissions) < trials*requests/10 {
		t.Errorf("%d rejections against %d admissions is too lopsided to prove much", rejections, admissions)
	}
}

func compareWorst(t *testing.T, seed uint64, stats []limiter.Stats, ids []string, plain *baseline) {
	for limit, s := range stats {
		var got float64
		if s.Worst != nil {
			got = float64(s.Worst.Spent) / float64(s.Worst.Allowed)
		}
		if want := plain.worst[ids[limit]]; got != want {
			t.Fatalf("seed %d: the worst window of %s is %vx its limit, but the baseline says %vx", seed, ids[limit],
				got, want)
		}
	}
}

// idOf names a limit as the baseline does.
func idOf(t *testing.T, s limiter.Setting) string {
	var entry struct{ Type, Policy, Name string }
	if err := json.Unmarshal(s.JSON, &entry); err != nil {
		t.Fatal(err)
	}
	return entry.Type + " " + entry.Policy + " " + entry.Name
}
