package sweep

import (
	"cmp"
	"slices"
)

// The variables of a sweep that are neither limits nor params.
const (
	Scale    = "scale"
	Replicas = "replicas"
	Seed     = "seed"
)

// An Threshold is where quiet events begin to be rejected along one variable, coming from its gentle end.
type Threshold struct {
	Variable     string             `json:"variable"`
	Where        map[string]float64 `json:"where,omitempty"` // the other variables
	Rising       bool               `json:"rising"`          // higher values are harsher
	LastPassing  *float64           `json:"holds"`           // the last value with no quiet event rejected
	FirstFailing *float64           `json:"begins"`          // the first with some
}

// findThresholds follows scale if it is varied, and otherwise the first variable that has an order.
func (s *Sweep) findThresholds() {
	s.Thresholds = []Threshold{}
	g := grid(s.Axes)
	ordered := func(a Axis) bool { return a.Name != Seed && len(a.Values) > 1 }
	along := slices.IndexFunc(g, func(a Axis) bool { return a.Name == Scale && ordered(a) })
	if along < 0 {
		along = slices.IndexFunc(g, ordered)
		if along < 0 {
			return
		}
	}
	axis := g[along]
	others := func(a Axis) bool { return a.Name != axis.Name }
	for _, base := range g.offsets(others) {
		line := make([]*Point, len(axis.Values))
		for i := range line {
			line[i] = &s.Points[base+i*g.stride(along)]
		}
		edge := thresholdOf(axis, line)
		edge.Where = g.values(base, others)
		s.Thresholds = append(s.Thresholds, edge)
	}
}

func thresholdOf(a Axis, line []*Point) Threshold {
	slices.SortFunc(line, func(p, q *Point) int { return cmp.Compare(p.Values[a.Name], q.Values[a.Name]) })
	// The ends tell the direction, since a param may work either way and a larger cache rejects more.
	edge := Threshold{Variable: a.Name, Rising: !a.Limit && a.Name != Replicas}
	if low, high := line[0].loss(), line[len(line)-1].loss(); low != high && a.Name != Scale {
		edge.Rising = low < high
	}
	if !edge.Rising {
		slices.Reverse(line)
	}
	for _, p := range line {
		if p.Collateral > 0 {
			edge.FirstFailing = new(p.Values[a.Name])
			break
		}
		if p.Events > p.Noisy {
			edge.LastPassing = new(p.Values[a.Name])
		}
	}
	return edge
}

// loss returns the share of the quiet events that are rejected.
func (p *Point) loss() float64 { return float64(p.Collateral) / float64(max(1, p.Events-p.Noisy)) }
