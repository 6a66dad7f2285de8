package cluster

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/probe"
)

// A Result is what a probe found on a kube-apiserver.
type Result struct {
	server, configName string
	requests           int
	elapsed            time.Duration

	limits        []measured
	noFit         []eventlimit.Type // reached, but no single bucket explains the verdicts
	notReached    []eventlimit.Type
	checks        []check // empty without a config
	findings      []limiter.Finding
	serverIsRough bool  // Server's numbers would not be within the tolerance even on an idle server, or it is not idle
	cutShort      bool  // by an interrupt or a failed request
	failure       error // of a request
}

// A measured limit has the ranges of its qps, as Rate, and of its burst, as Capacity.
type measured struct {
	Type eventlimit.Type
	fit.Bucket
}

// isPrecise reports whether both numbers are known to within the tolerance. Server's never are, since
// nothing shows how much of that bucket others took.
func (m measured) isPrecise() bool {
	return m.Rate.Within(probe.Tolerance) && m.Capacity.Within(probe.Tolerance)
}

// A check compares one type of limit on the server with the config.
type check struct {
	Type   eventlimit.Type `json:"type"`
	Result checkResult     `json:"result"`
	Reason string          `json:"reason"`
}

type checkResult string

const (
	confirmed    checkResult = "confirmed"
	differs      checkResult = "differs"
	notConfirmed checkResult = "not confirmed"
)

func (p *Probe) conclude(s *search) *Result {
	r := &Result{
		server: p.server.Address, configName: p.configName, requests: s.Sent, elapsed: s.Elapsed(), failure: s.Err(),
		cutShort: s.Stop == probe.Interrupted || s.Stop == probe.RequestFailed,
	}
	for _, t := range eventlimit.Types {
		switch {
		case !s.reached[t]:
			r.notReached = append(r.notReached, t)
		case t != eventlimit.Server:
			r.addKeyed(s, t)
		case p.config == nil: // with a config, the probe stops at Server's first rejection
			r.addServer(s)
		}
	}
	if s.Stop == probe.Cancelled && p.config == nil {
		r.note("server-in-use", "The probe stopped early, because the Server bucket ran empty below the rate that it "+
			"had measured. Other tenants were writing events.")
	}
	r.findings = append(r.findings, s.WhyStopped()...)
	if p.config != nil {
		r.checks = p.checkAll(s)
	}
	return r
}

func (r *Result) note(rule, format string, args ...any) {
	r.findings = append(r.findings, limiter.Findingf(rule, format, args...))
}

func (r *Result) addKeyed(s *search, t eventlimit.Type) {
	b, fits := s.bucket(t)
	if fits {
		r.limits = append(r.limits, measured{t, b})
		return
	}
	r.noFit = append(r.noFit, t)
	r.note("no-single-bucket", "A %s limit rejected events, but no single bucket fits its verdicts. The type may be "+
		"listed twice, its cacheSize may be too small, or requests may have gone to several servers.", t)
}

// addServer gives lower bounds, since other traffic may have taken any part of the bucket.
func (r *Result) addServer(s *search) {
	b := s.serverBucket()
	qps := s.provenServerRate()
	// Others may have sent far less during the first drain than later, so allow for a much faster refill then.
	burst := s.limit(eventlimit.Server).LeastCapacity(3*b.Rate.Best + 50)
	r.limits = append(r.limits, measured{eventlimit.Server, fit.Bucket{
		Rate:     fit.Range{Min: qps, Max: math.Inf(1), Best: max(qps, b.Rate.Best)},
		Capacity: fit.Range{Min: burst, Max: math.Inf(1), Best: max(burst, b.Capacity.Best)},
	}})
	r.serverIsRough = !measured{Bucket: b}.isPrecise()
	accuracy := "They are within 5% of the limit if nothing else was writing events, and too low otherwise."
	if !s.serverLooksIdle() {
		accuracy = "Others were using that bucket during the probe, so the limit is higher than shown."
	} else if r.serverIsRough {
		accuracy = "Even on an idle server they are rough: qps would be " + probe.Describe(b.Rate) +
			", and burst " + probe.Describe(b.Capacity) + "."
	}
	r.note("server-lower-bound", "Server's numbers are lower bounds: all tenants share that bucket, and a probe "+
		"measures what they leave over. %s The probe left it empty for about %s in all.",
		accuracy, words.Clock(s.serverEmptyFor(qps).Round(10*time.Millisecond)))
}

