package quotas

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/internal/rows"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

const (
	requestPolicy = "{apiVersion: kuadrant.io/v1, kind: RateLimitPolicy"
	tokenPolicy   = "{apiVersion: kuadrant.io/v1alpha1, kind: TokenRateLimitPolicy"
	perUser       = "counters: [{expression: auth.identity.userid}]"
)

func policyOf(t *testing.T, kind, limits string) *kuadrant.Policies {
	t.Helper()
	text := "# test\n" + kind + ", metadata: {name: p}, spec: {targetRef: {group: gateway.networking.k8s.io, kind: " +
		"Gateway, name: g}, limits: {" + limits + "}}}"
	c, err := config.Load(config.Stdin, "", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return c.Policy.(*kuadrant.Policies)
}

// requestsOf gives the events' users an identity, and their responses usage that is sometimes 0 or missing.
func requestsOf(parts ...[]rows.Row) *sim.Traffic {
	t := rows.Traffic(parts...)
	t.Senders.Columns, t.HasTokens = map[string]limiter.Column{"auth.identity.userid": t.Senders.Columns["user"]}, true
	return sizing.OnOneReplica(t).Edited(func() func([]limiter.Event) {
		r := rand.New(rand.NewPCG(1, 1))
		return func(events []limiter.Event) {
			for i := range events {
				events[i].Tokens, events[i].Latency = r.Int32N(30)-1, time.Duration(r.IntN(4))*400*ms
			}
		}
	})
}

func mustPlanQuotas(t *testing.T, traffic *sim.Traffic, policy *kuadrant.Policies) *Plan {
	t.Helper()
	p, err := Make(t.Context(), traffic, policy, sizing.Options{Headroom: 1, Curves: true})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestQuotasAgreeWithReplays(t *testing.T) {
	for seed := range uint64(40) {
		kind := []string{requestPolicy, tokenPolicy}[seed%2]
		traffic := requestsOf(rows.Random(rand.New(rand.NewPCG(seed, 8))),
			rows.Every(time.Second, 5, rows.Row{User: "u0"}))
		p := mustPlanQuotas(t, traffic, policyOf(t, kind, "each: {rates: [{limit: 7, window: 2s}], "+perUser+"}"))
		q := p.Quotas[0]
		if spent := p.Proof.Limits[0].Worst.Spent; p.Proof.Rejected > 0 || q.Limit < spent || q.Limit > spent+1 ||
			kind == requestPolicy && q.Limit != spent {
			t.Fatalf("seed %d: a limit of %d, with a worst spend of %d, rejects %d",
				seed, q.Limit, spent, p.Proof.Rejected)
		}
		for _, c := range append(q.Candidates, q.Curve...) {
			policy, _ := p.Policy.With("each.limit", c.Limit)
			r, err := (&sizing.Plan{Policy: policy}).Replay(t.Context(), traffic)
			if err != nil {
				t.Fatal(err)
			}
			rejected := 0
			for _, key := range r.Limits[0].Top {
				rejected += int(min(1, key.Rejected))
			}
			if rejected != c.Rejected {
				t.Fatalf("seed %d: a limit of %d rejects %d users, not %d", seed, c.Limit, rejected, c.Rejected)
			}
		}
	}
}

func TestQuotasLoseNoQuietRequestToAFlood(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 9))
		flood := rows.Flooding(rows.Random(r))
		for i := range flood {
			flood[i].User = "flooder-" + flood[i].User
		}
		kind := []string{requestPolicy, tokenPolicy}[seed%2]
		policy := policyOf(t, kind, "each: {rates: [{limit: 7, window: 1s}, {limit: 9, window: 5s}], "+perUser+
			"}, all: {rates: [{limit: 7, window: 2s}]}")
		if p := mustPlanQuotas(t, requestsOf(rows.Random(r), rows.Every(2*time.Second, 5, rows.Row{User: "u0"}), flood),
			policy); p.Proof.Collateral > 0 {
			t.Fatalf("seed %d: %v loses %d quiet requests", seed, p.Policy.Settings(), p.Proof.Collateral)
		}
	}
}

