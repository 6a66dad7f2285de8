package fairness

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf"
	"github.com/ratelab/ratelab/sim/explain/incident"
)

// A trial replays the worst incident's log under other objects.
type trial struct {
	in  *incident.Incident
	log *incident.Log
	// harmed says that a culprit cost others their requests. Its own rejections are then not counted.
	harmed bool
}

// An outcome is what a replay rejected.
type outcome struct {
	rejected              []bool // by index into Log.Events
	inIncident, elsewhere int64
}

func (t *trial) replay(ctx context.Context, policy limiter.Policy) (o outcome, err error) {
	o.rejected, err = t.log.Replay(ctx, policy)
	if err != nil {
		return o, err
	}
	counts := func(i int) bool { return o.rejected[i] && (!t.harmed || !t.in.Culprit.Sent(&t.log.Events[i])) }
	for i := range o.rejected {
		if counts(i) {
			o.elsewhere++
		}
	}
	for _, i := range t.in.Decided {
		if counts(int(i)) {
			o.inIncident++
			o.elsewhere--
		}
	}
	return o, nil
}

// observed counts the real rejections that a change is meant to end.
func (t *trial) observed() int64 {
	if t.harmed {
		return t.in.VictimsRejected()
	}
	return t.in.Rejected
}

// reproduces reports whether a replay under the present objects is near enough to the log to prove anything.
func (t *trial) reproduces(o outcome) bool {
	return 2*o.inIncident >= t.observed() && t.in.Name != unknownLevel
}

// advise tries a few changes for the worst incident, mildest first, and keeps the first that a replay proves.
func advise(ctx context.Context, a *incident.Account, policy *apf.Policy, binding *limiter.Binding) error {
	in := slices.MaxFunc(a.Incidents, incident.CompareHarm)
	t := &trial{in: in, log: withoutWaits(in), harmed: in.Culprit != nil && len(in.Victims) > 0}
	before, err := t.replay(ctx, policy)
	if err == nil && !t.reproduces(before) {
		t.log = in.Limit.Log
		before, err = t.replay(ctx, policy)
	}
	if err != nil {
		return err
	}
	a.Change = &incident.Change{}
	if in.Culprit != nil {
		a.Change.Say("Look first at why %s sent so many requests, and lower its client's QPS.", in.Culprit)
	}
	if !t.reproduces(before) {
		a.Change.Say("No change to the server can be proved: a replay under these objects and %s rejects %s of the "+
			"requests where the server rejected %s. Give the cluster's own objects with --config, and its seats with "+
			"--seats or --metrics.", words.Count(int64(policy.Config().Seats), "seat"),
			incident.NoneOr(before.inIncident), humanize.Comma(t.observed()))
		return nil
	}
	for _, o := range options(policy, binding, in, t.harmed) {
		after, err := t.replay(ctx, o.policy)
		if err != nil {
			return err
		}
		if 10*after.inIncident <= t.observed() && after.elsewhere <= before.elsewhere {
			t.recommend(a, o, before, after)
			return nil
		}
	}
	a.Change.Say("No change to the server is advised: in a replay, neither four times the level's shares nor twice " +
		"the server's seats ends the rejections. The clients have to send less.")
	return nil
}

func (t *trial) recommend(a *incident.Account, o option, before, after outcome) {
	for _, in := range a.Incidents {
		in.SetAfterChange(after.rejected)
	}
	lead, whose := "To admit the traffic", "the incident's requests"
	if t.harmed {
		lead, whose = "To keep the flood from costing others their requests", "the other users' requests"
	} else if t.in.Culprit != nil {
		lead = "If its requests are wanted"
	}
	a.Change.Config = o.config
	a.Change.Say("%s, %s. %s", lead, o.words, o.care)
	a.Change.Say("A replay then rejects %s of %s, against %s under the present objects, and no more than before "+
		"elsewhere. That is an estimate, since the log does not show how long each request would have run.",
		incident.NoneOr(after.inIncident), whose, humanize.Comma(before.inIncident))
}
