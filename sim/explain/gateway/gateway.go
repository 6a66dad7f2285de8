// Package gateway explains the rejections of a limiter whose kind is not known, as in a gateway's log.
package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/explain/incident"
)

// unnamed stands for the name of a limit whose rejections give none.
const unnamed = "unnamed"

// unknownMemory is how far back a limit that nothing fits is taken to count.
const unknownMemory = 10 * time.Second

// Explain accounts for the rejections that give one name, which may be empty.
func Explain(ctx context.Context, log *incident.Log, name string) (*incident.Account, error) {
	a := &incident.Account{Limiter: "the " + limitNoun(cmp.Or(name, unnamed)), Noun: "request", Allowance: "allowance"}
	limit := incident.Limit{Log: log, Name: name, Named: log.Named(name), Memory: unknownMemory}
	if name == "" {
		limit.Name = unnamed
	}
	scopes := scopesOf(log)
	found, err := search(ctx, limit, scopes)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		explainUnfitted(a, limit, scopes)
		return a, nil
	}
	for _, m := range found {
		m.explain(a, scopes)
	}
	return a, nil
}

// explain adds the limit, its incidents and its advice to an account.
func (m *match) explain(a *incident.Account, scopes []scope) {
	limit, best := m.limit, m.forms[0]
	limit.Title = m.scope.title(limit.Name)
	if best.window == nil {
		limit.Rate, limit.Capacity = best.rate.Best, best.capacity.Best
	} else {
		limit.Memory = time.Duration(best.window.Best * float64(time.Second))
	}
	who := whoSent(m.scope, scopes)
	incidents := limit.Incidents(m.buckets, limit.Log.Senders(who...))
	a.Incidents = append(a.Incidents, incidents...)
	a.Limits = append(a.Limits, m.inForce())

	var others []string
	for _, f := range m.forms[1:] {
		others = append(others, f.terms())
	}
	for _, s := range m.otherScopes {
		others = append(others, "a limit "+s.words())
	}
	if len(others) > 0 {
		a.Warn("several-fit", "The form of the limit is a guess, since the verdicts also fit %s.",
			english.WordSeries(others[:min(3, len(others))], "or"))
	} else if !best.settled() {
		a.Warn("unsettled", "The log does not settle the limit's numbers, so they are a guess within the ranges.")
	}
	for _, finding := range m.timing.Findings() {
		if !slices.Contains(a.Findings, finding) {
			a.Findings = append(a.Findings, finding)
		}
	}
	if a.Change == nil {
		a.Change = &incident.Change{}
	}
	a.Change.Advice = append(a.Change.Advice, m.advise(incidents, who)...)
}

// explainUnfitted still says when requests were rejected, and whose.
func explainUnfitted(a *incident.Account, limit incident.Limit, scopes []scope) {
	shared := scopes[0]
	limit.Keys = shared.keys
	limit.Title = func(int32) string { return "a limit of unknown form" }
	limit.MayBeKeyed = true
	buckets := limit.Buckets()
	a.Incidents = limit.Incidents(buckets, limit.Log.Senders(whoSent(shared, scopes)...))
	entry := limitJSON{Type: "unknown", Name: limit.Name, Rejected: limit.Rejected(buckets)}
	a.Limits = []incident.InForce{{
		Name: limit.Name, Rejected: entry.Rejected, Sentence: "no single bucket fits, and no window",
		JSON: limiter.MustJSON(entry),
	}}
	causes := "Several limits or servers may be at work, or the log may have lost lines, or lack what the limit " +
		"keys on."
	if limit.Log.Traffic.HasTokens {
		causes += " The limit may also count tokens: `ratelab run LOG --config POLICY` checks a policy against the log."
	}
	a.Warn("no-fit", "For the %s, no single bucket fits the verdicts, and no fixed window does. %s",
		limitNoun(limit.Name), causes)
}

func limitNoun(name string) string {
	if name == unnamed {
		return "limit"
	}
	return fmt.Sprintf("limit %q", name)
}
