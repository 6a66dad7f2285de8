package tally

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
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
		if err := r.addClients(ctx, t, candidates[i].Binding, outcomes[i].Flows); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (r *Result) addClients(ctx context.Context, t *sim.Traffic, binding *limiter.Binding, flows []*client.Flow) error {
	findings, err := client.Findings(ctx, t, r.Faults, binding, flows)
	if err != nil {
		return err
	}
	r.Findings = slices.DeleteFunc(r.Findings, func(f limiter.Finding) bool { return f.Rule == droppedRowsRule })
	r.Findings = slices.Insert(r.Findings, 0, findings...)
	for stream, f := range flows {
		if f == nil {
			continue
		}
		c := &ClientResult{
			Emitted: f.Emitted(), Overflowed: f.Fates[client.Overflowed], Filtered: f.Fates[client.Filtered],
			Failed: f.Fates[client.Rejected], Delivered: f.Fates[client.Delivered], Lost: f.Lost(),
			Attempts: f.Attempts, MostAttempts: f.MostAttempts, Settings: t.Clients.Of(stream), Flow: f,
			Wait: Waits{
				P50: sim.Seconds(f.Waits.Percentile(50)), P99: sim.Seconds(f.Waits.Percentile(99)),
				Max: sim.Seconds(f.Waits.Max),
			},
		}
		if workers := t.Clients.Streams[stream].Workers; workers != nil {
			c.Workers = workers.Count
		}
		r.Streams[stream].Client = c
	}
	return nil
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

// ClientStreams returns the streams that have a client or workers, with those that lost the most first.
func (r *Result) ClientStreams() (streams []int) {
	for i, s := range r.Streams {
		if s.Client != nil {
			streams = append(streams, i)
		}
	}
	slices.SortStableFunc(streams, func(a, b int) int {
		return cmp.Compare(r.Streams[b].Client.Lost, r.Streams[a].Client.Lost)
	})
	return streams
}

// ClientTotal adds up the counts of all the streams that have a client or workers.
func (r *Result) ClientTotal() *ClientResult {
	total := &ClientResult{}
	for _, stream := range r.ClientStreams() {
		c := r.Streams[stream].Client
		total.Emitted += c.Emitted
		total.Overflowed += c.Overflowed
		total.Filtered += c.Filtered
		total.Failed += c.Failed
		total.Lost += c.Lost
		total.Attempts += c.Attempts
		if c.IsRecorder() {
			total.Settings = c.Settings // so that the total speaks of events
		}
	}
	return total
}

// Dropped returns how many events never left the client.
func (c *ClientResult) Dropped() int64 { return c.Overflowed + c.Filtered }

// Retried reports whether any request was sent more than once.
func (c *ClientResult) Retried() bool { return c.Attempts > c.Emitted-c.Dropped() }

// IsRecorder reports whether the client is an event recorder.
func (c *ClientResult) IsRecorder() bool { return c.Settings != nil && c.Settings.Recorder }

// Noun is what the client sends.
func (c *ClientResult) Noun() string {
	if c.IsRecorder() {
		return "event"
	}
	return "request"
}

// DeliveredWord says what the server did with those that it admitted.
func (c *ClientResult) DeliveredWord() string {
	if c.IsRecorder() {
		return "stored"
	}
	return "served"
}

// AddClientsOfLoad follows the clients of some traffic in the results of a load that sent it. They must not react
// to verdicts. Whatever they let out and a result does not count as admitted is lost at the server.
func AddClientsOfLoad(ctx context.Context, sent *sim.Traffic, observed *Result, runs []*Result) error {
	if sent.Clients == nil {
		return nil
	}
	unlimited := &limiter.Binding{Kind: observed.Kind}
	outcome, err := client.Follow(ctx, sent, limiter.Faults{}, unlimited)
	if err != nil {
		return err
	}
	for _, r := range slices.Compact(append([]*Result{observed}, runs...)) {
		flows := slices.Clone(outcome.Flows)
		for stream, f := range flows {
			if s := r.Streams[stream]; f != nil {
				flows[stream] = f.WithDelivered(s.Events + s.Exempt - s.Rejected)
			}
		}
		if err := r.addClients(ctx, sent, unlimited, flows); err != nil {
			return err
		}
	}
	return nil
}

const droppedRowsRule = "dropped-by-clients"

// findDroppedRows accounts for the rows of a decisions file that no other count includes.
func (y *tally) findDroppedRows() {
	if y.dropped > 0 {
		y.say(droppedRowsRule, "Clients dropped %s before they could reach the server, "+
			"so no other count includes them.",
			words.Count(y.dropped, "more event"))
	}
}
