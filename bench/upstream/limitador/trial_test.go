package limitador

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// A trial is some limits on a Gateway, and traffic through them.
type trial struct {
	limits  []limit
	senders []map[string]string
	events  []limiter.Event
}

type limit struct {
	name     string
	tokens   bool
	method   string // that it applies to, or empty for all
	counters []string
	rates    []counter.Rate
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newTrial(seed uint64, requests int) *trial {
	r := rand.New(rand.NewPCG(seed, 0))
	tr := &trial{}
	for i := range 1 + r.IntN(3) {
		tr.limits = append(tr.limits, newLimit(r, fmt.Sprint("limit", i)))
	}
	for range 1 + r.IntN(30) {
		tr.senders = append(tr.senders, map[string]string{
			"route": pick(r, "chat", "chat", "embed"), "request.method": pick(r, "GET", "POST"),
			"auth.identity.userid": fmt.Sprint("user", r.IntN(12)), "auth.identity.org": pick(r, "red", "blue"),
		})
	}
	// Times on a coarse grid fall on the very ends of windows, and the nudges fall just beside them.
	grid := pick(r, 10*time.Millisecond, 100*time.Millisecond, 250*time.Millisecond, 7654321)
	nudge := func() time.Duration { return pick[time.Duration](r, 0, 0, 0, 1, 999, 1000, grid-1000, grid-1) }
	var tick, at time.Duration
	for range requests {
		tick += grid * pick[time.Duration](r, 0, 0, 1, 1, 2, 4)
		if r.IntN(200) == 0 {
			tick += 5 * time.Second
		}
		at = max(at, tick+nudge())
		tr.events = append(tr.events, limiter.Event{
			At: at, Latency: pick(r, 0, grid, time.Second, grid*time.Duration(r.IntN(40))) + nudge(),
			Sender: r.Int32N(int32(len(tr.senders))),
			Tokens: pick(r, limiter.NoTokens, 0, 1, 10, 10, r.Int32N(50), r.Int32N(500)),
		})
	}
	return tr
}

func newLimit(r *rand.Rand, name string) limit {
	const user, org = "auth.identity.userid", "auth.identity.org"
	l := limit{name: name, tokens: r.IntN(2) == 0, method: pick(r, "", "", "POST")}
	l.counters = pick(r, nil, []string{user}, []string{user}, []string{org}, []string{org, user})
	for range pick(r, 1, 1, 2, 2, 3) {
		rate := counter.Rate{Limit: 1 + r.Int64N(12), Length: time.Second * pick[time.Duration](r, 1, 1, 2, 3, 10, 60)}
		if l.tokens {
			rate.Limit *= pick[int64](r, 1, 10, 100)
		}
		switch r.IntN(40) {
		case 0:
			rate.Limit = 0
		case 1, 2, 3:
			rate.Length -= time.Second / 2
		}
		l.rates = append(l.rates, rate)
	}
	return l
}

// policies returns the limits as an operator of a gateway would write them.
func (tr *trial) policies(t *testing.T) []kuadrant.Document {
	byKind := map[string]object{policy.RequestKind: {}, policy.TokenKind: {}}
	for _, l := range tr.limits {
		var rates, counters, when []object
		for _, rate := range l.rates {
			window := fmt.Sprint(rate.Length.Milliseconds(), "ms")
			rates = append(rates, object{"limit": rate.Limit, "window": window})
		}
		for _, counter := range l.counters {
			counters = append(counters, object{"expression": counter})
		}
		if l.method != "" {
			when = append(when, object{"predicate": "request.method == '" + l.method + "'"})
		}
		kind := policy.RequestKind
		if l.tokens {
			kind = policy.TokenKind
		}
		byKind[kind][l.name] = object{"rates": rates, "counters": counters, "when": when}
	}
	var documents []kuadrant.Document
	for _, kind := range []string{policy.RequestKind, policy.TokenKind} {
		if len(byKind[kind]) > 0 {
			documents = append(documents, gatewayPolicy(t, kind, byKind[kind]))
		}
	}
	return documents
}

// limitsFile returns what kuadrant-operator writes for Limitador: an entry for each route and rate.
func (tr *trial) limitsFile() []object {
	var entries []object
	for _, route := range []string{"chat", "embed"} {
		for _, l := range tr.limits {
			variables := []string{}
			for _, counter := range l.counters {
				variables = append(variables, fmt.Sprintf("descriptors[0][%q]", counter))
			}
			for _, rate := range l.rates {
				entries = append(entries, object{
					"namespace": route, "max_value": rate.Limit, "seconds": rate.Length / time.Second,
					"conditions": []string{fmt.Sprintf(`descriptors[0]["limit.%s"] == "1"`, l.name)},
					"variables":  variables, "name": l.name,
				})
			}
		}
	}
	return entries
}

// A call is what the gateway asks Limitador about a request.
type call struct {
	Tokens     bool              `json:"tokens"`
	Descriptor map[string]string `json:"descriptor"`
}

func (c call) covers(limit string) bool { return c.Descriptor["limit."+limit] != "" }

// calls returns one call for all the request limits that apply to a sender, and one for each token limit.
func (tr *trial) calls(sender map[string]string) []call {
	calls := []call{}
	for _, l := range tr.limits {
		if l.method != "" && l.method != sender["request.method"] {
			continue
		}
		i := slices.IndexFunc(calls, func(c call) bool { return !c.Tokens && !l.tokens })
		if i < 0 {
			i, calls = len(calls), append(calls, call{l.tokens, map[string]string{}})
		}
		calls[i].Descriptor["limit."+l.name] = "1"
		for _, counter := range l.counters {
			calls[i].Descriptor[counter] = sender[counter]
		}
	}
	return calls
}

// question returns the trial in the harness's terms.
func (tr *trial) question() object {
	var senders []object
	for _, sender := range tr.senders {
		senders = append(senders, object{"domain": sender["route"], "calls": tr.calls(sender)})
	}
	var requests [][4]int64
	for _, e := range tr.events {
		requests = append(requests, [4]int64{int64(e.At), int64(e.Latency), int64(e.Sender), int64(e.Tokens)})
	}
	return object{"limits": tr.limitsFile(), "senders": senders, "requests": requests}
}
