package traffic

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
)

// source returns the random source of one kind of choice in one stream, so that
// changing a stream, or one of its keys, leaves every other choice as it was.
func source(seed int64, stream, choice string) *rand.PCG {
	words := seedOf(seed, stream, choice)
	return rand.NewPCG(words[0], words[1])
}

func seedOf(seed int64, stream, choice string) [2]uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s %s", seed, choice, stream))
	return [2]uint64{binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])}
}

// A picker adds to each event's Sender the number of one of a stream's senders.
type picker func(events []limiter.Event)

func pickInTurn(senders int32) picker {
	next := int32(0)
	return func(events []limiter.Event) {
		for i := range events {
			events[i].Sender += next
			next++
			if next == senders {
				next = 0
			}
		}
	}
}

func pickUniformly(senders int32, random *rand.PCG) picker {
	return func(events []limiter.Event) {
		state := *random
		for i := range events {
			sender, _ := bits.Mul64(state.Uint64(), uint64(senders))
			events[i].Sender += int32(sender)
		}
		*random = state
	}
}

// An aliasTable draws from a fixed distribution in constant time: a uniform
// column, then either that column's own sender or its alias.
type aliasTable []struct {
	own   uint32 // out of 2^32
	alias int32
}

// zipfTable weighs sender i by 1/(i+1).
func zipfTable(senders int32) aliasTable {
	sum := 0.0
	for i := range senders {
		sum += 1 / float64(i+1)
	}
	weight := func(i int32) float64 { return float64(senders) / sum / float64(i+1) }
	table := make(aliasTable, senders)
	// Weights fall, so the heavy senders at the front top up the light columns from the back.
	heavy, spare := int32(0), weight(0)
	for light := senders - 1; light > heavy; {
		column, own := light, weight(light)
		if spare < 1 {
			column, own = heavy, spare
			heavy++
			spare = weight(heavy)
		} else {
			light--
		}
		table[column].own, table[column].alias = uint32(min(own*(1<<32), math.MaxUint32)), heavy
		spare -= 1 - own
	}
	table[heavy].alias = heavy
	return table
}

func (t aliasTable) picker(random *rand.PCG) picker {
	return func(events []limiter.Event) {
		for i := range events {
			column, rest := bits.Mul64(random.Uint64(), uint64(len(t)))
			sender := t[column].alias
			if uint32(rest>>32) < t[column].own {
				sender = int32(column)
			}
			events[i].Sender += sender
		}
	}
}

// sampler draws from a spread, rounded and capped.
func sampler(spread scenarios.Spread, most float64, random *rand.PCG) func() float64 {
	if spread.Median == spread.P99 {
		return func() float64 { return spread.Median }
	}
	const z99 = 2.3263478740408408 // the standard normal's 99th percentile
	sigma, normal := math.Log(spread.P99/spread.Median)/z99, rand.New(random)
	return func() float64 { return min(math.Round(spread.Median*math.Exp(sigma*normal.NormFloat64())), most) }
}
