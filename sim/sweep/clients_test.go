package sweep

import (
	"fmt"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim/client/clienttest"
	"github.com/ratelab/ratelab/sim/tally"
	"github.com/ratelab/ratelab/sim/traffic"
)

// Neither a run nor a sweep knows the toy limiter, which decides late.
func TestASweepOfALateLimiterAgreesWithRuns(t *testing.T) {
	for _, stream := range []string{
		"rate: 20/s",
		"rate: 20/s, client: openai",
		"workers: 9, client: client-go",
		`rate: 90/s, senders: 12, attributes: {source.host: "n{i%4}", object.name: "o{i}"}, client: kubelet`,
	} {
		source, err := scenarios.Parse("s.yaml", []byte("apiVersion: ratelab/v1\nkind: Scenario\nduration: 20s\n"+
			"streams: [{name: a, latency: 80ms, "+stream+"}, {name: b, rate: 1/s}]"))
		if err != nil {
			t.Fatal(err)
		}
		scenario, err := source.Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		policy := clienttest.Queue{RetryAfter: time.Second}
		made, err := traffic.New(scenario, traffic.Options{Reads: policy.Reads})
		if err != nil {
			t.Fatal(err)
		}
		var checked []string
		check := Check{Stream: "a", Lost: true, Met: func(emitted, lost int64) bool {
			checked = append(checked, fmt.Sprint(emitted, lost))
			return true
		}}
		rooms := []float64{0, 2, 5}
		s, err := Vary(t.Context(), []Axis{{Name: "queue.room", Values: rooms, Limit: true}},
			func(map[string]float64) (Setup, error) {
				return Setup{Traffic: made, Config: "toy", Policy: policy, Checks: []Check{check}}, nil
			})
		if err != nil {
			t.Fatal(err)
		}
		var candidates []tally.Candidate
		for _, room := range rooms {
			policy.Room = int64(room)
			c, _ := tally.Bind(made, "toy", policy)
			candidates = append(candidates, c)
		}
		results, err := tally.Run(t.Context(), made, limiter.Faults{}, candidates)
		if err != nil {
			t.Fatal(err)
		}
		for i, r := range results {
			p := s.Points[i]
			got, want := fmt.Sprint(p.Events, p.Rejected, checked[i]),
				fmt.Sprint(r.Events, r.Rejected, fmt.Sprint(r.Lost("a")))
			if got != want || r.Rejected == 0 || i > 0 && r.Rejected == results[i-1].Rejected {
				t.Errorf("%s, with room for %v: the sweep has %s, and the run %s", stream, rooms[i], got, want)
			}
		}
	}
}
