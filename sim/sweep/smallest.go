package sweep

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/limiter/config"
)

// findSmallest lists the limits that lose no quiet event under any of the
// traffic that was tried, and of which no number could be lower.
func (s *Sweep) findSmallest() {
	s.Smallest = []map[string]float64{}
	g := grid(s.Axes)
	if !slices.ContainsFunc(g, ofLimit) {
		return
	}
	traffics := g.offsets(ofTraffic)
	var passing []map[string]float64
	for _, base := range g.offsets(ofLimit) {
		loses, tried := false, false
		for _, offset := range traffics {
			p := &s.Points[base+offset]
			loses = loses || p.Collateral > 0
			tried = tried || p.Events > p.Noisy
		}
		if tried && !loses {
			passing = append(passing, g.values(base, ofLimit))
		}
	}
	// In this order, whatever is lower in every number comes first.
	slices.SortFunc(passing, func(a, b map[string]float64) int {
		for _, axis := range g {
			if order := cmp.Compare(a[axis.Name], b[axis.Name]); order != 0 {
				return order
			}
		}
		return 0
	})
	for _, values := range passing {
		if !slices.ContainsFunc(s.Smallest, func(other map[string]float64) bool { return noneHigher(other, values) }) {
			s.Smallest = append(s.Smallest, values)
		}
	}
}

func noneHigher(a, b map[string]float64) bool {
	for name, value := range a {
		if value > b[name] {
			return false
		}
	}
	return true
}

// Example returns the limits' values at a point that a report can show: the
// first of the smallest that lose nothing, or else those of the last point.
func (s *Sweep) Example() map[string]float64 {
	if len(s.Smallest) > 0 {
		return s.Smallest[0]
	}
	return grid(s.Axes).values(len(s.Points)-1, ofLimit)
}

// ExampleConfig returns the job's config as it was at the Example, since no point may have run it as it is written.
func (s *Sweep) ExampleConfig(base *config.Config) (*config.Config, error) {
	example, values := *base, s.Example()
	if len(values) == 0 {
		return base, nil
	}
	example.Name = fmt.Sprintf("%s at %s, one of the sweep's points", base.Name, Describe(s.Axes, values))
	for _, a := range s.Axes {
		if !a.Limit {
			continue
		}
		policy, err := example.Policy.With(a.Name, int64(values[a.Name]))
		if err != nil {
			return nil, err
		}
		example.Policy = policy
	}
	return &example, nil
}
