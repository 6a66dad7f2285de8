package plan

import (
	"context"
	"errors"
	"fmt"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
)

// Numbers are a token bucket's.
type Numbers struct {
	QPS   int64 `json:"qps"`
	Burst int64 `json:"burst"`
}

// tight returns a finished gauge's numbers. The enforcer itself settles what
// arithmetic cannot: a close call, or buckets that a warm-up left part empty.
func (p *bucketPlanner) tight(ctx context.Context, typ eventlimit.Type, g *gauge) (Numbers, error) {
	var err error
	admits := func(qps, burst int64) (all bool) {
		if err == nil && burst > 0 && qps <= maxSetting {
			all, err = admitsAll(ctx, p.traffic, g.demand, eventlimit.Limit{Type: typ, QPS: int32(qps), Burst: int32(burst), CacheSize: maxSetting})
		}
		return all
	}
	// A warm-up can only raise the numbers, and seldom does.
	if p.census.warmup && !admits(g.qps, g.burst()) && err == nil {
		warm := newGauge(g.demand, g.qps, g.horizon)
		warm.warm, warm.tooMuch = true, g.tooMuch
		g, err = warm, readAll(ctx, p.traffic, []reader{warm})
	}
	n := Numbers{g.qps, g.burst()}
	qpsInDoubt, burstInDoubt := g.doubts(p.census.events)
	if qpsInDoubt && (n.QPS <= maxSetting || g.warm) {
		n.QPS = least(min(n.QPS, maxSetting), func(qps int64) bool { return admits(qps, burstCap(qps, g.horizon)) })
	}
	if n.QPS > maxSetting && err == nil {
		return n, fmt.Errorf("%s would need a qps above %d, the most that kube-apiserver takes\n  fix: use a longer --horizon than %s", typ, maxSetting, g.horizon)
	}
	if burstInDoubt || n.QPS != g.qps {
		most := burstCap(n.QPS, g.horizon)
		n.Burst = least(min(n.Burst, most), func(burst int64) bool { return burst >= most || admits(n.QPS, burst) })
	}
	return n, err
}

var errRefused = errors.New("an event was refused")

// admitsAll replays a demand under one limit, as far as its first refusal.
func admitsAll(ctx context.Context, t *sim.Traffic, d demand, limit eventlimit.Limit) (bool, error) {
	binding, err := eventlimit.Policy{limit}.Bind(t.Senders)
	if err != nil {
		return false, err
	}
	demanded := onOneReplica(t).Edited(func() func([]limiter.Event) {
		return func(events []limiter.Event) {
			for i := range events {
				if !d.includes(&events[i]) {
					events[i].Recorded = limiter.Exempt
				}
			}
		}
	})
	_, err = sim.Replay(ctx, demanded, limiter.Faults{}, binding.Groups, func(b *sim.Batch) error {
		if b.Refused[0].Count(0, len(b.Events)) > 0 {
			return errRefused
		}
		return nil
	})
	if errors.Is(err, errRefused) {
		return false, nil
	}
	return err == nil, err
}
