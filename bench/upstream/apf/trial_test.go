package apf

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	v1 "k8s.io/api/flowcontrol/v1"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/work"
)

// A trial is a config and some traffic.
type trial struct {
	objects         []config.Object
	seats, replicas int
	uptime          time.Duration
	storage         work.Storage
	senders         []sender
	events          []limiter.Event
}

type sender struct {
	user                         string
	groups                       []string
	target                       target
	verb, namespace, name, query string
	seats, watchers              int
	waitLimit                    time.Duration
}

type target struct{ group, resource, path string }

// String spells the target as a trace does.
func (t target) String() string {
	resource, subresource, _ := strings.Cut(t.resource, "/")
	return t.path + strings.TrimSuffix(strings.TrimSuffix(resource+"."+t.group, ".")+"/"+subresource, "/")
}

var (
	verbs      = []string{"get", "list", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}
	namespaces = []string{"a", "ab", "b", "kube-system"}
	targets    = []target{
		{resource: "pods"}, {resource: "pods"}, {resource: "pods/status"}, {resource: "secrets"},
		{resource: "serviceaccounts/token"}, {group: "apps", resource: "deployments"},
		{group: "apps", resource: "deployments/scale"}, {group: "coordination.k8s.io", resource: "leases"},
	}
	paths   = []string{"/healthz", "/apis", "/apis/", "/apis/apps/v1", "/apisx", "/"}
	queries = []string{
		"", "", "limit=50", "limit=many", "resourceVersion=0&limit=500", "resourceVersion=7",
		"resourceVersion=7&limit=90",
		"resourceVersion=7&resourceVersionMatch=Exact", "continue=x&limit=20&labelSelector=a",
		"resourceVersion=7&resourceVersionMatch=NotOlderThan&sendInitialEvents=true", "fieldSelector=a%3Db",
	}
)

type dice struct{ *rand.Rand }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// some returns a wildcard, or a few of the values.
func some(d dice, from ...string) []string {
	if d.IntN(3) > 0 {
		return []string{"*"}
	}
	return []string{pick(d, from...), pick(d, from...), pick(d, from...)}
}

// randomTrial draws times to the nanosecond, since upstream's goroutines race when two wake at one instant.
func randomTrial(seed uint64, requests int) *trial {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	tr := &trial{
		seats: pick(d, 4, 12, 30, 60, 120, 250, 600), replicas: pick(d, 1, 1, 1, 2),
		uptime:  time.Second + time.Duration(d.Int64N(int64(time.Minute))),
		storage: work.Storage{Resources: map[string]work.Objects{}},
	}
	for _, resource := range []string{"pods", "secrets", "deployments.apps"} {
		tr.storage.Resources[resource] = work.Objects{
			Count: pick[int64](d, 0, 3, 201, 5000), MeanBytes: pick[int64](d, 0, 300, 4200, 150_000),
		}
	}
	levels := []string{"workload-low", "global-default"}
	for i := range 1 + d.IntN(4) {
		levels = append(levels, fmt.Sprint("level-", i))
	}
	for _, name := range levels[d.IntN(3):] {
		tr.objects = append(tr.objects, d.level(name))
	}
	if d.IntN(3) == 0 {
		exempt := &v1.PriorityLevelConfiguration{}
		exempt.Name, exempt.Spec.Type = "exempt", v1.PriorityLevelEnablementExempt
		exempt.Spec.Exempt = &v1.ExemptPriorityLevelConfiguration{
			NominalConcurrencyShares: new(d.Int32N(60)), LendablePercent: new(d.Int32N(101)),
		}
		tr.objects = append(tr.objects, config.Object{Level: exempt})
	}
	for i := range 3 + d.IntN(8) {
		tr.objects = append(tr.objects, d.schema(fmt.Sprint("schema-", i), append(levels, "missing", "catch-all")))
	}
	for range 5 + d.IntN(80) {
		tr.senders = append(tr.senders, d.sender())
	}
	tr.events = d.events(tr, requests)
	return tr
}

func (d dice) level(name string) config.Object {
	limited := &v1.LimitedPriorityLevelConfiguration{
		NominalConcurrencyShares: pick(d, nil, new(int32), new(d.Int32N(30)), new(d.Int32N(300)), new(d.Int32N(300))),
		LendablePercent:          pick(d, nil, new(int32(100)), new(d.Int32N(101)), new(d.Int32N(101))),
		BorrowingLimitPercent:    pick(d, nil, nil, new(int32), new(d.Int32N(300))),
		LimitResponse:            v1.LimitResponse{Type: v1.LimitResponseTypeReject},
	}
	if d.IntN(5) > 0 {
		queues := pick[int32](d, 1, 2, 5, 16, 64)
		limited.LimitResponse = v1.LimitResponse{Type: v1.LimitResponseTypeQueue, Queuing: &v1.QueuingConfiguration{
			Queues: queues, HandSize: 1 + d.Int32N(min(queues, 8)), QueueLengthLimit: pick[int32](d, 1, 3, 10, 50),
		}}
	}
	l := &v1.PriorityLevelConfiguration{}
	l.Name, l.Spec.Type, l.Spec.Limited = name, v1.PriorityLevelEnablementLimited, limited
	return config.Object{Level: l}
}

