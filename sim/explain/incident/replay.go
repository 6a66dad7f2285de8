package incident

import (
	"context"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/client"
)

// Replay returns whether a policy rejects each of the log's events.
func (l *Log) Replay(ctx context.Context, policy limiter.Policy) ([]bool, error) {
	binding, err := policy.Bind(l.Traffic.Senders)
	if err != nil {
		return nil, err
	}
	groups, err := client.Groups(l.Traffic, limiter.Faults{}, binding)
	if err != nil {
		return nil, err
	}
	rejected := make([]bool, 0, len(l.Events))
	collect := func(b *sim.Batch) error {
		for i := range b.Events {
			if b.Events[i].HasVerdict() {
				rejected = append(rejected, anyHas(b.Rejected, i))
			}
		}
		return nil
	}
	_, err = sim.ReplayWithWarmup(ctx, l.Traffic, limiter.Faults{}, groups, []sim.Sink{collect})
	return rejected, err
}

func anyHas(limits []bitset.Bits, event int) bool {
	for _, bits := range limits {
		if bits.Has(event) {
			return true
		}
	}
	return false
}
