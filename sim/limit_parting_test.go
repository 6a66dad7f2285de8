package sim_test

import (
	"slices"
	"testing"

	"github.com/ratelab/ratelab/sim"
)

func TestLimitsPartByTheRuleForTotals(t *testing.T) {
	recorded := &sim.Result{Limits: []sim.LimitResult{{Name: "User", Rejected: 300}}}
	for _, c := range []struct {
		predicted []sim.LimitResult
		want      []sim.LimitParting
	}{
		{[]sim.LimitResult{{Name: "User", Rejected: 350}}, nil},
		{[]sim.LimitResult{{Name: "User", Rejected: 351}}, []sim.LimitParting{{Name: "User", Recorded: 300, Predicted: 351}}},
		{[]sim.LimitResult{{Name: "Server", Rejected: 300}}, []sim.LimitParting{{Name: "Server", Recorded: 0, Predicted: 300}, {Name: "User", Recorded: 300, Predicted: 0}}},
		{[]sim.LimitResult{{Name: "User", Rejected: 200}, {Name: "User#2", Rejected: 200}}, nil},
		{[]sim.LimitResult{{Name: "User", Rejected: 100}, {Name: "User#2", Rejected: 100}}, []sim.LimitParting{{Name: "User", Recorded: 300, Predicted: 200}}},
	} {
		r := &sim.Result{Limits: c.predicted}
		r.Events = 1000
		if got := r.LimitPartings(recorded, []string{"Server", "User"}); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, want %v", c.predicted, got, c.want)
		}
	}
}