func (d dice) schema(name string, levels []string) config.Object {
	s := &v1.FlowSchema{}
	s.Name, s.Spec.PriorityLevelConfiguration.Name = name, pick(d, levels...)
	s.Spec.MatchingPrecedence = pick[int32](d, 0, 500, 500, 8000)
	s.Spec.DistinguisherMethod = pick(d, nil,
		&v1.FlowDistinguisherMethod{Type: "ByUser"}, &v1.FlowDistinguisherMethod{Type: "ByNamespace"})
	for range 1 + d.IntN(2) {
		account := &v1.ServiceAccountSubject{Namespace: pick(d, namespaces...), Name: pick(d, "*", "*", "s1")}
		s.Spec.Rules = append(s.Spec.Rules, v1.PolicyRulesWithSubjects{
			Subjects: []v1.Subject{pick(d,
				v1.Subject{Kind: "User", User: &v1.UserSubject{Name: pick(d, "*", "u1", "u2", "u*")}},
				v1.Subject{Kind: "Group", Group: &v1.GroupSubject{Name: pick(d, "*", "g0", "g1")}},
				v1.Subject{Kind: "ServiceAccount", ServiceAccount: account})},
			ResourceRules: []v1.ResourcePolicyRule{{
				Verbs: some(d, verbs...), APIGroups: some(d, "", "apps"), ClusterScope: d.IntN(2) == 0,
				Resources:  some(d, "pods", "pods/*", "deployments/scale", "secrets"),
				Namespaces: some(d, namespaces...),
			}},
			NonResourceRules: []v1.NonResourcePolicyRule{
				{Verbs: []string{"get"}, NonResourceURLs: []string{pick(d, "*", "/", "/apis", "/apis/", "/apis/*")}},
			},
		})
	}
	return config.Object{Schema: s}
}

func (d dice) sender() sender {
	s := sender{
		user: fmt.Sprint("u", d.IntN(8)), groups: []string{pick(d, "g0", "g0", "g1", "g1", "g2", "system:masters")},
		verb: pick(d, verbs...), target: pick(d, targets...), namespace: pick(d, append(namespaces, "")...),
		name: pick(d, "", "", "", "x"), query: pick(d, queries...),
		seats: pick(d, 0, 0, 0, 0, 1+d.IntN(12)), watchers: pick(d, 0, 9, 10, d.IntN(300)), waitLimit: 15 * time.Second,
	}
	if d.IntN(2) == 0 {
		s.user = fmt.Sprintf("system:serviceaccount:%s:s%d", pick(d, namespaces...), d.IntN(3))
		s.groups = []string{"system:serviceaccounts"}
	}
	s.groups = append(s.groups, "system:authenticated")
	if d.IntN(10) == 0 {
		s.verb, s.target, s.namespace = "get", target{path: pick(d, paths...)}, ""
	}
	if timeout := pick(d, 0, time.Second, 10*time.Second); timeout > 0 && s.verb != "watch" {
		s.query += "&timeout=" + timeout.String()
		s.waitLimit = timeout / 4
	}
	return s
}

// events draws spells of calm and of overload, each with its own busy senders, over many rounds of lending.
func (d dice) events(tr *trial, requests int) []limiter.Event {
	events := make([]limiter.Event, 0, requests)
	var now time.Duration
	for len(events) < requests {
		gap := pick(d, 1.0, 3, 10, 30) * float64(time.Millisecond)
		latency := min(gap*float64(tr.seats)*pick(d, 0.02, 0.1, 0.3, 1), float64(3*time.Second))
		busy := d.Perm(len(tr.senders))[:1+d.IntN(len(tr.senders))]
		for range min(200+d.IntN(2000), requests-len(events)) {
			now += 1 + time.Duration(d.ExpFloat64()*gap)
			events = append(events, limiter.Event{
				At: now, Latency: 1 + time.Duration(d.ExpFloat64()*latency),
				Sender: int32(pick(d, busy...)), Replica: uint8(d.IntN(tr.replicas)),
			})
		}
		now += pick(d, 0, 0, 0, 0, 25*time.Second, 10*time.Minute)
	}
	return events
}
