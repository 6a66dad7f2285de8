// Package events explains the rejections of Kubernetes' EventRateLimit.
package events

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/explain/incident"
)

// Kind is the limiter that this package explains.
var Kind = eventlimit.Kind

// Explains reports whether a rejection that names a limit is EventRateLimit's.
func Explains(name string) bool { return slices.Contains(eventlimit.Types, eventlimit.Type(name)) }

// A Result is an account, with the limits that it found.
type Result struct {
	incident.Account
	// Limits are those in force: the configured ones, corrected and completed by the log.
	Policy eventlimit.Policy
	// unknown lists the types that rejected events, and whose numbers neither the log nor a config gives.
	unknown []string
	// unsettled lists those whose numbers the log bounds too loosely to be written in a config.
	unsettled []string
}

// Explain accounts for the rejections that name a type. The configured limits may be nil.
func Explain(ctx context.Context, log *incident.Log, configured limiter.Policy) (*Result, error) {
	given, _ := configured.(eventlimit.Policy)
	r := &Result{Account: incident.Account{Limiter: Kind.Name, Noun: Kind.Noun, Allowance: "tokens"},
		Policy: slices.Clone(given)}
	senders := log.Senders("namespace", "user")
	names := log.LimitNames()
	for _, typ := range eventlimit.Types {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if slices.Contains(names, string(typ)) {
			r.explainType(log, typ, senders)
		}
	}
	if len(r.Incidents) == 0 {
		return r, nil
	}
	if given == nil {
		r.Say("unseen-limits", "A limit that rejected nothing leaves no trace in a log, so the server may have more "+
			"than these. With the server's admission file as --config, the advice and --emit keep those too.")
	}
	return r, r.advise(ctx, log, senders)
}

// limitJSON is one of the "limits" in JSON. With no fit it has no numbers, but perhaps a guess.
type limitJSON struct {
	Type           eventlimit.Type `json:"type"`
	Rejected       int64           `json:"rejected"`
	Fits           bool            `json:"fits"`
	QPS            float64         `json:"qps,omitempty"`
	Burst          float64         `json:"burst,omitempty"`
	CacheSize      float64         `json:"cacheSize,omitempty"`
	QPSRange       *fit.Range      `json:"qpsRange,omitempty"`
	BurstRange     *fit.Range      `json:"burstRange,omitempty"`
	CacheSizeRange *fit.Range      `json:"cacheSizeRange,omitempty"`
	Guess          *guessJSON      `json:"guess,omitempty"`
}

type guessJSON struct {
	QPS   float64 `json:"qps"`
	Burst float64 `json:"burst"`
}

// unknownMemory is how long before a rejection a bucket is taken to have been full, if its numbers are unknown.
const unknownMemory = 5 * time.Second

func (r *Result) explainType(log *incident.Log, typ eventlimit.Type, senders *incident.Senders) {
	all := log.Traffic.Senders
	limit := &incident.Limit{
		Log: log, Name: string(typ), Named: log.Named(string(typ)), SpendsAlways: true, Memory: unknownMemory,
		Title: func(sender int32) string { return title(typ, all, sender) },
	}
	hasKeys := !all.HasNoColumnFor(typ.Attributes()...)
	if hasKeys {
		limit.Keys, limit.PerTenant = typ.Keys(all), typ == eventlimit.Namespace
	} else {
		// Senders that differ in what the log does show are unlikely to have shared a bucket.
		limit.Keys = &limiter.Keys{Of: make([]int32, all.Count), Names: make([]string, all.Count)}
		for sender := range limit.Keys.Of {
			limit.Keys.Of[sender] = int32(sender)
		}
	}
	buckets := limit.Buckets()
	entry := limitJSON{Type: typ, Rejected: limit.Rejected(buckets)}
	found := incident.InForce{Name: string(typ), Rejected: entry.Rejected}
	if hasKeys {
		r.fitType(limit, buckets, &entry, &found)
	} else {
		found.Sentence = "unknown: the log does not show its keys"
		r.Warn("keys-missing", "The numbers of the %s limit cannot be found, because the log does not show "+
			"what it keys on. %s", typ, log.Traffic.HowToRecord)
	}
	if !entry.Fits && len(r.configured(typ)) == 0 {
		r.unknown = append(r.unknown, string(typ))
	}
	found.JSON = limiter.MustJSON(entry)
	r.Limits = append(r.Limits, found)
	r.Incidents = append(r.Incidents, limit.Incidents(buckets, senders)...)
}

