package tally

import (
	"context"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/client"
)

// A ClientResult follows a stream from what its program emitted to what the server stored or served.
// Emitted is the sum of Overflowed, Filtered, Failed and Delivered.
type ClientResult struct {
	Emitted    int64 `json:"emitted"`
	Overflowed int64 `json:"overflowed"` // dropped by a recorder's full queue
	Filtered   int64 `json:"filtered"`   // dropped by a recorder's spam filter
	Failed     int64 `json:"failed"`     // the server rejected their last attempt
	Delivered  int64 `json:"delivered"`  // stored or served
	Lost       int64 `json:"lost"`       // all that were not delivered

	Attempts     int64 `json:"attempts"`
	MostAttempts int   `json:"maxAttempts"` // for any one request
	Wait         Waits `json:"wait"`        // from emission until the last verdict, for those that were sent

	Settings *sim.Client  `json:"-"` // nil for workers with no client
	Workers  int          `json:"-"`
	Flow     *client.Flow `json:"-"`
}

// Waits sums up how long events waited.
type Waits struct {
	P50 sim.Seconds `json:"p50"`
	P99 sim.Seconds `json:"p99"`
	Max sim.Seconds `json:"max"`
}

// replayClients follows the traffic's clients under each candidate, and then replays what they sent.
func replayClients(
	ctx context.Context, t *sim.Traffic, faults limiter.Faults, candidates []Candidate, steady []*Result,
	sinks []sim.Sink,
) ([]*Result, error) {
	outcomes := make([]client.Outcome, len(candidates))
	var end time.Duration // the same for all, so that their timelines can be compared
	for i, c := range candidates {
		outcome, err := client.Follow(ctx, t, faults, c.Binding)
		if err != nil {
			return nil, err
		}
		outcomes[i], end = outcome, max(end, outcome.Attempts.End)
	}
	for _, outcome := range outcomes {
		outcome.Attempts.End = end
	}
	together := len(candidates)
	if t.Clients.React() {
		together = 1
	}
	var results []*Result
	for i := 0; i < len(candidates); i += together {
		some, err := replay(ctx, outcomes[i].Attempts, faults, candidates[i:i+together], steady[i:], sinks)
		if err != nil {
			return nil, err
		}
		results = append(results, some...)
	}
	for i, r := range results {
		r.attempts = outcomes[i].Attempts
		r.Findings = slices.Insert(r.Findings, 0, client.Findings(t, candidates[i].Binding, outcomes[i].Flows)...)
		r.addClients(t.Clients, outcomes[i].Flows)
	}
	return results, nil
}

func (r *Result) addClients(clients *sim.Clients, flows []*client.Flow) {
	for stream, f := range flows {
		if f == nil {
			continue
		}
		c := &ClientResult{
			Emitted: f.Emitted(), Overflowed: f.Fates[client.Overflowed], Filtered: f.Fates[client.Filtered],
			Failed: f.Fates[client.Rejected], Delivered: f.Fates[client.Delivered], Lost: f.Lost(),
			Attempts: f.Attempts, MostAttempts: f.MostAttempts, Settings: clients.Of(stream), Flow: f,
			Wait: Waits{
				P50: sim.Seconds(f.Waits.Percentile(50)), P99: sim.Seconds(f.Waits.Percentile(99)), Max: sim.Seconds(f.Waits.Max),
			},
		}
		if workers := clients.Streams[stream].Workers; workers != nil {
			c.Workers = workers.Count
		}
		r.Streams[stream].Client = c
	}
}

// Lost returns how many events a stream emitted, or all streams for "", and how many were never stored or served.
func (r *Result) Lost(stream string) (emitted, lost int64) {
	for _, s := range r.Streams {
		switch {
		case stream != "" && s.Name != stream:
		case s.Client == nil:
			emitted, lost = emitted+s.Events, lost+s.Rejected
		default:
			emitted, lost = emitted+s.Client.Emitted, lost+s.Client.Lost
		}
	}
	return emitted, lost
}

// HasClients reports whether any stream has a client or workers.
func (r *Result) HasClients() bool { return r.attempts != nil }
