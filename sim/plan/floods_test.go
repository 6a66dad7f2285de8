package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/sim"
)

const ms = time.Millisecond

// tenant sends 2 events a second for five minutes.
func tenant(namespace, user, object string) []row {
	return every(500*ms, 600, row{namespace: namespace, user: user, object: object})
}

// storm sends 100 events a second for 20 seconds.
func storm(at time.Duration, namespace, user, object string) []row {
	return flooding(every(10*ms, 2000, row{at: at + 3*ms, namespace: namespace, user: user, object: object}))
}

// admitting lists a plan's types, with a + on each that a flood has set.
func admitting(p *Plan) string {
	var types []string
	for _, b := range p.Buckets {
		if types = append(types, string(b.Limit.Type)); b.QuietOnly != nil {
			types[len(types)-1] += "+"
		}
	}
	return strings.Join(types, " ")
}

func TestFloods(t *testing.T) {
	own := func(from time.Duration, n int) []row {
		return every(500*ms, n, row{at: from, namespace: "ci", user: "bot"})
	}
	spread := storm(time.Minute, "", "bot", "")
	for i := range spread {
		spread[i].namespace = fmt.Sprint("ci-", i)
	}
	for name, c := range map[string]struct {
		more           [][]row
		want           string
		holds, ownLost bool
	}{
		"in a namespace of its own":    {[][]row{storm(time.Minute, "ci", "bot", "")}, "Server+ Namespace", true, false},
		"beside a neighbour":           {[][]row{storm(time.Minute, "a", "bot", "")}, "Server+ Namespace+ User", true, false},
		"on one object of a user":      {[][]row{storm(time.Minute, "a", "ann", "stuck")}, "Server+ Namespace+ SourceAndObject", true, false},
		"on the very same object":      {[][]row{storm(time.Minute, "a", "ann", "pod")}, "Server+ Namespace+", false, false},
		"after all else":               {[][]row{storm(time.Hour, "a", "ann", "pod")}, "Server Namespace", true, false},
		"between its own quiet events": {[][]row{own(0, 120), storm(time.Minute, "ci", "bot", ""), own(80*time.Second, 120)}, "Server+ Namespace", true, true},
		"twice, quiet in between": {
			[][]row{storm(time.Minute, "ci", "bot", ""), own(100*time.Second, 20), storm(2*time.Minute, "ci", "bot", "")}, "Server+ Namespace", true, false,
		},
		"shared at first": {
			[][]row{every(500*ms, 125, row{namespace: "ci", user: "cy"}), storm(time.Minute, "ci", "bot", "")}, "Server+ Namespace+ User", true, false,
		},
		"just before a neighbour": {
			[][]row{storm(time.Minute, "ci", "bot", ""), every(0, 2, row{at: 80 * time.Second, namespace: "ci", user: "cy"})}, "Server+ Namespace+ User", true, false,
		},
		"in batches, among its own quiet events": {
			[][]row{own(0, 600), flooding(every(0, 90, row{at: 1, namespace: "ci", user: "bot"})), flooding(every(0, 90, row{at: time.Minute + 1, namespace: "ci", user: "bot"}))},
			"Server+ Namespace+", false, false,
		},
		"spread thin over namespaces": {[][]row{spread}, "Server+ Namespace User", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := mustPlan(t, trafficOf(append(c.more, tenant("a", "ann", "pod"))...), Options{})
			if got := admitting(p); got != c.want || p.Holds() != c.holds || p.Lost > 0 || (p.OwnLost > 0) != c.ownLost {
				t.Errorf("got %s, want %s; holds %v, lost %d and %d of its own", got, c.want, p.Holds(), p.Lost, p.OwnLost)
			}
			if (found(p, "flood-not-contained") == "") != c.holds || (found(p, "flood-wake") != "") != c.ownLost {
				t.Errorf("found %v", p.Findings)
			}
		})
	}
}

func TestAWakeOutlastsTheHorizonOnlyWithLittleHeadroom(t *testing.T) {
	traffic := trafficOf(storm(0, "ci", "bot", ""), every(10*ms, 2000, row{at: 20 * time.Second, namespace: "ci", user: "bot"}))
	if said := found(mustPlan(t, traffic, Options{}), "flood-wake"); !strings.Contains(said, "--headroom 2 ends it within the 5s horizon") {
		t.Errorf("with no headroom, said %q", said)
	}
	if p := mustPlan(t, traffic, Options{Headroom: 2}); p.Proof.Collateral > 0 {
		t.Errorf("with headroom, lost %d", p.Proof.Collateral)
	}
}

func TestWhatIsMarkedWithinStreamsIsOneFlood(t *testing.T) {
	stray, caught := sim.StreamResult{Name: "a", Events: 9, Noisy: 1}, sim.StreamResult{Name: "b", Events: 9, Noisy: 5, Rejected: 2}
	if got := fmt.Sprint(uncontained([]sim.StreamResult{stray, caught, {Name: "c", Events: 9, Noisy: 9}}), uncontained([]sim.StreamResult{stray})); got != "[c] [a]" {
		t.Errorf("got %s, want [c] [a]", got)
	}
}

func TestMomentNamesItsSenders(t *testing.T) {
	p := mustPlan(t, trafficOf(tenant("a", "ann", ""), every(ms, 500, row{at: time.Minute + 100*ms, namespace: "b", user: "bob"})), Options{})
	m := p.Buckets[0].BurstSetBy
	if got, want := fmt.Sprint(m.From, m.To, m.Events, m.Senders), "1m0.1s 1m0.6s 501 [{stream quiet 501 0} {namespace b 500 1} {user bob 500 1}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestThinEvidence(t *testing.T) {
	steady := trafficOf(every(10*ms, 1000, row{namespace: "a"}))
	if said := found(mustPlan(t, steady, Options{}), "short-traffic"); !strings.Contains(said, "qps of 67 is below the mean rate") {
		t.Errorf("with no headroom, said %q", said)
	}
	if said := found(mustPlan(t, steady, Options{Headroom: 2}), "short-traffic"); said != "" {
		t.Errorf("with headroom, said %q", said)
	}
	peaked := trafficOf(tenant("a", "ann", ""), tenant("b", "bob", ""), every(10*ms, 300, row{at: time.Minute, namespace: "c i", user: "bob"}))
	peaked.Senders.FromTrace, peaked.Senders.Recorded = true, []string{"namespace"}
	if said := found(mustPlan(t, peaked, Options{}), "dominant-key"); !strings.Contains(said, "--noisy 'namespace=c i'") {
		t.Errorf("of a peak, said %q", said)
	}
}