func (r *Result) fitType(limit *incident.Limit, buckets []incident.Bucket, entry *limitJSON, found *incident.InForce) {
	typ := entry.Type
	f := newFitter(limit, buckets, typ != eventlimit.Server)
	n, fits := f.find()
	if !fits {
		r.guessType(f, entry, found)
		return
	}
	inForce, asConfigured := r.reconcile(f, &n, typ)
	if !asConfigured && (n.qps.Open() || n.burst.Open() && n.burstIfFull == nil) {
		r.unsettled = append(r.unsettled, string(typ))
	}
	limit.Rate, limit.Capacity = n.qps.Best, n.burst.Best
	entry.Fits, entry.QPS, entry.Burst = true, n.qps.Best, n.burst.Best
	entry.QPSRange, entry.BurstRange = &n.qps, &n.burst
	settings := "qps " + incident.Bounds(n.qps) + ", burst " + incident.Bounds(n.burst)
	found.Numbers = []incident.Number{{Name: "qps", Range: n.qps}, {Name: "burst", Range: n.burst}}
	if typ != eventlimit.Server {
		n.cacheSize.Best = float64(inForce.Buckets())
		entry.CacheSize, entry.CacheSizeRange = float64(inForce.CacheSize), &n.cacheSize
		found.Numbers = append(found.Numbers, incident.Number{Name: "cacheSize", Range: n.cacheSize})
	}
	if typ != eventlimit.Server && !n.cacheSize.Open() {
		settings += ", cacheSize " + incident.Bounds(n.cacheSize)
		r.Say("evictions", "The %s limit's cache is too small for this traffic: it evicted buckets that were in use, "+
			"and each such key got a full burst again.", typ)
	}
	found.Sentence = fmt.Sprintf("The %s limit has %s.", typ, settings)
	if n.burst.Open() {
		ifFull := "It was already draining when the log began, so a log that starts earlier would settle it."
		if n.burstIfFull != nil {
			ifFull = fmt.Sprintf("If it was full when the log began, the burst is %s.", incident.Bounds(*n.burstIfFull))
		}
		r.Say("never-seen-full", "The %s burst is at least %s, as no bucket was seen full before it rejected. %s",
			typ, incident.Figure(n.burst.Min), ifFull)
	}
	if !n.qps.Within(0.1) {
		r.Warn("unsettled", "The log does not settle the numbers of the %s limit, so qps %s and burst %s "+
			"are a guess within the ranges.", typ, incident.Figure(n.qps.Best), incident.Figure(n.burst.Best))
	}
	for _, finding := range n.timing.Findings() {
		if !slices.Contains(r.Findings, finding) {
			r.Findings = append(r.Findings, finding)
		}
	}
}

func (r *Result) guessType(f *fitter, entry *limitJSON, found *incident.InForce) {
	limit, guess := f.limit, ""
	found.Sentence = "no single bucket fits"
	if qps, burst, ok := limit.Evidence(f.buckets, incident.Timing{}).GuessBucket(); ok {
		limit.Rate, limit.Capacity = max(1, math.Round(qps)), burst
		entry.Guess = &guessJSON{limit.Rate, burst}
		guess = fmt.Sprintf(" As a guess, it acted like qps %s and burst %s.",
			incident.Figure(limit.Rate), incident.Figure(burst))
	}
	patches := ""
	if entry.Type == eventlimit.SourceAndObject {
		patches = " A log that starts late also hides the keys of the events that it sees only patched."
	}
	r.Warn("no-fit", "For the %s limit, no single bucket fits the verdicts.%s The log may merge several API servers "+
		"(pass each one's log, with --per-server) or have lost lines, or the server may have restarted, "+
		"or list this type twice.%s", entry.Type, guess, patches)
}

// configured returns the positions of a type's limits in the policy.
func (r *Result) configured(typ eventlimit.Type) (positions []int) {
	for i, l := range r.Policy {
		if l.Type == typ {
			positions = append(positions, i)
		}
	}
	return positions
}

// reconcile puts what the log shows into the policy, and returns that limit.
// It keeps each configured number that the log allows, and reports whether the qps and the burst were.
func (r *Result) reconcile(f *fitter, n *numbers, typ eventlimit.Type) (eventlimit.Limit, bool) {
	found := eventlimit.Limit{Type: typ, QPS: int32(n.qps.Best), Burst: int32(n.burst.Best)}
	if typ != eventlimit.Server && !n.cacheSize.Holds(eventlimit.DefaultCacheSize) {
		found.CacheSize = int32(n.cacheSize.Best)
	}
	positions := r.configured(typ)
	if len(positions) == 0 {
		r.Policy = append(r.Policy, found)
		return found, false
	}
	// Of several limits of one type, the one that rejected is the one that fits, or else the slowest.
	slices.SortStableFunc(positions, func(a, b int) int { return cmp.Compare(r.Policy[a].QPS, r.Policy[b].QPS) })
	match := slices.IndexFunc(positions, func(i int) bool {
		return f.allows(n, float64(r.Policy[i].QPS), float64(r.Policy[i].Burst))
	})
	given := &r.Policy[positions[max(0, match)]]
	if match >= 0 {
		found.QPS, found.Burst = given.QPS, given.Burst
		n.qps.Best, n.burst.Best = float64(given.QPS), float64(given.Burst)
	}
	if typ == eventlimit.Server || n.cacheSize.Holds(float64(given.Buckets())) {
		found.CacheSize = given.CacheSize
	}
	if found != *given {
		r.Warn("config-differs", "The config gives %s %s, which the log rules out. "+
			"The server was not running with this config.", typ, terms(*given))
	}
	*given = found
	return found, match >= 0
}

func terms(l eventlimit.Limit) string { return eventlimit.Policy{l}.Settings()[0].Terms }

// title names a sender's bucket of one type.
func title(typ eventlimit.Type, all *limiter.Senders, sender int32) string {
	value := func(attribute string) string {
		text, _ := all.Columns[attribute].Value(sender)
		return text
	}
	var key string
	switch typ {
	case eventlimit.Server:
		return "the shared Server limit"
	case eventlimit.SourceAndObject:
		key = strings.TrimSpace(value("object.kind") + " " + value("object.name"))
	default:
		key = value(typ.Attributes()[0])
	}
	if key == "" {
		return fmt.Sprintf("the %s limit", typ)
	}
	return fmt.Sprintf("the %s limit of %s", typ, key)
}
