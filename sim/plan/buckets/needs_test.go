package buckets

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/internal/rows"
	"github.com/ratelab/ratelab/sim/plan/buckets/backlog"
)

func TestEveryTypeAdmitsRoutineWork(t *testing.T) {
	var current eventlimit.Policy
	for _, typ := range eventlimit.Types {
		current = append(current, eventlimit.Limit{Type: typ, QPS: 1, Burst: 1})
	}
	for _, horizon := range horizons {
		p := mustPlan(t, rows.Traffic(rows.Every(time.Minute, 5, rows.Row{Namespace: "a"})), Options{Horizon: horizon},
			current...)
		if len(p.Buckets) != len(current) || p.Routine.Events == 0 || p.Routine.Rejected > 0 {
			t.Fatalf("horizon %s: %v rejects %d of routine work", horizon, p.Policy, p.Routine.Rejected)
		}
		for _, b := range p.Buckets {
			if b.BurstFrom != FromRoutine {
				t.Errorf("horizon %s: the burst of %s is set by %s", horizon, b.Limit.Type, b.BurstFrom)
			}
		}
	}
}

func TestOnlyTypesWithNoHeadroomGiveTheExactMinimum(t *testing.T) {
	traffic, namespace := rows.Traffic(rows.Tenant("a", "ann", "")), eventlimit.Types[1:2]
	for _, o := range []Options{{}, {Types: namespace, Headroom: 1.01}} {
		if b := mustPlan(t, traffic, o).Buckets[0]; b.QPSFrom != FromRoutine {
			t.Errorf("%+v: %v is set by %s", o, b.Limit, b.QPSFrom)
		}
	}
	if got := backlog.NumbersOf(mustPlan(t, traffic,
		Options{Types: namespace}).Buckets[0].Limit); got != (backlog.Numbers{QPS: 2, Burst: 1}) {
		t.Errorf("got %s, want 2/s, burst 1", got)
	}
}

func TestNoQPSIsBelowAKeysMeanRate(t *testing.T) {
	// A burst of 715 would carry these two seconds at 143/s.
	traffic := rows.Traffic(rows.Every(2*ms, 1000, rows.Row{Namespace: "a"}))
	traffic.End = 2 * time.Second
	if b := mustPlan(t, traffic, Options{}).Buckets[0]; b.Least.QPS != 143 || b.Limit.QPS != 500 ||
		b.QPSFrom != FromMeanRate {
		t.Errorf("got %v, set by %s, where the traffic needs %s", b.Limit, b.QPSFrom, b.Least)
	}
}

func TestNoCurrentLimitIsLost(t *testing.T) {
	user := eventlimit.Limit{Type: eventlimit.User, QPS: 1, Burst: 1, CacheSize: 50_000}
	current := []eventlimit.Limit{user, server(900, 9000), {Type: eventlimit.User, QPS: 70, Burst: 70}}
	traffic := rows.Traffic(rows.Tenant("a", "ann", ""))

	p := mustPlan(t, traffic, Options{}, current...)
	if got := admitting(p); got != "User Server Namespace" || p.Failure() != nil ||
		p.Buckets[0].Limit.CacheSize != 50_000 || found(p, "limits-merged") == "" {
		t.Errorf("by default, got %v and %v", p.Policy, p.Findings)
	}

	p = mustPlan(t, traffic, Options{Types: eventlimit.Types[1:2]}, current...)
	limits := p.Policy.(eventlimit.Policy)
	if !slices.Equal(limits[:3], eventlimit.Policy{user, current[2], current[1]}) || (p.Failure() == nil) ||
		found(p, "kept-limit-rejects") == "" {
		t.Errorf("with --types, got %v and %v", limits, p.Findings)
	}

	traffic.Senders.FromTrace, traffic.Senders.InTrace = true, []string{"namespace"}
	p = mustPlan(t, traffic, Options{}, user)
	if p.Buckets[0].Limit != user || !strings.Contains(found(p, "limit-left-out"), "Your User limit is kept") {
		t.Errorf("with no user in the trace, got %v and %v", p.Policy, p.Findings)
	}
}
