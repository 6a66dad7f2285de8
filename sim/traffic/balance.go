package traffic

import (
	"math/bits"
	"math/rand/v2"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
)

// StickyAttribute is what keeps a client with one replica.
const StickyAttribute = "user"

// assignReplicas spreads the events of the senders from first on over the traffic's replicas.
func assignReplicas(t *sim.Traffic, balance scenarios.Balance, seed int64, first int32) *sim.Traffic {
	var sticky []uint8
	if balance == scenarios.Sticky {
		sticky = stickyReplicas(t.Senders, t.Replicas)
	}
	return t.Edited(func() func([]limiter.Event) {
		var turn uint8
		sources := make([]*rand.PCG, len(t.Streams))
		return func(events []limiter.Event) {
			for i := range events {
				switch event := &events[i]; {
				case event.Sender < first || event.Observed == limiter.Dropped:
				case sticky != nil:
					event.Replica = sticky[event.Sender]
				case balance == scenarios.BalanceRoundRobin:
					event.Replica = turn
					turn++
					if int(turn) == t.Replicas {
						turn = 0
					}
				default:
					if sources[event.Stream] == nil {
						sources[event.Stream] = source(seed, t.Streams[event.Stream], "balance")
					}
					replica, _ := bits.Mul64(sources[event.Stream].Uint64(), uint64(t.Replicas))
					event.Replica = uint8(replica)
				}
			}
		}
	})
}

// stickyReplicas assigns users to replicas in turn. A sender with no user is a client of its own.
func stickyReplicas(senders *limiter.Senders, replicas int) []uint8 {
	bySender, byUser, users := make([]uint8, senders.Count), map[string]uint8{}, senders.Columns[StickyAttribute]
	turn := 0
	for sender := range bySender {
		user, named := users.Value(int32(sender))
		replica, assigned := byUser[user]
		if !named || !assigned {
			replica, turn = uint8(turn%replicas), turn+1
		}
		if named && !assigned {
			byUser[user] = replica
		}
		bySender[sender] = replica
	}
	return bySender
}
