package sweep

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/internal/rows"
	"github.com/ratelab/ratelab/sim/tally"
)

func TestParseAxes(t *testing.T) {
	for text, want := range map[string]string{
		"x=1000:3000:1000": "[1000 2000 3000]", "x=0.1:0.5:0.1": "[0.1 0.2 0.3 0.4 0.5]", "x=1:10:4": "[1 5 9 10]",
		"x=1:3":      "[1 2 3]",
		"x = 5, 1,5": "[5 1]", "x=1,4:8:2": "[1 4 6 8]", "x=2:2:1": "[2]",
		"x": "needs a name and values", "=1": "needs a name and values", "x=3:1:1": "never reaches",
		"x=1:3:0": "never reaches", "x=1:2:3:4": "not FROM:TO:STEP",
		"x=1,,2": "not a number", "x=NaN": "not a number", "x=Inf": "too large", "x=1,000": "thousands separator",
		"x=1:100001": "100,000 sweep points", "x=0:1:1e-300": "100,000 sweep points",
		"x=1:400&y=1:251": "100,000 sweep points", "x=1&x=2": "twice",
	} {
		axes, err := ParseAxes(strings.Split(text, "&"))
		if got := fmt.Sprint(err); err != nil && !strings.Contains(got, want) ||
			err == nil && fmt.Sprint(axes[0].Values) != want {
			t.Errorf("%s: got %.60v, %v; want %s", text, axes, err, want)
		}
	}
}

func FuzzParseAxes(f *testing.F) {
	f.Add("Server.qps=1:8:0.5,9")
	f.Fuzz(func(t *testing.T, text string) {
		if axes, err := ParseAxes([]string{text}); err == nil &&
			(len(axes[0].Values) == 0 || len(axes[0].Values) > MaxPoints) {
			t.Errorf("%q has %d values", text, len(axes[0].Values))
		}
	})
}

func TestEveryPointEqualsItsRun(t *testing.T) {
	policy := eventlimit.Policy{
		{Type: eventlimit.Server, QPS: 9, Burst: 20}, {Type: eventlimit.Namespace, QPS: 2, Burst: 5},
		{Type: eventlimit.User, QPS: 3, Burst: 9},
	}
	axes := []Axis{
		{"Server.qps", []float64{40, 1, 9}, true}, {Seed, []float64{1, 2, 3, 4}, false},
		{"User.cacheSize", []float64{1, 2}, true}, {"Server.burst", nil, true},
	}
	for burst := range 50 { // enough points for several joins
		axes[3].Values = append(axes[3].Values, float64(1+burst))
	}
	few := func(events, rejected int64) bool { return rejected*2 < events }
	setUp := func(values map[string]float64) (Setup, error) {
		r := rand.New(rand.NewPCG(uint64(values[Seed]), 7))
		traffic := rows.Traffic(rows.Random(r), rows.Random(r), rows.Flooding(rows.Random(r)))
		traffic.Start = traffic.End / 10
		return Setup{
			Traffic: traffic, Config: "limits", Policy: policy, Checks: []Check{

				{Stream: "flood", Want: "few of the flood", Met: few},
				{Stream: "", Want: "few", Met: few},
			},
			Faults: limiter.Faults{
				Restarts: []limiter.Restart{{At: time.Second, Replica: 1}},
				Outages: []limiter.Outage{
					{Length: 300 * ms, Every: time.Second, Stop: limiter.Forever, Limits: []string{"Server"}},
				},
			},
		}, nil
	}
	s, err := Vary(t.Context(), axes, setUp)
	if err != nil || len(s.Points) != 3*4*2*50 {
		t.Fatal(err)
	}
	for i := 0; i < len(s.Points); i += 7 {
		p := s.Points[i]
		setup, _ := setUp(p.Values)
		limits := slices.Clone(policy)
		limits[0].QPS, limits[0].Burst, limits[2].CacheSize = int32(p.Values["Server.qps"]),
			int32(p.Values["Server.burst"]), int32(p.Values["User.cacheSize"])
		candidate, _ := tally.Bind(setup.Traffic, "limits", limits)
		runs, err := tally.Run(t.Context(), setup.Traffic, setup.Faults, []tally.Candidate{candidate})
		if err != nil {
			t.Fatal(err)
		}
		r := runs[0]
		got := fmt.Sprint(p.Events, p.Admitted, p.Rejected, p.Collateral, p.Noisy, p.Limits[0].Collateral,
			p.Limits[2].Rejected, *p.Met)
		want := fmt.Sprint(r.Events, r.Admitted, r.Rejected, r.Collateral, r.Noisy, r.Limits[0].Collateral,
			r.Limits[2].Rejected,
			few(r.Streams[1].Events, r.Streams[1].Rejected) && few(r.Events, r.Rejected))
		if got != want {
			t.Fatalf("at %v: got %s, want %s", p.Values, got, want)
		}
	}
}

// counting counts the groups that are made from a policy.
type counting struct {
	limiter.Policy
	groups *int
}

func (c counting) With(path string, value int64) (limiter.Policy, error) {
	changed, err := c.Policy.With(path, value)
	return counting{changed, c.groups}, err
}

func (c counting) Bind(senders *limiter.Senders) (*limiter.Binding, error) {
	binding, err := c.Policy.Bind(senders)
	for i, spec := range binding.Groups {
		binding.Groups[i].New = func(replicas int) limiter.Group {
			*c.groups++
			return spec.New(replicas)
		}
	}
	return binding, err
}

func sweepOf(t *testing.T, policy limiter.Policy, texts ...string) *Sweep {
	t.Helper()
	axes, _ := ParseAxes(texts)
	for i := range axes {
		axes[i].Limit = true
	}
	s, err := Vary(t.Context(), axes, func(map[string]float64) (Setup, error) {
		return Setup{Traffic: rows.Traffic(rows.Every(0, 12, rows.Row{})), Config: "limits", Policy: policy}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEachDistinctGroupIsReplayedOnce(t *testing.T) {
	var limits eventlimit.Policy
	for _, typ := range eventlimit.Types {
		limits = append(limits, eventlimit.Limit{Type: typ, QPS: 1, Burst: 1})
	}
	groups := 0
	sweepOf(t, counting{limits, &groups}, "Server.qps=1:20", "Namespace.qps=1:20")
	if groups != 42 {
		t.Errorf("replayed %d groups, want 42", groups)
	}
}

func TestEdgeAcrossSeveralRounds(t *testing.T) {
	s := sweepOf(t, eventlimit.Policy{{Type: eventlimit.Server, QPS: 1, Burst: 1}},
		fmt.Sprint("Server.burst=1:", roundBytes/limitBytes+9))
	for _, p := range s.Points {
		if want := max(0, 12-int64(p.Values["Server.burst"])); p.Events != 12 || p.Rejected != want {
			t.Fatalf("at %v: %d of %d rejected, want %d of 12", p.Values, p.Rejected, p.Events, want)
		}
	}
	if e := s.Thresholds[0]; e.Rising || *e.LastPassing != 12 || *e.FirstFailing != 11 {
		t.Errorf("holds to %v, and begins by %v", *e.LastPassing, *e.FirstFailing)
	}
}

const ms = time.Millisecond
