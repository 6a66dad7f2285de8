// Package differential proves that ratelab's verdicts are the real plugin's.
package differential

import (
	"flag"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/ratelab/ratelab/bench/upstream/plugin"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first trial; each further trial takes the next")
	trials    = flag.Uint64("trials", 1000, "how many random configs to try")
)

func TestVerdictsEqualUpstreams(t *testing.T) {
	var verdicts, rejections, evictions atomic.Int64
	t.Run("seed", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+*trials; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				want, stats := newTrial(seed).check(t)
				verdicts.Add(int64(len(want)))
				rejections.Add(int64(len(slices.DeleteFunc(want,
					func(types []eventlimit.Type) bool { return types == nil }))))
				for _, s := range stats {
					evictions.Add(s.Numbers[0].Value)
				}
			})
		}
	})
	t.Logf("%d verdicts, of which %d refusals; %d evictions", verdicts.Load(), rejections.Load(), evictions.Load())
	// Agreement proves little unless both verdicts are common. A few trials may be lopsided.
	if n := verdicts.Load(); n >= 5_000_000 && min(rejections.Load(), n-rejections.Load(), evictions.Load()) < n/10 {
		t.Error("the trials are too one-sided to prove anything")
	}
}

// Keys that come in turn all stay cached until there is one too many, and then none does.
func TestDefaultCacheHoldsAsManyKeys(t *testing.T) {
	for _, keys := range []int{eventlimit.DefaultCacheSize, eventlimit.DefaultCacheSize + 1} {
		trial := &trial{limits: []eventlimit.Limit{{Type: eventlimit.User, QPS: 1, Burst: 1}}}
		for sender := range int32(keys) {
			trial.senders = append(trial.senders, map[string]string{"user": fmt.Sprint(sender)})
			trial.events = append(trial.events, limiter.Event{Sender: sender})
		}
		trial.events = slices.Repeat(trial.events, 2)
		trial.traffic = &sim.Traffic{Senders: columns(trial.senders), Replicas: 1, Open: sim.Stored(trial.events)}
		trial.check(t)
	}
}

// check compares both ways into ratelab with the plugin, whose verdicts it returns.
func (trial *trial) check(t *testing.T) ([][]eventlimit.Type, []limiter.Stats) {
	want := plugin.Verdicts(t, trial.limits, trial.traffic, trial.restarts...)
	replayed, stats := trial.replay(t)
	trial.compare(t, "sim.Replay", replayed, want)
	trial.compare(t, "Enforcer", trial.enforce(t), want)
	return want, stats
}

// replay decides the trial as the command line does.
func (trial *trial) replay(t *testing.T) (verdicts [][]eventlimit.Type, stats []limiter.Stats) {
	binding, err := eventlimit.Policy(trial.limits).Bind(trial.traffic.Senders)
	if err != nil {
		t.Fatal(err)
	}
	stats, err = sim.Replay(t.Context(), trial.traffic, limiter.Faults{Restarts: trial.restarts}, binding.Groups,
		func(b *sim.Batch) error {
			batch := make([][]eventlimit.Type, len(b.Events))
			for limit, rejected := range b.Rejected {
				for i := range rejected.All {
					batch[i] = appendOnce(batch[i], trial.limits[limit].Type)
				}
			}
			verdicts = append(verdicts, batch...)
			return nil
		})
	if err != nil {
		t.Fatal(err)
	}
	return verdicts, stats
}

// enforce decides the trial as a Go program does, with an Enforcer for each life of each replica.
func (trial *trial) enforce(t *testing.T) (verdicts [][]eventlimit.Type) {
	type life struct{ replica, restarts int }
	enforcers := map[life]*eventlimit.Enforcer{}
	for event := range trial.traffic.Events {
		current := life{replica: int(event.Replica)}
		for _, restart := range trial.restarts {
			if restart.Replica == current.replica && restart.At <= event.At {
				current.restarts++
			}
		}
		if enforcers[current] == nil {
			enforcer, err := eventlimit.NewEnforcer(trial.limits...)
			if err != nil {
				t.Fatal(err)
			}
			enforcers[current] = enforcer
		}
		var types []eventlimit.Type
		for _, l := range enforcers[current].Decide(event.At, trial.senders[event.Sender]) {
			types = appendOnce(types, l.Type)
		}
		verdicts = append(verdicts, types)
	}
	return verdicts
}

// appendOnce names a repeated type once, as the plugin's message does.
func appendOnce(types []eventlimit.Type, next eventlimit.Type) []eventlimit.Type {
	if slices.Contains(types, next) {
		return types
	}
	return append(types, next)
}

func (trial *trial) compare(t *testing.T, way string, got, want [][]eventlimit.Type) {
	if len(got) != len(trial.events) || len(want) != len(trial.events) {
		t.Fatalf("%d events, but %d verdicts from %s and %d from upstream", len(trial.events), len(got), way, len(want))
	}
	for i, event := range trial.events {
		if !slices.Equal(got[i], want[i]) {
			t.Errorf("%s: event %d at %d ns on replica %d is refused by %v, upstream by %v\nlimits: %+v\nsender: %v",
				way, i, event.At, event.Replica, got[i], want[i], trial.limits, trial.senders[event.Sender])
			return
		}
	}
}
