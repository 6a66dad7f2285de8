package buckets

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/sim/internal/rows"
)

const ms = time.Millisecond

// admitting lists a plan's types, with a + on each that a flood has set.
func admitting(p *Plan) string {
	var types []string
	for _, b := range p.Buckets {
		name := string(b.Limit.Type)
		if b.QuietOnly != nil {
			name += "+"
		}
		types = append(types, name)
	}
	return strings.Join(types, " ")
}

func TestFloods(t *testing.T) {
	spread := rows.Storm(time.Minute, "", "bot", "")
	for i := range spread {
		spread[i].Namespace = fmt.Sprint("ci-", i)
	}
	const uncontained, small = "flood-not-contained", "flood-below-routine"
	trickle := func(namespace, user string) []rows.Row {
		return rows.Flooding(rows.Every(100*ms, 1000, rows.Row{Namespace: namespace, User: user}))
	}
	for name, c := range map[string]struct {
		more          []rows.Row
		want, finding string
	}{
		"in a namespace of its own":   {rows.Storm(time.Minute, "ci", "bot", ""), "Namespace", ""},
		"beside a neighbour":          {rows.Storm(time.Minute, "a", "bot", ""), "Namespace+ User", ""},
		"long after a neighbour":      {rows.Storm(time.Hour, "a", "bot", ""), "Namespace+ User", ""},
		"on one object of a user":     {rows.Storm(time.Minute, "a", "ann", "stuck"), "Namespace+ SourceAndObject", ""},
		"on the very same object":     {rows.Storm(time.Minute, "a", "ann", "pod"), "Namespace+", uncontained},
		"spread thin over namespaces": {spread, "Namespace User", ""},
		"smaller than routine work":   {trickle("ci", "bot"), "Namespace", small},
		"small, beside a neighbour":   {trickle("a", "ann"), "Namespace+ SourceAndObject", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := mustPlan(t, rows.Traffic(c.more, rows.Tenant("a", "ann", "pod")), Options{})
			if got := admitting(p); got != c.want || (p.Failure() == nil) != (c.finding != uncontained) || p.Lost > 0 {
				t.Errorf("got %s, want %s; holds %v, lost %d", got, c.want, (p.Failure() == nil), p.Lost)
			}
			for _, rule := range []string{uncontained, small} {
				if (found(p, rule) != "") != (c.finding == rule) {
					t.Errorf("found %v, want %q", p.Findings, c.finding)
				}
			}
		})
	}
}

func TestAFloodInTheWarmupCostsNoQuietEvent(t *testing.T) {
	traffic := rows.Traffic(rows.Storm(0, "a", "bot", ""), rows.Every(0, 50, rows.Row{At: 20100 * ms, Namespace: "a"}))
	traffic.Start = 20050 * ms
	if p := mustPlan(t, traffic, exactly); p.Lost > 0 {
		t.Errorf("%v loses %d", p.Policy, p.Lost)
	}
}

func TestAPeakIntervalNamesItsSenders(t *testing.T) {
	p := mustPlan(t, rows.Traffic(rows.Tenant("a", "ann", ""),
		rows.Every(ms, 500, rows.Row{At: time.Minute + 100*ms, Namespace: "b", User: "bob"})), exactly)
	m := p.Buckets[0].BurstSetBy
	if got, want := fmt.Sprint(m.From, m.To, m.Events, m.Senders),
		"1m0.1s 1m0.6s 501 [{stream quiet 501 0} {namespace b 500 1} {user bob 500 1}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestThinEvidence(t *testing.T) {
	steady := rows.Traffic(rows.Every(10*ms, 1000, rows.Row{Namespace: "a"}))
	if said := found(mustPlan(t, steady, exactly), "short-traffic"); !strings.Contains(said,
		"qps of 67 is below the mean rate") {
		t.Errorf("with no headroom, said %q", said)
	}
	if said := found(mustPlan(t, steady, Options{Headroom: 2}), "short-traffic"); said != "" {
		t.Errorf("with headroom, said %q", said)
	}
	peaked := rows.Traffic(rows.Tenant("a", "ann", ""), rows.Tenant("b", "bob", ""), rows.Every(10*ms, 300, rows.Row{
		At: time.Minute, Namespace: "c i", User: "bob",
	}))
	peaked.Senders.FromTrace, peaked.Senders.InTrace = true, []string{"namespace"}
	if said := found(mustPlan(t, peaked, Options{}), "dominant-key"); !strings.Contains(said,
		"--noisy 'namespace=c i'") {
		t.Errorf("of a peak, said %q", said)
	}
}
