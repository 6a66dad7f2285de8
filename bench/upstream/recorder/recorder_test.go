// Package recorder proves that ratelab's recorder drops and delays the events that client-go's does.
//
// The stand-in server accepts every write. So the proof leaves out what follows a rejection, as ratelab's model does.
package recorder

import (
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first trial; each further trial takes the next")
	trials    = flag.Uint64("trials", 50, "how many random scenarios to try")
)

const eventsInTrial = 20_000

func TestFatesEqualClientGos(t *testing.T) {
	var mu sync.Mutex
	var worst time.Duration
	counts := map[fateKind]int{}
	t.Run("seed", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+*trials; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				trial := newTrial(t, seed, eventsInTrial)
				got, want := trial.throughRatelab(), throughClientGo(t, trial.emitted)
				mu.Lock()
				defer mu.Unlock()
				for i := range want {
					difference := (got[i].sentAt - want[i].sentAt).Abs()
					if got[i].kind != want[i].kind || difference > time.Microsecond {
						t.Fatalf("event %d at %v: got %v, want %v\n%s",
							i, trial.emitted[i].at, got[i], want[i], trial.text)
					}
					counts[want[i].kind]++
					worst = max(worst, difference)
				}
			})
		}
	})
	all := counts[sent] + counts[filtered] + counts[overflowed]
	t.Logf("%d events: %d sent, %d filtered and %d overflowed; send times differ by at most %v",
		all, counts[sent], counts[filtered], counts[overflowed], worst)
	// Agreement proves little unless every fate is common. A few trials may be lopsided.
	if all >= 1_000_000 && min(counts[sent], counts[filtered], counts[overflowed]) < all/10 {
		t.Error("the trials are too one-sided to prove anything")
	}
}

// An object that has spent its burst stays filtered until so many others have come between that it is forgotten.
func TestTheFilterRemembersAsManyObjects(t *testing.T) {
	for others, want := range map[int]fateKind{4095: filtered, 4096: sent} {
		trial := trialOf(t, fmt.Sprintf(`
apiVersion: ratelab/v1
kind: Scenario
streams:
- &first {name: first, rate: 100/s, arrival: even, count: 25, client: controller-runtime,
   attributes: {object.name: one, type: Normal}}
- {<<: *first, name: others, start: 1s, count: %d, senders: 5000, pick: round-robin,
   attributes: {object.name: "o{i}", type: Normal}}
- {<<: *first, name: again, start: 1m, count: 1}`, others), -1, 0)
		ours, theirs := trial.throughRatelab(), throughClientGo(t, trial.emitted)
		if last := len(ours) - 1; !slices.Equal(ours, theirs) || theirs[last].kind != want {
			t.Errorf("after %d others: ratelab has %v and client-go %v; want %v",
				others, ours[last], theirs[last], want)
		}
	}
}
