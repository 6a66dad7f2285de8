package buckets

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/plan/buckets/backlog"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// Every event spends a Server token, even one that another limit rejects. A
// Server limit that fits the traffic closely would let any flood starve all
// tenants, so the planner sizes one only if --types asks for that.

func (p *planner) checkCeiling() error {
	if p.Ceiling > 0 && len(p.Types) > 0 && !slices.Contains(p.Types, eventlimit.Server) {
		return errors.New("--ceiling sets the Server limit, which --types leaves out\n  fix: add Server to --types")
	}
	if p.Ceiling > 0 && p.Ceiling < float64(p.traffic.Replicas) {
		return fmt.Errorf("--ceiling %v/s leaves %s less than 1/s each, the lowest qps there is",
			p.Ceiling, words.Count(int64(p.traffic.Replicas), "replica"))
	}
	return nil
}

// ceilingBucket gives each replica its share of the ceiling, and a burst to match.
func (p *planner) ceilingBucket() Bucket {
	qps := int64(min(p.Ceiling/float64(p.traffic.Replicas), backlog.MaxSetting))
	return Bucket{
		Limit: eventlimit.Limit{
			Type: eventlimit.Server, QPS: backlog.AsSetting(qps),
			Burst: backlog.AsSetting(backlog.BurstCap(qps, p.Horizon)),
		},
		Current: p.tightestCurrent(eventlimit.Server),
		QPSFrom: FromCeiling, BurstFrom: FromCeiling,
		Needs: *p.sizings[eventlimit.Server].needs,
	}
}

// keepOrRaiseServer keeps each of the user's Server limits that meets every need. It lowers no number.
func (p *planner) keepOrRaiseServer(ctx context.Context) ([]Bucket, error) {
	s := p.sizings[eventlimit.Server]
	var buckets []Bucket
	for _, current := range p.currentOf(eventlimit.Server) {
		enough, err := p.meetsNeeds(ctx, s, current)
		if err != nil {
			return nil, err
		}
		if enough {
			b := keptBucket(current)
			b.Needs = *s.needs
			buckets = append(buckets, b)
			continue
		}
		b, err := p.sizedBucket(s)
		if err != nil {
			return nil, err
		}
		b.Current = &current
		if current.QPS >= b.Limit.QPS {
			b.Limit.QPS, b.QPSFrom = current.QPS, FromCurrent
		}
		if current.Burst >= b.Limit.Burst {
			b.Limit.Burst, b.BurstFrom = current.Burst, FromCurrent
		}
		buckets = append(buckets, b)
	}
	return buckets, nil
}

// meetsNeeds reports whether a limit admits all that it must. A larger burst
// can make up for a lower qps, so it may take a replay to tell.
func (p *planner) meetsNeeds(ctx context.Context, s *typeSizing, l eventlimit.Limit) (bool, error) {
	most, _, _ := s.needs.most()
	switch {
	case int64(l.QPS) >= most.QPS && int64(l.Burst) >= most.Burst:
		return true, nil
	case int64(l.QPS) < s.needs.MeanRate.qps():
		return false, nil
	}
	admitted, err := backlog.AdmitsQuiet(ctx, sizing.OnOneReplica(p.routine.traffic), l)
	if err != nil || !admitted {
		return false, err
	}
	return backlog.AdmitsDemand(ctx, p.traffic, s.full.Demand, l)
}

// findFloodThreshold sets what a Server limit means for the tenants and for etcd.
func (p *planner) findFloodThreshold(ctx context.Context, plan *Plan) error {
	const eventLife = int64(time.Hour / time.Second)
	for _, b := range plan.Buckets {
		if b.Limit.Type != eventlimit.Server {
			continue
		}
		threshold, err := p.floodThreshold(ctx, b.Limit)
		if err != nil {
			return err
		}
		stored := int64(p.traffic.Replicas) * (int64(b.Limit.Burst) + int64(b.Limit.Rate())*eventLife)
		if plan.FloodThreshold != nil {
			threshold, stored = min(threshold, *plan.FloodThreshold), min(stored, plan.MostStored)
		}
		plan.FloodThreshold, plan.MostStored = &threshold, stored
	}
	return nil
}

// floodThreshold returns the least steady flood on one replica that costs quiet
// senders an event, or 0 if they lose some without a flood.
//
// A steady flood takes its rate off the bucket's refill. So the traffic is
// replayed with less and less refill, which costs the same for a flood of any size.
func (p *planner) floodThreshold(ctx context.Context, server eventlimit.Limit) (int64, error) {
	var err error
	qps := int64(server.QPS)
	// With less refill than the mean rate, the bucket runs dry sooner or later, if not within this traffic.
	mean := int64(math.Ceil(p.meanRate(p.sizings[eventlimit.Server]).PerSecond / float64(p.traffic.Replicas)))
	enough := func(refill int64) (admitted bool) {
		if refill > qps {
			return true
		}
		if refill >= mean && err == nil {
			server.QPS = int32(refill)
			admitted, err = backlog.AdmitsQuiet(ctx, p.traffic, server)
		}
		return admitted
	}
	guess := mean
	if !enough(mean) && err == nil {
		guess, err = p.guessRefill(ctx, int64(server.Burst))
		guess = backlog.Least(min(max(guess, mean+1), qps), enough)
	}
	return max(0, qps-guess+1), err
}

// guessRefill estimates in a few passes the least qps at which a Server limit
// with some burst admits everything, so that few replays are needed to settle it.
func (p *planner) guessRefill(ctx context.Context, burst int64) (int64, error) {
	replicas := int64(p.traffic.Replicas)
	search := backlog.NewFixedBurstSearch(p.sizings[eventlimit.Server].full.Demand, burst*replicas)
	err := sizing.ReadAll(ctx, p.traffic, search)
	return search.QPS() / replicas, err
}
