// Package explain accounts for the rejections in a trace: who lost what, to which limit, because of whom.
//
// A package below it explains each kind of limiter. This one hands them the trace, and makes the report.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/explain/events"
	"github.com/ratelab/ratelab/sim/explain/fairness"
	"github.com/ratelab/ratelab/sim/explain/gateway"
	"github.com/ratelab/ratelab/sim/explain/incident"
	"github.com/ratelab/ratelab/sim/explain/throttle"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// An Explanation is all that a trace shows of the limits that it met.
type Explanation struct {
	// Job is the one that read the trace first.
	Job *job.Job

	// log is what the report counts and takes its clock from. requests is set if an audit log was also read
	// whole, for API Priority and Fairness; log is then the same, unless writes to events have rejections too.
	log, requests *incident.Log
	hasEvents     bool // log is of Kubernetes events
	lacksEvents   bool // an audit log has no write to events that reached admission

	events   *events.Result
	accounts []*incident.Account // those that have limits
	heldBack []throttle.HeldBack
}

// CheckEmit refuses, before any work, a path that Emit would not write to. The path may be empty.
func CheckEmit(path string) error { return sizing.Options{Headroom: 1, Emit: path}.Validate() }

// Explain loads a job that was opened with the options of Prepare, and explains its trace.
func Explain(ctx context.Context, j *job.Job) (*Explanation, error) {
	if j.Scenario.Trace == nil || len(j.Scenario.Streams) > 0 {
		return nil, fmt.Errorf("%s is a scenario, and explain needs a real server's verdicts\n"+
			"  fix: give it an audit log, a gateway's log, or the decisions of `ratelab load`", j.Name())
	}
	r, err := newReader(j)
	if err != nil {
		return nil, err
	}
	defer r.close()
	e := &Explanation{events: &events.Result{}, heldBack: []throttle.HeldBack{}}
	e.Job, err = r.readEvents(ctx)
	switch {
	case hasNoEvents(err):
		// The log may still have other requests. If it has none, the first error says what to record.
		e.lacksEvents = true
		if second := e.explainRequests(ctx, r); hasNoEvents(second) {
			return nil, err
		} else if second != nil {
			return nil, second
		}
		return e, nil
	case err != nil:
		return nil, err
	}
	if err := e.explainEvents(ctx); err != nil {
		return nil, err
	}
	t, others := e.log.Traffic, slices.DeleteFunc(e.log.LimitNames(), events.Explains)
	if fairness.HasRequests(t) && len(others) > 0 {
		return e, e.explainRequests(ctx, r)
	}
	for _, name := range others {
		account, err := gateway.Explain(ctx, e.log, name)
		if err != nil {
			return nil, err
		}
		account.Noun = e.noun()
		e.add(account)
	}
	if t.RejectedByFairness > 0 {
		return e, e.explainRequests(ctx, r)
	}
	return e, nil
}

func (e *Explanation) explainEvents(ctx context.Context) error {
	t := e.Job.Traffic
	if t.Estimate {
		return fmt.Errorf("%s is a dump of stored events, which shows neither the rejected ones nor when "+
			"each was sent\n  fix: give the API server's audit log", t.Name)
	}
	e.log = incident.NewLog(t)
	e.hasEvents = throttle.AreEvents(t) && !fairness.HasRequests(t)
	if e.hasEvents {
		e.heldBack = throttle.Find(t)
	}
	configured, err := configOf(e.Job, events.Kind)
	if err != nil {
		return err
	}
	e.events, err = events.Explain(ctx, e.log, configured)
	if err != nil {
		return err
	}
	e.add(&e.events.Account)
	e.heldBack = slices.DeleteFunc(e.heldBack, e.isFlood)
	return nil
}

// isFlood reports whether a steady sender was draining a limit at the time.
// The server then held it back, and a higher QPS would only make things worse.
func (e *Explanation) isFlood(h throttle.HeldBack) bool {
	return h.Cause == throttle.Throttle && slices.ContainsFunc(e.events.Incidents, func(in *incident.Incident) bool {
		return in.Culprit != nil && len(in.Victims) > 0 && in.Culprit.Attributes["user"] == h.User &&
			in.From <= h.To && h.From <= in.To
	})
}

func (e *Explanation) explainRequests(ctx context.Context, r *reader) error {
	j, err := r.readRequests(ctx, e.Job.Traffic)
	if err != nil {
		return err
	}
	objects, err := configOf(j, fairness.Kind)
	if err != nil {
		return err
	}
	e.requests = incident.NewLog(j.Traffic)
	ours := make([]bool, max(1, len(j.Traffic.RejectedBy)))
	for i := range ours {
		ours[i] = i == 0 || !slices.ContainsFunc(j.Traffic.RejectedBy[i], events.Explains)
	}
	isStock := len(j.Given) == 0 || j.Given[0].Name == fairness.Stock
	account, err := fairness.Explain(ctx, e.requests, ours, objects, isStock)
	if err != nil {
		return err
	}
	if e.log == nil {
		e.Job = j
	} else if len(e.accounts) > 0 {
		shift := sim.Seconds(j.Traffic.Origin.Sub(e.log.Traffic.Origin))
		for _, in := range account.Incidents {
			in.From, in.To = in.From+shift, in.To+shift
		}
	}
	if len(e.accounts) == 0 {
		e.useRequests()
	}
	e.add(account)
	return nil
}

// useRequests makes the report count all requests, on their clock.
func (e *Explanation) useRequests() {
	var shift time.Duration
	if e.log != nil {
		shift = e.log.Traffic.Origin.Sub(e.requests.Traffic.Origin)
	}
	for i := range e.heldBack {
		e.heldBack[i].From += sim.Seconds(shift)
		e.heldBack[i].To += sim.Seconds(shift)
	}
	e.log, e.hasEvents = e.requests, false
}

func (e *Explanation) add(a *incident.Account) {
	if len(a.Limits) > 0 {
		e.accounts = append(e.accounts, a)
	}
}

// noun is what the report calls the log's events.
func (e *Explanation) noun() string {
	if e.hasEvents {
		return events.Kind.Noun
	}
	return fairness.Kind.Noun
}

// Emit writes the limits that were found as a config.
func (e *Explanation) Emit(path string, stdout io.Writer) error {
	return e.events.Emit(e.Job, path, stdout)
}

// An entry is an incident with the account that it is from.
type entry struct {
	*incident.Incident
	account *incident.Account
}

// byTime returns all the incidents in the order that they began.
func (e *Explanation) byTime() (all []entry) {
	for _, a := range e.accounts {
		for _, in := range a.Incidents {
			all = append(all, entry{in, a})
		}
	}
	slices.SortStableFunc(all, func(a, b entry) int { return cmp.Compare(a.From, b.From) })
	return all
}

// byHarm returns all the incidents, the worst first.
func (e *Explanation) byHarm() []entry {
	all := e.byTime()
	slices.SortStableFunc(all, func(a, b entry) int { return incident.CompareHarm(b.Incident, a.Incident) })
	return all
}