func TestWhatAQuotaLeavesRoomFor(t *testing.T) {
	policy := policyOf(t, requestPolicy, "each: {rates: [{limit: 1, window: 1m}], "+perUser+
		"}, all: {rates: [{limit: 1, window: 1m}]}, "+
		`banned: {rates: [{limit: 0, window: 1m}], when: [{predicate: "auth.identity.userid == 'eve'"}]}, `+
		`unused: {rates: [{limit: 33, window: 2m}], when: [{predicate: "auth.identity.userid == 'nobody'"}]}`)
	p := mustPlanQuotas(t, requestsOf(rows.Tenant("", "ann", ""), rows.Tenant("", "eve", ""),
		rows.Storm(time.Minute, "", "bot", "")), policy)
	var got []string
	for _, q := range p.Quotas {
		got = append(got, fmt.Sprint(q.Name, " ", q.Limit, " ", q.QuietOnly))
	}
	// The shared counter takes the 120 requests of the flood that pass, and not its 2,000.
	if want := "[each 120 0 all 240 120 banned 0 0 unused 33 0]"; fmt.Sprint(got) != want || p.Failure() != nil {
		t.Errorf("got %v, want %s; holds %v", got, want, (p.Failure() == nil))
	}
	if found(p, "deny-kept") == "" || !strings.Contains(found(p, "not-sized"), "unused (2m)") {
		t.Errorf("found %v", p.Findings)
	}
}

func TestNothingToSizeNamesTheCause(t *testing.T) {
	for want, limit := range map[string]string{
		"under a second":     "rates: [{limit: 5, window: 500ms}]",
		"denies on purpose":  "rates: [{limit: 0, window: 1m}]",
		"auth.identity.tier": "rates: [{limit: 5, window: 1m}], counters: [{expression: auth.identity.tier}]",
		"predicates": `rates: [{limit: 5, window: 1m}], ` +
			`when: [{predicate: "auth.identity.userid == 'nobody'"}]`,
	} {
		_, err := Make(t.Context(), requestsOf(rows.Tenant("", "ann", "")),
			policyOf(t, requestPolicy, "a: {"+limit+"}"), sizing.Options{Headroom: 1})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARateThatOutlastsTheTrafficStays(t *testing.T) {
	policy := policyOf(t, requestPolicy, "all: {rates: [{limit: 9, window: 1m}, {limit: 3000, window: 24h}]}")
	p := mustPlanQuotas(t, requestsOf(rows.Tenant("", "ann", "")), policy)
	if minute, day := p.Quotas[0].Limit, p.Quotas[1].Limit; minute != 120 || day != 3000 {
		t.Errorf("got %d a minute and %d a day, want 120 and 3,000", minute, day)
	}
	if said := found(p, "short-traffic"); !strings.Contains(said, "all (24h)") {
		t.Errorf("said %q", said)
	}
}

const ms = time.Millisecond

func found(p *Plan, rule string) string {
	for _, f := range p.Findings {
		if f.Rule == rule {
			return f.Message
		}
	}
	return ""
}

func TestServeRejectsNoMoreThanTheRestOfTheUsers(t *testing.T) {
	// Users 0 to 9 send short bursts, and users 10 to 19 send for longer, so the two rates reject different users.
	var parts [][]rows.Row
	for user := range 20 {
		var own []rows.Row
		for i := range 2 + user {
			gap := ms
			if user >= 10 {
				gap = 1100 * ms
			}
			own = append(own, rows.Row{At: time.Duration(i) * gap, User: fmt.Sprint("u", user)})
		}
		parts = append(parts, own)
	}
	parts = append(parts, []rows.Row{{At: time.Minute, User: "u0"}})
	for _, c := range []struct {
		rates, want string
		serve       float64
		served      int64
	}{
		{"{limit: 1, window: 30s}", "19 requests/30s", 0.9, 18},
		{"{limit: 1, window: 30s}", "21 requests/30s", 1, 20},
		{"{limit: 1, window: 30s}, {limit: 1, window: 1s}", "20 requests/30s, 10/1s", 0.9, 18},
	} {
		policies := policyOf(t, requestPolicy, "a: {rates: ["+c.rates+"], "+perUser+"}")
		p, err := Make(t.Context(), requestsOf(parts...), policies, sizing.Options{Headroom: 1, Serve: c.serve})
		if err != nil {
			t.Fatal(err)
		}
		got := p.Policy.Settings()[0].Terms
		if got != c.want || p.Served[0] != (Served{"a", 20, c.served}) || p.Failure() != nil {
			t.Errorf("%+v: got %s, which serves %v and fails with %v", c, got, p.Served, p.Failure())
		}
	}
}
