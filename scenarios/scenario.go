// Package scenarios reads the scenario format, and holds the built-in scenarios.
package scenarios

import (
	"errors"
	"fmt"
	"math/big"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/source"
	"github.com/ratelab/ratelab/sim"
)

// A Scenario is traffic, limits, faults and expectations, with its params filled in.
type Scenario struct {
	Position
	Description string
	Duration    time.Duration // 0 when the trace or the streams set the end
	Seed        int64
	Params      map[string]float64
	Replicas    int // 0 when unset
	Balance     Balance
	Trace       *Trace
	Streams     []Stream
	Faults      []Fault
	Expect      []Expectation

	dir    string
	config *yaml.Node
}

// A Position is where something stands in a scenario's file.
type Position struct {
	File         string
	Line, Column int
}

// Error returns a diagnostic for the position, as an error.
func (p Position) Error(rule, message, fix string) diag.List {
	return diag.List{
		{File: p.File, Line: p.Line, Column: p.Column, Severity: diag.Error, Rule: rule, Message: message, Fix: fix},
	}
}

// Balance says how events are assigned to replicas.
type Balance string

// Arrival says how a stream's events are spaced.
type Arrival string

// Pick says how an event chooses its sender.
type Pick string

// The choices. The first of each is the default.
const (
	Sticky            Balance = "sticky"
	BalanceRoundRobin Balance = "round-robin"
	BalanceRandom     Balance = "random"

	Poisson Arrival = "poisson"
	Even    Arrival = "even"

	Uniform    Pick = "uniform"
	RoundRobin Pick = "round-robin"
	Zipf       Pick = "zipf"
)

// Trace is the recorded traffic that a scenario starts from.
type Trace struct {
	Position
	Files     []string // as they can be opened
	PerServer bool
	Columns   map[string]string
	From, To  string // a timestamp or an offset
}

// A Stream either generates events or, with Match, names recorded ones.
type Stream struct {
	Position
	Name        string
	Noisy       bool
	Start, Stop time.Duration // Stop is exclusive, and may be limiter.Forever
	Match       map[string]string

	Rate       []RatePoint // one point is a constant rate
	Arrival    Arrival
	Batch      int64
	Count      int64 // 0 for no bound
	Senders    int64
	Pick       Pick
	Attributes []Attribute
	Tokens     *Spread
	Latency    *Spread // in nanoseconds

	Client  *sim.Client // nil if its events go straight to the server
	Direct  bool        // it says so, with client: none
	Workers int64       // in place of a rate; 0 if it has none
}

// A RatePoint is one corner of a ramp. The rate is exact, so even arrivals are too.
type RatePoint struct {
	At        time.Duration
	PerSecond *big.Rat
}

// An Attribute gives each of a stream's senders a value.
type Attribute struct {
	Position
	Name  string
	Value Template
}

// A Spread is a log-normal distribution, or a constant when the two are equal.
type Spread struct{ Median, P99 float64 }

// A Fault is a restart or an outage.
type Fault struct {
	Position
	Restart *limiter.Restart
	Outage  *limiter.Outage
}

// ConfigSource returns the value of config:, or nil, and the folder at which its paths start.
func (s *Scenario) ConfigSource() (node *yaml.Node, folder string) { return s.config, s.dir }

// Config loads the scenario's own config, which is nil if it has none.
func (s *Scenario) Config(options ...source.Option) (*config.Config, error) {
	switch {
	case s.config == nil:
		return nil, nil
	case s.config.Kind != yaml.ScalarNode:
		return config.Inline(s.File, s.config, options...)
	}
	loaded, err := config.Load(s.config.Value, s.dir, nil, options...)
	if _, isDiagnostic := errors.AsType[diag.List](err); err != nil && !isDiagnostic {
		err = fmt.Errorf("%s:%d: config: %w", s.File, s.config.Line, err)
	}
	return loaded, err
}
