package sizing

import (
	"fmt"
	"math"
	"time"
)

// The defaults of Options.
const (
	DefaultHeadroom = 2
	DefaultHorizon  = 5 * time.Second
)

// Options are what a user may ask of a plan. A planner refuses those that its kind has no use for.
type Options struct {
	Headroom float64 // multiplies the least numbers
	Emit     string  // the file for the config; if it is empty, the report shows the config
	Curves   bool    // also find what a plot needs, at the cost of more passes

	Types   []string      // the limits to size; none leaves the choice to the planner
	Horizon time.Duration // a burst is at most this much refill; 0 means DefaultHorizon
	Ceiling float64       // events a second that the control plane can store; 0 means that it is not known
	Form    string        // the installer that the config is written for
	Serve   float64       // the share of users that must lose nothing; 0 means that the user did not say
}

// Validate refuses options that no traffic could make sense of.
func (o Options) Validate() error {
	if !(o.Headroom >= 1) || math.IsInf(o.Headroom, 0) {
		return fmt.Errorf("--headroom must be a number from 1 up, not %v: "+
			"it multiplies the least limits that lose nothing", o.Headroom)
	}
	return CheckReplaceable(o.Emit)
}
