package fairness

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/ratelab/ratelab/internal/secret"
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

// options lists the changes to try, mildest first.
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
	isLevel := func(o config.Object) bool { return o.Level != nil && o.Level.Name == in.Name }
	if slices.ContainsFunc(config.Stock(), isLevel) {
		care += ` Also annotate the level with apf.kubernetes.io/autoupdate-spec: "false", ` +
			"or the server undoes the edit."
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
			words: fmt.Sprintf("double --max-requests-inflight and --max-mutating-requests-inflight, for %d seats",
				2*c.Seats),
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
		schema := int(binding.Labels[label].Keys.Of[event.Sender])
		if in.Culprit.Sent(event) && !slices.Contains(schemas, schema) {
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
		care:  "That user's own requests will wait longer, its leases perhaps among them, and more may be rejected.",
	}, true
}
