package kuadrant

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
)

// The planner's names for what package counter defines.
type (
	Rate  = counter.Rate
	Need  = counter.Need
	Gauge = counter.Demand
)

// NewGauge returns the Demand of one limit.
func NewGauge(l limiter.Limit, rates []Rate, start time.Duration) *Gauge {
	return counter.NewDemand(counter.Limit{Rates: rates, Keys: len(l.Keys.Names), Tokens: l.Tokens}, start)
}
