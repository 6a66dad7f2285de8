package events

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/explain/incident"
	"github.com/ratelab/ratelab/sim/plan/buckets"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// advise has the planner size the limits in force anew, and replays the log under its plan.
func (r *Result) advise(ctx context.Context, log *incident.Log, senders *incident.Senders) error {
	if len(r.unknown) > 0 {
		r.Change = &incident.Change{Advice: []string{fmt.Sprintf("No change can be proved while the numbers of %s "+
			"are unknown. Run this again with the server's admission file as --config.", limitsNamed(r.unknown))}}
		return nil
	}
	// If the culprits hurt nobody else, the limits did their job, and all that is left to ask is what would admit them.
	contained := !slices.ContainsFunc(r.Incidents, func(in *incident.Incident) bool { return len(in.Victims) > 0 })
	t := log.Traffic
	guilty := senders.CulpritsOf(r.Incidents, t.Senders.Count)
	marked := !contained && slices.ContainsFunc(log.Events, func(e limiter.Event) bool {
		return !guilty[e.Sender] && !e.Noisy && log.Counts(&e)
	})
	if marked {
		t = sizing.EditEach(t, func(e *limiter.Event) { e.Noisy = e.Noisy || guilty[e.Sender] })
	}
	plan, err := buckets.Make(ctx, t, r.Policy, buckets.Options{Headroom: sizing.DefaultHeadroom})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		r.Change = &incident.Change{}
		r.Change.Say("No change can be proved from this log: %v", err)
		return nil
	}
	rejected, err := log.Replay(ctx, plan.Policy)
	if err != nil {
		return err
	}
	for _, in := range r.Incidents {
		in.SetAfterChange(rejected)
	}
	r.Change = &incident.Change{Limits: plan.Policy.Settings()}
	r.Change.Advice = slices.Concat(r.changeInWords(plan, contained), proofInWords(plan), []string{r.nextStep(marked)})
	return nil
}

func limitsNamed(types []string) string {
	return "the " + english.WordSeries(types, "and") + " " + english.PluralWord(len(types), "limit", "")
}

// changeInWords lists the limits that the plan sets or adds.
func (r *Result) changeInWords(plan *buckets.Plan, contained bool) []string {
	var steps []string
	for _, b := range plan.Buckets {
		switch {
		case b.Current == nil:
			steps = append(steps, fmt.Sprintf("add a %s limit of %s", b.Limit.Type, terms(b.Limit)))
		case terms(*b.Current) != terms(b.Limit):
			steps = append(steps, fmt.Sprintf("set %s to %s", b.Limit.Type, terms(b.Limit)))
		}
	}
	change := strings.Join(steps, "; ")
	hasCulprit := slices.ContainsFunc(r.Incidents, func(in *incident.Incident) bool { return in.Culprit != nil })
	switch {
	case len(steps) == 0:
		return []string{"The limits need no change: they are what a plan for this traffic gives."}
	case contained && hasCulprit:
		return []string{"No other sender lost events, so the limits did their job: " +
			"look first at why the sender wrote so many. If its events are wanted, " + change + "."}
	case hasCulprit:
		return []string{"Look at why the flood was sent. To keep it from costing others their events, " + change + "."}
	}
	return []string{"The limits are too low for the traffic as a whole. To admit it, " + change + "."}
}

func proofInWords(plan *buckets.Plan) []string {
	proof := plan.Proof
	replay := fmt.Sprintf("Replayed under those limits, the log loses %s of its %s",
		incident.NoneOr(proof.Rejected), words.Count(proof.Events, "event"))
	if proof.Rejected > 0 && proof.Noisy > 0 {
		replay += fmt.Sprintf(", and senders other than the flood's lose %s", incident.NoneOr(plan.Lost))
	}
	if plan.Routine != nil && plan.Routine.Rejected == 0 {
		replay += fmt.Sprintf(". They have %dx headroom, and also admit routine work such as a rollout of 300 pods",
			sizing.DefaultHeadroom)
	}
	sentences := []string{replay + "."}
	if plan.FloodThreshold != nil {
		sentences = append(sentences, fmt.Sprintf("Every event spends a %s token, so a further flood of %s events "+
			"a second would cost others again. Without that limit it could not, but nothing would bound the load "+
			"on etcd.", eventlimit.Server, humanize.Comma(*plan.FloodThreshold)))
	}
	return sentences
}

// nextStep gives the command that makes the same plan, and writes it into the user's own file.
func (r *Result) nextStep(marked bool) string {
	const mostFlags = 5
	var flags []string
	for _, in := range r.Incidents {
		if !marked || in.Culprit == nil || len(flags) > mostFlags {
			continue
		}
		if flag := " --noisy " + shellescape.Quote(in.Culprit.Selector()); !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	more := ""
	if len(flags) > mostFlags {
		flags, more = flags[:mostFlags], ", with --noisy for each other culprit too"
	}
	return fmt.Sprintf("For the config and the steps to roll it out, run `ratelab plan LOG --config "+
		"ADMISSION_FILE%s`%s.",
		strings.Join(flags, ""), more)
}
