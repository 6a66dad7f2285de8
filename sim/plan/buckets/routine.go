package buckets

import (
	"context"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan/buckets/backlog"
	"github.com/ratelab/ratelab/sim/plan/sizing"
	"github.com/ratelab/ratelab/sim/tally"
	"github.com/ratelab/ratelab/sim/traffic"
)

// RoutineScenario is the built-in that holds what any cluster does sooner or later.
const RoutineScenario = "routine"

// Routine is what the planned limits do to routine work.
type Routine struct {
	Events            int64 `json:"events"`
	Rejected          int64 `json:"rejected"`
	RejectedByCeiling int64 `json:"rejectedByCeiling"`

	result *tally.Result
}

// routineWork is the traffic that a plan admits even if the given traffic has none of it.
type routineWork struct {
	traffic *sim.Traffic
	horizon time.Duration
}

func newRoutineWork(replicas int, horizon time.Duration) (*routineWork, error) {
	source, err := scenarios.Builtin(RoutineScenario)
	if err != nil {
		return nil, err
	}
	scenario, err := source.Resolve(nil)
	if err != nil {
		return nil, err
	}
	scenario.Replicas = replicas
	t, err := traffic.New(scenario, traffic.Options{Name: RoutineScenario, Reads: eventlimit.Kind.CanRead})
	return &routineWork{t, horizon}, err
}

// least returns the numbers that admit the work under a limit of one type.
func (r *routineWork) least(ctx context.Context, typ eventlimit.Type) (*backlog.Numbers, error) {
	counts := sizing.NewCounts(r.traffic)
	search := backlog.NewSearch(backlog.Demand{Keys: typ.Keys(r.traffic.Senders)}, 1, r.horizon)
	if err := sizing.ReadAll(ctx, r.traffic, counts, search); err != nil {
		return nil, err
	}
	n, err := backlog.ExactNumbers(ctx, r.traffic, counts, typ, search)
	return &n, err
}

// replayRoutine proves the plan on routine work.
func (p *planner) replayRoutine(ctx context.Context, plan *Plan) error {
	if p.routine == nil {
		return nil
	}
	r, err := plan.Replay(ctx, p.routine.traffic)
	if err != nil {
		return err
	}
	plan.Routine = &Routine{Events: r.Events, Rejected: r.Rejected, result: r}
	if i := slices.IndexFunc(plan.Buckets, func(b Bucket) bool { return b.QPSFrom == FromCeiling }); i >= 0 {
		plan.Routine.RejectedByCeiling = rejectedBy(plan, i, r).Rejected
	}
	return nil
}

// setAsideSmallFloods finds the uncontained floods that limits sized for routine
// work alone would admit too. No safe plan could stop those, so they fail none.
func (p *planner) setAsideSmallFloods(ctx context.Context, plan *Plan, measured []*typeSizing) error {
	if p.routine == nil || len(plan.Uncontained) == 0 {
		return nil
	}
	var floor eventlimit.Policy
	for _, s := range measured {
		n := s.needs.Routine.Times(p.Headroom)
		floor = append(floor, eventlimit.Limit{
			Type: s.typ, QPS: backlog.AsSetting(n.QPS), Burst: backlog.AsSetting(n.Burst),
		})
	}
	uncontained := make([]bool, len(p.traffic.Streams))
	for stream, name := range p.traffic.Streams {
		uncontained[stream] = slices.Contains(plan.Uncontained, name)
	}
	floods := sizing.EditEach(sizing.OnOneReplica(p.traffic), func(e *limiter.Event) {
		if !e.Noisy || !uncontained[e.Stream] {
			e.Observed = limiter.Exempt
		}
	})
	r, err := (&sizing.Plan{Policy: floor}).Replay(ctx, floods)
	if err != nil {
		return err
	}
	plan.Uncontained = nil
	for _, s := range r.Streams {
		if s.Rejected > 0 {
			plan.Uncontained = append(plan.Uncontained, s.Name)
		} else if s.Events > 0 {
			plan.SmallFloods = append(plan.SmallFloods, s.Name)
		}
	}
	return nil
}
