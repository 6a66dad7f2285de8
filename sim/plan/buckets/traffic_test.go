package buckets

import (
	"cmp"
	"testing"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/internal/rows"
)

// exactly asks for the minimum of the two broadest types.
var exactly = Options{Types: eventlimit.Types[:2]}

// mustPlan plans with no headroom, unless the options have some.
func mustPlan(t *testing.T, traffic *sim.Traffic, o Options, current ...eventlimit.Limit) *Plan {
	t.Helper()
	o.Headroom = cmp.Or(o.Headroom, 1)
	p, err := Make(t.Context(), traffic, eventlimit.Policy(current), o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func found(p *Plan, rule string) string {
	for _, f := range p.Findings {
		if f.Rule == rule {
			return f.Message
		}
	}
	return ""
}

func keyOf(r rows.Row, typ eventlimit.Type) string {
	return map[eventlimit.Type]string{
		eventlimit.Namespace: r.Namespace, eventlimit.User: r.User, eventlimit.SourceAndObject: r.Namespace + r.Object,
	}[typ]
}
