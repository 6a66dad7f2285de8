package traffic

import (
	"slices"

	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
)

// longScenario is how many events it takes for a second replay to be worth avoiding.
const longScenario = 2_000_000

// peakOf returns a Traffic.OpenPeak, or nil if the scenario is short or has clients.
func peakOf(generators []*generator) func() sim.Reader {
	var events float64
	for _, g := range generators {
		events += g.expected()
	}
	if events < longScenario || slices.ContainsFunc(generators, hasClients) {
		return nil
	}
	var opens []func() sim.Reader
	for _, g := range generators {
		opens = append(opens, g.atPeak().open)
	}
	return openMerged(opens)
}

// atPeak returns a generator whose stream runs from time 0 at its highest rate, for as many events as it has.
func (g *generator) atPeak() *generator {
	var peak slope
	for _, s := range g.slopes {
		peak.rate = max(peak.rate, s.rate, s.rate+s.gain*float64(s.stop-s.start))
	}
	peak.stop = sim.MaxDuration
	peak.arrivals = min(g.expected()/float64(g.Batch), peak.rate*float64(peak.stop))
	stream, steady := *g.Stream, *g
	stream.Arrival = scenarios.Poisson
	steady.Stream, steady.slopes = &stream, []slope{peak}
	return &steady
}
