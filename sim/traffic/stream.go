package traffic

import (
	"math"
	"math/big"
	"math/rand/v2"
	"time"

	"github.com/ratelab/ratelab/internal/decimal"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
)

// A generator makes one stream's events, the same ones each time it is opened.
type generator struct {
	*scenarios.Stream
	seed   int64
	offset time.Duration // where the scenario starts on the traffic's clock
	stop   time.Duration // the stream's own, or the end of the scenario
	scale  float64
	factor *big.Rat // turns the stream's rates into batches per second
	slopes []slope
	zipf   aliasTable
	base   limiter.Event // what all its events share, with the first sender
}

func newGenerator(s *scenarios.Stream, seed int64, scale float64, duration time.Duration) *generator {
	factor := new(big.Rat).Quo(decimal.Exact(scale), big.NewRat(s.Batch, 1))
	g := &generator{Stream: s, seed: seed, stop: min(s.Stop, duration), scale: scale, factor: factor}
	if s.Workers == 0 {
		g.slopes = slopes(s.Rate, factor, s.Start, g.stop)
	}
	g.base = limiter.Event{Tokens: limiter.NoTokens, Noisy: s.Noisy}
	if s.Client != nil && s.Client.Recorder {
		g.base.Latency = recorderLatency
	}
	for _, a := range s.Attributes {
		if a.Name == limiter.APIAttribute && string(a.Value.Append(nil, 0)) == limiter.ExemptAPI {
			g.base.Observed = limiter.Exempt
		}
	}
	return g
}

// expected returns about how many events the stream makes.
func (g *generator) expected() float64 {
	batches := 0.0
	for _, s := range g.slopes {
		batches += s.arrivals
	}
	events := math.Ceil(batches) * float64(g.Batch)
	if g.Workers > 0 {
		events = g.workers() * math.Ceil(float64(max(0, g.stop-g.Start))/g.Latency.Median)
	}
	if g.Count > 0 && !math.IsInf(events, 0) {
		return min(events, float64(g.Count))
	}
	return events
}

func (g *generator) arrivals() arrivals {
	var next arrivals
	switch {
	case g.Arrival == scenarios.Poisson:
		next = alongSlopes(g.slopes, rand.New(source(g.seed, g.Name, "arrival")))
	case len(g.Rate) == 1 && len(g.slopes) > 0:
		next = evenly(new(big.Rat).Mul(g.Rate[0].PerSecond, g.factor), g.Start, g.slopes[len(g.slopes)-1].stop)
	default:
		next = alongSlopes(g.slopes, nil)
	}
	if g.Batch > 1 {
		next = inBatches(next, g.Batch)
	}
	if g.Count > 0 {
		next = atMost(next, g.Count)
	}
	return next
}

func (g *generator) picker() picker {
	switch {
	case g.Pick == scenarios.RoundRobin || g.Senders == 1:
		return pickInTurn(int32(g.Senders))
	case g.Pick == scenarios.Zipf:
		return g.zipf.picker(source(g.seed, g.Name, "pick"))
	}
	return pickUniformly(int32(g.Senders), source(g.seed, g.Name, "pick"))
}

// open reads the events that the stream's rate makes. A stream of workers has none.
func (g *generator) open() sim.Reader { return g.events(g.arrivals()) }

// events makes an event at each arrival.
func (g *generator) events(arrive arrivals) sim.Reader {
	pick := g.picker()
	var tokens, latency func() float64
	if g.Tokens != nil {
		tokens = sampler(*g.Tokens, math.MaxInt32, source(g.seed, g.Name, "tokens"))
	}
	if g.Latency != nil {
		latency = sampler(*g.Latency, float64(sim.MaxDuration), source(g.seed, g.Name, "latency"))
	}
	return func(buf []limiter.Event) int {
		events := buf[:arrive(buf)]
		for i := range events {
			event := &events[i]
			at := event.At + g.offset
			*event = g.base
			event.At = at
		}
		pick(events)
		for i := 0; tokens != nil && i < len(events); i++ {
			events[i].Tokens = int32(tokens())
		}
		for i := 0; latency != nil && i < len(events); i++ {
			events[i].Latency = time.Duration(latency())
		}
		return len(events)
	}
}

// end returns when a stream with a stop or a count is over.
func (g *generator) end() time.Duration {
	if g.Count == 0 {
		return g.Stop
	}
	var last time.Duration
	arrive, buf := g.arrivals(), make([]limiter.Event, sim.BatchSize)
	for n := arrive(buf); n > 0; n = arrive(buf) {
		last = buf[n-1].At
	}
	return last.Truncate(time.Second) + time.Second
}
