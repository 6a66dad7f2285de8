package sweep

import (
	"context"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/client"
)

// followClients runs the traffic's clients, if it has any, before the round's first point is added.
// That point fills the round if the clients' counts would differ at another: when they react to
// verdicts, or when a window leaves some of their verdicts out of the replay.
func (r *round) followClients(ctx context.Context, binding *limiter.Binding) error {
	clients := r.Traffic.Clients
	if clients == nil {
		return nil
	}
	r.onePoint = clients.React() || r.Traffic.Start > 0 || clients.Until != limiter.Forever
	outcome, err := client.Follow(ctx, r.Traffic, r.Faults, binding)
	r.Traffic, r.flows = outcome.Attempts, outcome.Flows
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
	// A stream with a client counts by its flow, in place of its attempts.
	losses := Losses{Emitted: attempts, Lost: rejected}
	for _, f := range flows {
		if f != nil {
			losses.Emitted += f.Emitted() - f.AttemptsInWindow
			losses.Lost += f.Lost() - f.RejectedInWindow
		}
	}
	return losses
}
