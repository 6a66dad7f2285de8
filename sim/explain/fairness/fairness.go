// Package fairness explains the rejections of Kubernetes' API Priority and Fairness.
package fairness

import (
	"context"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/explain/incident"
)

// Kind is the limiter that this package explains.
var Kind = apf.Kind

// Stock is the name of the config that stands in for a cluster's own objects.
const Stock = apf.Defaults

// HasRequests reports whether a trace's rows say what a FlowSchema matches on.
func HasRequests(t *sim.Traffic) bool {
	return t.Senders.Columns["verb"].IDs != nil && t.Senders.Columns["resource"].IDs != nil
}

// memory is how long before a rejection the requests that filled a level are looked for.
const memory = 5 * time.Second

// unknownLevel names the rejections of requests that, under the given objects, no level could have rejected.
const unknownLevel = "unknown level"

// levelJSON is one of the "limits" in JSON.
type levelJSON struct {
	Type         string `json:"type"`
	Name         string `json:"name"`
	Rejected     int64  `json:"rejected"`
	NominalSeats int    `json:"nominalSeats,omitempty"` // from the config, since a log does not show seats
	Guess        bool   `json:"guess,omitempty"`        // the stock objects stood in for the cluster's
}

// Explain accounts for the rejections in a log of all requests. ours says, for each value of
// Event.RejectedBy, whether the rejection is this limiter's.
func Explain(ctx context.Context, log *incident.Log, ours []bool, objects limiter.Policy, isStock bool) (
	*incident.Account, error,
) {
	policy := objects.(*apf.Policy)
	binding, err := policy.Bind(log.Traffic.Senders)
	if err != nil {
		return nil, err
	}
	a := &incident.Account{Limiter: Kind.Name, Noun: Kind.Noun, Allowance: "load, counted in request time"}
	levels, users := policy.Config().Levels, log.Senders("user")
	unlimited := limiter.OneKey(log.Traffic.Senders.Count)
	explain := func(entry levelJSON, keys *limiter.Keys, title string, queues bool) {
		limit := &incident.Limit{
			Log: log, Name: entry.Name, Keys: keys, Named: ours, SpendsAlways: true, Memory: memory, Fair: queues,
			Title: func(int32) string { return title },
			// A request that took no time that the log shows still counts.
			Use: func(e *limiter.Event) float64 { return max(e.Latency, time.Millisecond).Seconds() },
		}
		buckets := limit.Buckets()
		entry.Type, entry.Guess, entry.Rejected = "PriorityLevel", isStock, limit.Rejected(buckets)
		if entry.Rejected > 0 {
			a.Incidents = append(a.Incidents, limit.Incidents(buckets, users)...)
			a.Limits = append(a.Limits, incident.InForce{
				Name: entry.Name, Rejected: entry.Rejected,
				Sentence: "a priority level, whose seats a log does not show",
				JSON:     limiter.MustJSON(entry),
			})
		}
	}
	for i, level := range levels {
		if level.Exempt {
			continue
		}
		keys := limiter.OneKey(log.Traffic.Senders.Count)
		for sender, flow := range binding.Limits[i].Keys.Of {
			if flow < 0 {
				keys.Of[sender] = limiter.NotCovered
			} else {
				unlimited.Of[sender] = limiter.NotCovered
			}
		}
		explain(levelJSON{Name: level.Name, NominalSeats: level.Nominal}, keys, "the priority level "+level.Name,
			level.Queues > 0)
	}
	explain(levelJSON{Name: unknownLevel}, unlimited, "a priority level that these objects do not show", false)
	if len(a.Incidents) == 0 {
		return a, nil
	}
	addNamespaces(log, a.Incidents)
	if isStock {
		a.Warn("objects-guessed", "The priority level is a guess, from Kubernetes' stock FlowSchemas. Give the "+
			"cluster's "+
			"own as --config, from `kubectl get flowschemas,prioritylevelconfigurations -o yaml`.")
	}
	a.Say("clients-retry", "A 429 from API Priority and Fairness has a Retry-After header, so client-go sends the "+
		"request again, up to 10 times. Each try counts here, and a rejected request may have succeeded later.")
	return a, advise(ctx, a, policy, binding)
}

// addNamespaces names the namespace of each culprit and victim whose requests in the incident were all in one.
func addNamespaces(log *incident.Log, incidents []*incident.Incident) {
	all := log.Traffic.Senders
	users, namespaces := all.KeysBy("user"), all.KeysBy("namespace")
	for _, in := range incidents {
		only := map[string]string{}
		for _, i := range in.Decided {
			sender := log.Events[i].Sender
			user, namespace := users.Names[users.Of[sender]], namespaces.Names[namespaces.Of[sender]]
			if earlier, seen := only[user]; seen && earlier != namespace {
				namespace = ""
			}
			only[user] = namespace
		}
		senders := []*incident.Sender{in.Culprit}
		for i := range in.Victims {
			senders = append(senders, &in.Victims[i].Sender)
		}
		for _, s := range slices.DeleteFunc(senders, func(s *incident.Sender) bool { return s == nil }) {
			if namespace := only[s.Attributes["user"]]; namespace != "" {
				s.Attributes["namespace"] = namespace
			}
		}
	}
}
