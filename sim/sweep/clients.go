package sweep

import (
	"context"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/client"
)

// followClients runs the traffic's clients, if it has any, before the round's first point is added.
// Clients that react to verdicts send other events at each point, so that point then fills the round.
func (r *round) followClients(ctx context.Context, binding *limiter.Binding) error {
	clients := r.Traffic.Clients
	if clients == nil {
		return nil
	}
	outcome, err := client.Follow(ctx, r.Traffic, r.Faults, binding)
	r.Traffic, r.flows, r.onePoint = outcome.Attempts, outcome.Flows, clients.React()
	return err
}

// Losses counts the events that programs emitted, and those of them that were never stored or served.
type Losses struct {
	Emitted int64 `json:"emitted"`
	Lost    int64 `json:"lost"`
}

// losses works them out from the attempts and rejections of a stream, or of all streams for "".
func (r *round) losses(stream string, attempts, rejected int64) Losses {
	flows := r.flows
	if i := slices.Index(r.Traffic.Streams, stream); stream != "" && i >= 0 && flows != nil {
		flows = flows[i : i+1]
	}
	var unsent int64 // a dropped event adds one that was never attempted, and a retry repeats one
	for _, f := range flows {
		if f != nil {
			unsent += f.Dropped() - f.Retried
		}
	}
	return Losses{Emitted: attempts + unsent, Lost: rejected + unsent}
}
