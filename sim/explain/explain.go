// Package explain accounts for the rejections in a trace: who lost what, to which limit, because of whom.
//
// A package below it explains each kind of limiter. This one hands them the trace, and makes the report.
package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/explain/events"
	"github.com/ratelab/ratelab/sim/explain/gateway"
	"github.com/ratelab/ratelab/sim/explain/incident"
	"github.com/ratelab/ratelab/sim/explain/throttle"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// An Explanation is all that a trace shows of the limits that it met.
type Explanation struct {
	job      *job.Job
	log      *incident.Log
	noun     string
	events   *events.Result
	accounts []*incident.Account // those that have limits
	heldBack []throttle.HeldBack
}

// CheckEmit refuses, before any work, a path that Emit would not write to. The path may be empty.
func CheckEmit(path string) error { return sizing.Options{Headroom: 1, Emit: path}.Validate() }

// Explain loads a job that has been opened, and explains its trace.
func Explain(ctx context.Context, j *job.Job) (*Explanation, error) {
	if j.Scenario.Trace == nil || len(j.Scenario.Streams) > 0 {
		return nil, fmt.Errorf("%s is a scenario, and explain needs a real server's verdicts\n"+
			"  fix: give it an audit log, a gateway's log, or the decisions of `ratelab load`", j.Name())
	}
	j.Options.Reads = func(string) bool { return true }
	j.Options.AuditLatencies = true
	if err := j.Load(ctx); err != nil {
		return nil, err
	}
	t := j.Traffic
	if t.Estimate {
		return nil, fmt.Errorf("%s is a dump of stored events, which shows neither the rejected ones nor when "+
			"each was sent\n  fix: give the API server's audit log", t.Name)
	}
	e := &Explanation{job: j, log: incident.NewLog(t), noun: "request", heldBack: throttle.Find(t)}
	if t.Senders.Columns["namespace"].IDs != nil {
		e.noun = events.Kind.Noun
	}
	configured, err := configOf(j, events.Kind)
	if err != nil {
		return nil, err
	}
	e.events, err = events.Explain(ctx, e.log, configured)
	if err != nil {
		return nil, err
	}
	e.add(&e.events.Account)
	for _, name := range slices.DeleteFunc(e.log.LimitNames(), events.Explains) {
		account, err := gateway.Explain(ctx, e.log, name)
		if err != nil {
			return nil, err
		}
		account.Noun = e.noun
		e.add(account)
	}
	return e, nil
}

func (e *Explanation) add(a *incident.Account) {
	if len(a.Limits) > 0 {
		e.accounts = append(e.accounts, a)
	}
}

// configOf returns the job's limits of one kind, or nil.
func configOf(j *job.Job, kind *limiter.Kind) (policy limiter.Policy, err error) {
	for _, c := range j.Configs {
		if c.Policy.Kind() != kind {
			continue
		}
		if policy != nil {
			return nil, errors.New("explain takes one --config for each limiter, the one that was in force; " +
				"`ratelab run` compares several")
		}
		policy = c.Policy
	}
	return policy, nil
}

// Emit writes the limits that were found as a config.
func (e *Explanation) Emit(path string, stdout io.Writer) error {
	return e.events.Emit(e.job, path, stdout)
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

// byHarm puts first the incidents in which bystanders lost the most, and then those that rejected the most.
func (e *Explanation) byHarm() []entry {
	all := e.byTime()
	slices.SortStableFunc(all, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.VictimsRejected(), a.VictimsRejected()), cmp.Compare(b.Rejected, a.Rejected))
	})
	return all
}
