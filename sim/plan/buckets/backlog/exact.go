package backlog

import (
	"context"
	"errors"
	"fmt"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// ExactNumbers returns a finished search's numbers. The enforcer itself settles
// what arithmetic cannot: a close call, or buckets that a warm-up left part empty.
func ExactNumbers(
	ctx context.Context, t *sim.Traffic, counts *sizing.Counts, typ eventlimit.Type, search *Search,
) (Numbers, error) {
	var err error
	admits := func(qps, burst int64) (all bool) {
		if err == nil && burst > 0 && qps <= MaxSetting {
			limit := eventlimit.Limit{Type: typ, QPS: int32(qps), Burst: int32(burst), CacheSize: MaxSetting}
			all, err = AdmitsDemand(ctx, t, search.Demand, limit)
		}
		return all
	}
	// A warm-up can only raise the numbers, and seldom does.
	if counts.HasWarmup && !admits(search.qps, search.burst()) && err == nil {
		warm := NewSearch(search.Demand, search.qps, search.horizon)
		warm.warm, warm.tooMuch = true, search.tooMuch
		search = warm
		err = sizing.ReadAll(ctx, t, warm)
	}
	n := Numbers{search.qps, search.burst()}
	qpsIsClose, burstIsClose := search.closeCalls(counts.Events)
	if qpsIsClose && (n.QPS <= MaxSetting || search.warm) {
		n.QPS = Least(min(n.QPS, MaxSetting), func(qps int64) bool { return admits(qps, search.maxBurst(qps)) })
	}
	if n.QPS > MaxSetting && err == nil {
		return n, fmt.Errorf("%s would need a qps above %d, the most that kube-apiserver takes\n"+
			"  fix: use a longer --horizon than %s", typ, MaxSetting, search.horizon)
	}
	if burstIsClose || n.QPS != search.qps {
		most := search.maxBurst(n.QPS)
		n.Burst = Least(min(n.Burst, most), func(burst int64) bool { return burst >= most || admits(n.QPS, burst) })
	}
	return n, err
}

// AdmitsDemand reports whether one limit on one replica admits a demand, when nothing else is sent.
func AdmitsDemand(ctx context.Context, t *sim.Traffic, d Demand, limit eventlimit.Limit) (bool, error) {
	return AdmitsQuiet(ctx, sizing.EditEach(sizing.OnOneReplica(t), func(e *limiter.Event) {
		if !d.includes(e) {
			e.Observed = limiter.Exempt
		}
		e.Noisy = false
	}), limit)
}

var errRejected = errors.New("a quiet event was rejected")

// AdmitsQuiet replays traffic under one limit, as far as the first quiet event that it rejects.
func AdmitsQuiet(ctx context.Context, t *sim.Traffic, limit eventlimit.Limit) (bool, error) {
	binding, err := eventlimit.Policy{limit}.Bind(t.Senders)
	if err != nil {
		return false, err
	}
	_, err = sim.Replay(ctx, t, limiter.Faults{}, binding.Groups, func(b *sim.Batch) error {
		for i := range b.Rejected[0].All {
			if !b.Events[i].Noisy {
				return errRejected
			}
		}
		return nil
	})
	if errors.Is(err, errRejected) {
		return false, nil
	}
	return err == nil, err
}
