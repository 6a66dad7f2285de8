package recorder

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/client"
	"github.com/ratelab/ratelab/sim/traffic"
)

// An identity tells one client from another.
type identity struct{ user, component, host string }

type sender struct {
	identity
	namespace, name, uid, eventType string
	qps                             float32
	burst                           int
}

type emission struct {
	*sender
	at, latency time.Duration
}

// In forgetfulStreams, new objects push the repeated ones out of the spam filter some of the time.
const forgetfulStreams = `
- {name: new, rate: 400/s, count: %d, senders: 30000, client: controller-runtime,
   attributes: {object.name: "a{i}", type: Normal}}
- {name: repeated, rate: 40/s, count: %d, batch: 250, senders: 10, client: controller-runtime,
   attributes: {object.name: "b{i}", type: Normal}}
`

// randomScenario writes streams that share clients and objects, at rates from a trickle to a flood.
// It returns the clients' throttle too.
func randomScenario(seed uint64, events int) (text string, qps float32, burst int) {
	random := rand.New(rand.NewPCG(seed, 0))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	qps, burst = []float32{-1, 0.3, 5, 20, 50, 333.3}[random.IntN(6)], 1+random.IntN(100)
	rate := oneOf("1/100s", "1/s", "7/s", "40/s", "300/s", "5000/s")
	objects := oneOf("3", "40", "300", "2000")
	clients, streams := oneOf("1", "1", "2", "7"), 1+random.IntN(3)
	pick, batch := oneOf("uniform", "round-robin", "zipf"), oneOf("1", "1", "30", "1500")
	var out strings.Builder
	fmt.Fprintf(&out, "apiVersion: ratelab/v1\nkind: Scenario\nseed: %d\nstreams:\n", seed)
	if seed%8 == 0 {
		fmt.Fprintf(&out, forgetfulStreams, events*9/10, events/10+1)
		return out.String(), -1, 0
	}
	for stream := range streams {
		fmt.Fprintf(&out, "- {name: s%d, rate: %s, count: %d, arrival: %s, batch: %s, senders: %s, pick: %s,\n",
			stream, rate, events/streams+1, oneOf("poisson", "even"), batch, objects, pick)
		fmt.Fprintf(&out, "   latency: %s, client: {recorder: core, qps: %g, burst: %d},\n",
			oneOf("2ms", "1ms", "{median: 2ms, p99: 15ms}"), qps, burst)
		fmt.Fprintf(&out, `   attributes: {user: %s, source.component: c, source.host: "h{i%%%s}", type: %s,`,
			oneOf("u", "u", "v"), clients, oneOf("Normal", "Warning"))
		fmt.Fprintf(&out, ` namespace: "n{i%%3}", object.name: "o{i/3}", object.uid: "%s"}}`+"\n", oneOf("", "1"))
	}
	return out.String(), qps, burst
}

// A trial is a random scenario's traffic, and the same events spelled out for client-go.
type trial struct {
	text    string
	traffic *sim.Traffic
	emitted []emission
}

func newTrial(t testing.TB, seed uint64, events int) *trial {
	text, qps, burst := randomScenario(seed, events)
	return trialOf(t, text, qps, burst)
}

// trialOf takes a scenario whose clients all have the given throttle.
func trialOf(t testing.TB, text string, qps float32, burst int) *trial {
	source, err := scenarios.Parse("trial.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	scenario, err := source.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	made, err := traffic.New(scenario, traffic.Options{Reads: func(string) bool { return true }})
	if err != nil {
		t.Fatal(err)
	}
	senders := make([]sender, made.Senders.Count)
	for i := range senders {
		get := func(attribute string) string {
			value, _ := made.Senders.Columns[attribute].Value(int32(i))
			return value
		}
		senders[i] = sender{
			identity:  identity{get("user"), get("source.component"), get("source.host")},
			namespace: get("namespace"), name: get("object.name"), uid: get("object.uid"), eventType: get("type"),
			qps: qps, burst: burst,
		}
	}
	trial := &trial{text: text, traffic: made}
	for event := range (&sim.Traffic{Open: made.Clients.Emitted}).Events {
		trial.emitted = append(trial.emitted, emission{&senders[event.Sender], event.At, event.Latency})
	}
	return trial
}

// throughRatelab returns the fates that ratelab gives the events.
func (trial *trial) throughRatelab() []fate {
	// Each event carries its index through the recorders, in place of its tokens.
	numbered := (&sim.Traffic{Open: trial.traffic.Clients.Emitted}).Edited(func() func([]limiter.Event) {
		var next int32
		return func(events []limiter.Event) {
			for i := range events {
				events[i].Tokens = next
				next++
			}
		}
	})
	fates := make([]fate, len(trial.emitted))
	clients := *trial.traffic.Clients
	clients.Emitted = numbered.Open
	for event, end := range client.Recorded(&clients) {
		switch end {
		case client.Filtered:
			fates[event.Tokens].kind = filtered
		case client.Delivered:
			fates[event.Tokens] = fate{sent, event.At}
		}
	}
	return fates
}
