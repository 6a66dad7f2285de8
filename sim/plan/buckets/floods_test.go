package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/sim/tally"
)

const ms = time.Millisecond

// tenant sends 2 events a second for five minutes.
func tenant(namespace, user, object string) []row {
	return every(500*ms, 600, row{namespace: namespace, user: user, object: object})
}

// storm sends 200 events a second for 20 seconds, which is more than routine work.
func storm(at time.Duration, namespace, user, object string) []row {
	return flooding(every(5*ms, 4000, row{at: at + 3*ms, namespace: namespace, user: user, object: object}))
}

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
	spread := storm(time.Minute, "", "bot", "")
	for i := range spread {
		spread[i].namespace = fmt.Sprint("ci-", i)
	}
	const uncontained, small = "flood-not-contained", "flood-below-routine"
	trickle := func(namespace, user string) []row {
		return flooding(every(100*ms, 1000, row{namespace: namespace, user: user}))
	}
	for name, c := range map[string]struct {
		more          []row
		want, finding string
	}{
		"in a namespace of its own":   {storm(time.Minute, "ci", "bot", ""), "Namespace", ""},
		"beside a neighbour":          {storm(time.Minute, "a", "bot", ""), "Namespace+ User", ""},
		"long after a neighbour":      {storm(time.Hour, "a", "bot", ""), "Namespace+ User", ""},
		"on one object of a user":     {storm(time.Minute, "a", "ann", "stuck"), "Namespace+ SourceAndObject", ""},
		"on the very same object":     {storm(time.Minute, "a", "ann", "pod"), "Namespace+", uncontained},
		"spread thin over namespaces": {spread, "Namespace User", ""},
		"smaller than routine work":   {trickle("ci", "bot"), "Namespace", small},
		"small, beside a neighbour":   {trickle("a", "ann"), "Namespace+ SourceAndObject", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := mustPlan(t, trafficOf(c.more, tenant("a", "ann", "pod")), Options{})
			if got := admitting(p); got != c.want || p.Holds() != (c.finding != uncontained) || p.Lost > 0 {
				t.Errorf("got %s, want %s; holds %v, lost %d", got, c.want, p.Holds(), p.Lost)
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
	traffic := trafficOf(storm(0, "a", "bot", ""), every(0, 50, row{at: 20100 * ms, namespace: "a"}))
	traffic.Start = 20050 * ms
	if p := mustPlan(t, traffic, exactly); p.Lost > 0 {
		t.Errorf("%v loses %d", p.Policy, p.Lost)
	}
}

func TestWhatIsMarkedWithinStreamsIsOneFlood(t *testing.T) {
	stray, caught := tally.StreamResult{Name: "a", Events: 9, Noisy: 1}, tally.StreamResult{Name: "b", Events: 9, Noisy: 5, Rejected: 2}
	if got := fmt.Sprint(uncontained([]tally.StreamResult{stray, caught, {Name: "c", Events: 9, Noisy: 9}}), uncontained([]tally.StreamResult{stray})); got != "[c] [a]" {
		t.Errorf("got %s, want [c] [a]", got)
	}
}

func TestAPeakIntervalNamesItsSenders(t *testing.T) {
	p := mustPlan(t, trafficOf(tenant("a", "ann", ""), every(ms, 500, row{at: time.Minute + 100*ms, namespace: "b", user: "bob"})), exactly)
	m := p.Buckets[0].BurstSetBy
	if got, want := fmt.Sprint(m.From, m.To, m.Events, m.Senders), "1m0.1s 1m0.6s 501 [{stream quiet 501 0} {namespace b 500 1} {user bob 500 1}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestThinEvidence(t *testing.T) {
	steady := trafficOf(every(10*ms, 1000, row{namespace: "a"}))
	if said := found(mustPlan(t, steady, exactly), "short-traffic"); !strings.Contains(said, "qps of 67 is below the mean rate") {
		t.Errorf("with no headroom, said %q", said)
	}
	if said := found(mustPlan(t, steady, Options{Headroom: 2}), "short-traffic"); said != "" {
		t.Errorf("with headroom, said %q", said)
	}
	peaked := trafficOf(tenant("a", "ann", ""), tenant("b", "bob", ""), every(10*ms, 300, row{at: time.Minute, namespace: "c i", user: "bob"}))
	peaked.Senders.FromTrace, peaked.Senders.InTrace = true, []string{"namespace"}
	if said := found(mustPlan(t, peaked, Options{}), "dominant-key"); !strings.Contains(said, "--noisy 'namespace=c i'") {
		t.Errorf("of a peak, said %q", said)
	}
}
