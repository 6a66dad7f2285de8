package compare

import (
	"context"
	"sync"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A replay is one jittered pass over the traffic.
type replay struct {
	jitter *jitter
	limits int
	decide []sim.Sink // one for each group that needs a replay

	counts    []*count
	histories []history // by count
	gaps      []span    // likewise, from the prediction, in any one window
	events    int64

	hasVerdict, scratch bitset.Bits
}

func (c *Counter) newReplay(t *sim.Traffic, faults limiter.Faults, j *jitter) *replay {
	r := &replay{
		jitter: j, counts: c.counts(), hasVerdict: bitset.New(sim.BatchSize), scratch: bitset.New(sim.BatchSize),
	}
	r.histories = make([]history, len(r.counts))
	for i, n := range r.counts {
		r.histories[i].packed = make([]byte, 0, len(n.predicted.packed)*9/8) // it will be much like the prediction
	}
	for _, spec := range c.binding.Groups {
		if c.needsReplay(r.limits, len(spec.Limits)) {
			clock := sim.NewFaultClock(faults, spec.Limits, t.Replicas)
			group := spec.New(t.Replicas)
			if approximator, can := group.(limiter.Approximator); can {
				approximator.Approximate()
			}
			r.decide = append(r.decide, sim.DecideStage(group, clock, r.limits))
		}
		r.limits += len(spec.Limits)
	}
	return r
}

// run makes the replay. One that runs alone has each step as a stage of a pipeline, so as to use every core.
func (r *replay) run(ctx context.Context, t *sim.Traffic, alone bool) error {
	steps := []func(batch, twin *sim.Batch) error{r.delay}
	for _, decide := range r.decide {
		steps = append(steps, func(_, twin *sim.Batch) error { return decide(twin) })
	}
	steps = append(steps, r.count)

	var stages []sim.Sink
	if alone {
		var twins sync.Map // of each batch of the pipeline
		for _, step := range steps {
			stages = append(stages, func(b *sim.Batch) error {
				twin, found := twins.Load(b)
				if !found {
					twin, _ = twins.LoadOrStore(b, sim.NewBatch(r.limits))
				}
				return step(b, twin.(*sim.Batch))
			})
		}
	} else {
		twin := sim.NewBatch(r.limits)
		defer twin.Release()
		stages = append(stages, func(b *sim.Batch) error {
			for _, step := range steps {
				if err := step(b, twin); err != nil {
					return err
				}
			}
			return nil
		})
	}
	_, err := sim.ReplayWithWarmup(ctx, t, limiter.Faults{}, nil, stages)
	r.gaps = gapsFromPrediction(r.counts, func(i int) *history { return &r.histories[i] })
	return err
}

// delay reorders a batch, and fills its twin with the same events at their delayed times.
func (r *replay) delay(b, twin *sim.Batch) error {
	r.events += int64(len(b.Events))
	r.jitter.reorder(b.Events)
	twin.Events = append(twin.Events[:0], b.Events...)
	r.jitter.postpone(twin.Events)
	return nil
}

// count records the twin's rejections at the batch's own times.
func (r *replay) count(b, twin *sim.Batch) error {
	if b.Warmup {
		return nil
	}
	markVerdicts(b.Events, r.hasVerdict, r.scratch)
	for i, n := range r.counts {
		rejected := union(r.scratch, twin.Rejected, n.limits)
		rejected.And(r.hasVerdict)
		r.histories[i].add(b.Events, rejected)
	}
	return nil
}
