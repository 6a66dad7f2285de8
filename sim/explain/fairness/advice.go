package fairness

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"sigs.k8s.io/yaml"

	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf"
	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/sim/explain/incident"
)

// An option is a change that may help.
type option struct {
	policy limiter.Policy
	words  string // what to do, as part of a sentence
	care   string // what to mind
	config string
}

// advise tries a few changes for the worst incident, mildest first, and keeps the first that a replay proves.
func advise(ctx context.Context, a *incident.Account, policy *apf.Policy, binding *limiter.Binding, ours []bool) error {
	worst := slices.MaxFunc(a.Incidents, incident.CompareHarm)
	log := worst.Limit.Log
	before, err := log.Replay(ctx, policy)
	if err != nil {
		return err
	}
	a.Change = &incident.Change{}
	say := func(format string, args ...any) {
		a.Change.Advice = append(a.Change.Advice, fmt.Sprintf(format, args...))
	}
	harmed := worst.Culprit != nil && len(worst.Victims) > 0
	if worst.Culprit != nil && !harmed {
		say("The level %s rejected nobody else, so it did its job: look first at why %s sent so many requests, "+
			"and lower its client's QPS.", worst.Name, worst.Culprit)
	}
	// counted picks the rejections that the change is meant to end.
	counted := func(e *limiter.Event) bool { return !harmed || !worst.Culprit.Sent(e) }
	count := func(rejected []bool) (inIncident, elsewhere int64) {
		for _, i := range worst.Decided {
			if rejected[i] && counted(&log.Events[i]) {
				inIncident++
			}
		}
		for i, is := range rejected {
			if is && counted(&log.Events[i]) {
				elsewhere++
			}
		}
		return inIncident, elsewhere - inIncident
	}
	observed := worst.Rejected
	if harmed {
		observed = worst.VictimsRejected()
	}
	predicted, elsewhere := count(before)
	if 2*predicted < observed || worst.Name == unknownLevel {
		say("No change can be proved: a replay under these objects and %s rejects %s of the requests where the server "+
			"rejected %s. Give the cluster's own objects with --config, and its seats with --seats or --metrics.",
			words.Count(int64(policy.Config().Seats), "seat"), incident.NoneOr(predicted), humanize.Comma(observed))
		return nil
	}
	for _, o := range options(policy, binding, worst, harmed) {
		after, err := log.Replay(ctx, o.policy)
		if err != nil {
			return err
		}
		left, leftElsewhere := count(after)
		if 10*left > observed || leftElsewhere > elsewhere {
			continue
		}
		for _, in := range a.Incidents {
			in.SetAfterChange(after)
		}
		lead, whose := "To admit the traffic, ", "the incident's requests"
		if harmed {
			lead, whose = "To keep the flood from costing others their requests, ", "the other users' requests"
		} else if worst.Culprit != nil {
			lead = "If its requests are wanted, "
		}
		say("%s%s. A replay then rejects %s of %s, against %s under the present objects, and no more than before of any "+
			"others. %s", lead, o.words, incident.NoneOr(left), whose, humanize.Comma(predicted), o.care)
		say("The replay is an estimate: a throttled log's durations include time spent in queues, so it errs high.")
		a.Change.Config = o.config
		return nil
	}
	say("No change to the objects is advised: in a replay, neither four times the level's shares nor twice the " +
		"server's seats ends the rejections. The clients have to send less.")
	return nil
}

func options(policy *apf.Policy, binding *limiter.Binding, in *incident.Incident, harmed bool) (all []option) {
	c := policy.Config()
	index, _ := c.Level(in.Name)
	shares := max(1, c.Levels[index].Shares)
	if harmed {
		if o, possible := isolation(policy, binding, in, int32(max(1, shares/4))); possible {
			all = append(all, o)
		}
	}
	care := "The other levels give up those seats."
	if slices.ContainsFunc(config.Stock(), func(o config.Object) bool { return o.Level != nil && o.Level.Name == in.Name }) {
		care += ` Also annotate the level with apf.kubernetes.io/autoupdate-spec: "false", or the server undoes the edit.`
	}
	for _, more := range []int{2 * shares, 4 * shares} {
		// A server takes no change to catch-all, and nor does With.
		if changed, err := policy.With(in.Name+".shares", int64(more)); err == nil {
			text := fmt.Sprintf("raise nominalConcurrencyShares of the level %s from %d to %d", in.Name, shares, more)
			all = append(all, option{policy: changed, words: text, care: care})
		}
	}
	if changed, err := policy.With("seats", int64(2*c.Seats)); err == nil {
		all = append(all, option{
			policy: changed, care: "Do that only if the server and etcd have CPU and memory to spare.",
			words: fmt.Sprintf("double --max-requests-inflight and --max-mutating-requests-inflight, for %d seats", 2*c.Seats),
		})
	}
	return all
}

// isolation moves the culprit's requests in the incident's level to a level of their own.
func isolation(policy *apf.Policy, binding *limiter.Binding, in *incident.Incident, shares int32) (option, bool) {
	user := in.Culprit.Attributes["user"]
	if user == "" || secret.HasPseudonym(user) {
		return option{}, false // no FlowSchema could name it
	}
	label := slices.IndexFunc(binding.Labels, func(l limiter.Label) bool { return l.Column == apf.SchemaColumn })
	var schemas []int
	for _, i := range in.Decided {
		event := &in.Limit.Log.Events[i]
		if schema := int(binding.Labels[label].Keys.Of[event.Sender]); in.Culprit.Sent(event) && !slices.Contains(schemas, schema) {
			schemas = append(schemas, schema)
		}
	}
	changed, added, err := policy.Isolate(user, schemas, shares)
	if err != nil {
		return option{}, false
	}
	var documents []string
	for _, o := range added {
		var text []byte
		if o.Level != nil {
			text, err = yaml.Marshal(o.Level)
		} else {
			text, err = yaml.Marshal(o.Schema)
		}
		if err != nil {
			return option{}, false
		}
		documents = append(documents, string(text))
	}
	return option{
		policy: changed, config: strings.Join(documents, "---\n"),
		words: "apply the objects below, which give " + in.Culprit.String() + " a small level of its own",
		care:  "That user's own requests will wait longer, and more of them may be rejected.",
	}, true
}