// checkAll has a check for each type that the config has, or that the server turned out to have.
func (p *Probe) checkAll(s *search) (checks []check) {
	for _, t := range eventlimit.Types {
		entries := slices.DeleteFunc(slices.Clone(p.config), func(l eventlimit.Limit) bool { return l.Type != t })
		if len(entries) > 0 || s.limit(t).Reached() {
			result, reason := p.check(s, t, entries)
			checks = append(checks, check{t, result, reason})
		}
	}
	return checks
}

func (p *Probe) check(s *search, t eventlimit.Type, entries []eventlimit.Limit) (checkResult, string) {
	limit := s.limit(t)
	switch {
	case len(entries) == 0:
		return differs, "The server has this limit, and the config does not."
	case t == eventlimit.Server && limit.Reached():
		return differs, "It rejected an event although the probe stayed below the config's limit. " +
			"Either the server's limit is lower, or other tenants are using much of it."
	case t == eventlimit.Server:
		return notConfirmed, "The probe stays below this limit, since all tenants share it."
	}
	for _, l := range entries {
		if !limit.Reached() && limit.LeastCapacity(l.Rate()) > float64(l.Burst) {
			return differs, fmt.Sprintf("The server admitted more than the config's %s allow.", terms(l))
		}
	}
	switch {
	case limit.Reached() && len(entries) > 1:
		return notConfirmed, "The config lists this type more than once, and a 429 does not say which entry it is from."
	case limit.Reached():
		return compare(s, entries[0])
	case slices.Contains(p.wanted, t):
		return notConfirmed, "It was not reached: the probe could not send enough events, or not fast enough."
	case math.IsInf(requestsToReach(entries[0], p.config), 1):
		return notConfirmed, "It cannot be reached while staying below the Server limit."
	}
	return notConfirmed, fmt.Sprintf("Reaching it may take %.0f requests; --max-requests can allow them.",
		math.Ceil(requestsToReach(entries[0], p.config)))
}

// compare checks a keyed limit that was reached against its entry in the config.
func compare(s *search, want eventlimit.Limit) (checkResult, string) {
	b, fits := s.bucket(want.Type)
	if !fits {
		return differs, fmt.Sprintf("The config has %s, but no single bucket fits the server's verdicts.", terms(want))
	}
	bursts, fits := s.burstsAt(want.Type, want.Rate())
	if !fits || !bursts.Holds(float64(want.Burst)) {
		return differs, fmt.Sprintf("The config has %s, but the server's qps is %s and its burst %s.",
			terms(want), probe.Describe(b.Rate), probe.Describe(b.Capacity))
	}
	b.Rate.Best, b.Capacity.Best = want.Rate(), float64(want.Burst)
	if !(measured{Bucket: b}).isPrecise() {
		return notConfirmed, fmt.Sprintf("The config's %s fit, but so do numbers that are over 5%% away.", terms(want))
	}
	return confirmed, fmt.Sprintf("The server has the config's %s, to within 5%%.", terms(want))
}

func terms(l eventlimit.Limit) string { return fmt.Sprintf("qps %d and burst %d", l.QPS, l.Burst) }

// typesWith lists the types whose check had a result.
func (r *Result) typesWith(result checkResult) (types []eventlimit.Type) {
	for _, c := range r.checks {
		if c.Result == result {
			types = append(types, c.Type)
		}
	}
	return types
}

// Failure implements probe.Result. With a config, a probe passes only if it confirmed a limit and none differs.
func (r *Result) Failure() error {
	if len(r.checks) == 0 || len(r.typesWith(differs)) == 0 && len(r.typesWith(confirmed)) > 0 {
		return r.failure
	}
	return errors.Join(r.failure, diag.Failure(words.Printable(r.conclusion())))
}
