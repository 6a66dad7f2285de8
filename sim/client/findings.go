package client

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

const (
	maxFindings = 10          // the table has the other streams
	notableWait = time.Second // a stream that loses nothing gets a finding if 1% of it waits this long
)

// Findings names, for each stream that lost events or waited long, the stage that cost it
// the most and the setting that changes that. The streams that lost the most come first.
func Findings(
	ctx context.Context, t *sim.Traffic, faults limiter.Faults, binding *limiter.Binding, flows []*Flow,
) ([]limiter.Finding, error) {
	var err error
	unthrottled := sync.OnceValue(func() []*Flow {
		var outcome Outcome
		outcome, err = Follow(ctx, withoutThrottles(t), faults, binding)
		return outcome.Flows
	})
	var notable []explainer
	for stream, f := range flows {
		if f != nil && (f.Lost() > 0 || f.Waits.Percentile(99) >= notableWait) {
			notable = append(notable, explainer{
				Flow: f, traffic: t, binding: binding, stream: stream, unthrottled: unthrottled,
				client: cmp.Or(t.Clients.Of(stream), &sim.Client{}),
			})
		}
	}
	slices.SortStableFunc(notable, func(a, b explainer) int { return cmp.Compare(b.Lost(), a.Lost()) })
	var findings []limiter.Finding
	for _, e := range notable[:min(len(notable), maxFindings)] {
		findings = append(findings, e.finding())
	}
	return findings, err
}

// withoutThrottles returns the traffic with every client's throttle off. Only its Clients may be used.
func withoutThrottles(t *sim.Traffic) *sim.Traffic {
	changed, clients := *t, *t.Clients
	changed.Clients, clients.Settings = &clients, nil
	for _, settings := range t.Clients.Settings {
		unthrottled := *settings
		unthrottled.QPS = 0
		clients.Settings = append(clients.Settings, &unthrottled)
	}
	return &changed
}

// An explainer puts one stream's Flow into words.
type explainer struct {
	*Flow
	traffic *sim.Traffic
	binding *limiter.Binding
	stream  int
	client  *sim.Client

	unthrottled func() []*Flow // what every stream would do if no client had a throttle
}

func (e explainer) finding() limiter.Finding {
	switch max(e.Fates[Filtered], e.Fates[Overflowed], e.Fates[Rejected]) {
	case 0:
		return limiter.Findingf("client-waits", "%s", e.waits())
	case e.Fates[Filtered]:
		return limiter.Findingf("lost-to-spam-filter", "%s its recorder's spam filter dropped them. %s",
			e.loss(Filtered), e.spamFilterAdvice())
	case e.Fates[Overflowed]:
		return limiter.Findingf("lost-to-full-queue", "%s its recorder's queue of %s was full. %s",
			e.loss(Overflowed), humanize.Comma(QueueLength), e.queueAdvice())
	}
	if len(e.RejectedBy) == 0 { // the counts are those of a load
		return limiter.Findingf("lost-to-server", "%s the server did not admit them, and they were not sent again. "+
			"Raise the limit that rejected the most.", e.loss(Rejected))
	}
	limit := e.binding.Limits[e.worstLimit()]
	return limiter.Findingf("lost-to-server", "%s the server rejected them, most often at the limit %s. %s",
		e.loss(Rejected), limit.Name, e.serverAdvice(limit))
}

func (e explainer) name() string { return e.traffic.Streams[e.stream] }

// loss starts a sentence that ends with the cause of a fate.
func (e explainer) loss(fate Fate) string {
	noun, part := "requests", "all"
	if e.client.Recorder {
		noun = "events"
	}
	if e.Fates[fate] < e.Lost() {
		part = humanize.Comma(e.Fates[fate]) + " of them"
	}
	return fmt.Sprintf("The stream %s lost %s of its %s (%s of %s), %s because", e.name(),
		words.Share(e.Lost(), e.Emitted()), noun, humanize.Comma(e.Lost()), humanize.Comma(e.Emitted()), part)
}

func (e explainer) spamFilterAdvice() string {
	rule := fmt.Sprintf("The filter passes %d events of each type about one object, and then one every %s. "+
		"No limit on the server changes that, and neither does the client's qps. ", SpamBurst, words.Clock(SpamRefill))
	if e.client.QPSSetting != "" {
		return rule + "The " + e.client.Preset +
			" has no setting for the filter, so only fewer events about each object help."
	}
	return rule + "Emit fewer events about each object, or raise BurstSize and QPS in the recorder's CorrelatorOptions."
}

func (e explainer) queueAdvice() string {
	const oneAtATime = "A recorder sends one event at a time"
	overflowed := e.unthrottled()[e.stream].Fates[Overflowed]
	switch {
	case overflowed*10 > e.Fates[Overflowed]*9:
		return oneAtATime + ", so a higher qps would not help much. Spread the events over more time."
	case overflowed > 0:
		return fmt.Sprintf("%s %s, so even with no throttle it would drop %s; spread the events over more time too.",
			e.raiseQPS(), oneAtATime, humanize.Comma(overflowed))
	}
	return e.raiseQPS()
}

// raiseQPS warns if the server would reject what a faster client sends, since that may lose more than it saves.
func (e explainer) raiseQPS() string {
	advice := fmt.Sprintf("The client allows itself %g requests a second. Raise the client's qps", e.client.QPS)
	if e.client.QPSSetting != "" {
		advice += " (" + e.client.QPSSetting + ")"
	}
	faster := e.unthrottled()[e.stream]
	if faster.Fates[Rejected] > e.Fates[Rejected] {
		return fmt.Sprintf("%s, but only together with the limit %s: with no throttle, "+
			"the server would reject %s of %s.",
			advice, e.binding.Limits[faster.worstLimit()].Name, humanize.Comma(faster.Fates[Rejected]),
			humanize.Comma(faster.Emitted()))
	}
	return advice + ", and check that the server's limits have room for what it then sends."
}

// worstLimit returns the limit that rejected the most of the stream's attempts.
func (f *Flow) worstLimit() int32 {
	return slices.MaxFunc(slices.Sorted(maps.Keys(f.RejectedBy)), func(a, b int32) int {
		return cmp.Compare(f.RejectedBy[a], f.RejectedBy[b])
	})
}

func (e explainer) serverAdvice(limit limiter.Limit) string {
	retry := &e.client.Retry
	raise := fmt.Sprintf("Raise that limit (now %s)", limit.Terms)
	attempts := fmt.Sprintf("Retries turned its requests into %s. ", words.Count(e.Attempts, "attempt"))
	switch {
	case e.client.Recorder && e.RetryAfters > 0:
		return "A real recorder would obey their Retry-After and try again while its queue fills, " +
			"which this prediction leaves out. " + raise + "."
	case e.client.Recorder:
		return "A recorder does not send a rejected event again. " + raise + "."
	case e.traffic.Clients.Streams[e.stream].Workers != nil && e.Retried == 0:
		return "Nothing makes its workers wait after a rejection, so they start their next request at once, " +
			"which multiplies the rejections. " + raise + ", or give the stream's client a qps below it."
	case retry.Retries == 0:
		return "The stream does not retry. " + raise + ", or give it a client that retries."
	case retry.NeedsRetryAfter && e.RetryAfters == 0:
		return fmt.Sprintf("client-go retries only when a Retry-After header tells it to, and %s sends none. %s.",
			e.binding.Kind.Name, raise)
	case retry.RetryAfter && e.RetryAfters > 0:
		return attempts + "The client waited as long as Retry-After said. " + raise + ", or lower the client's qps."
	}
	return fmt.Sprintf("%sThe client gives up after waiting for at most %s in all. %s. "+
		"If the overload is brief, more retries or a longer backoff would outlast it.",
		attempts, words.Clock(longestBackoff(retry)), raise)
}

// longestBackoff returns the most that a client waits over all of a request's retries.
func longestBackoff(p *sim.RetryPolicy) time.Duration {
	total := 0.0
	for retry := range p.Retries {
		total += backoff(p, retry)
	}
	return time.Duration(math.Min(total, float64(never)))
}

func (e explainer) waits() string {
	start := fmt.Sprintf("The stream %s lost nothing, but waited for up to %s", e.name(), words.Clock(e.Waits.Max))
	inClient := e.Waits.Seconds - e.QueuedSeconds - e.BackoffSeconds
	switch {
	case e.QueuedSeconds >= max(inClient, e.BackoffSeconds):
		return start + ", mostly in the server's queues. Raise the limit that it waits at, or send less at once."
	case e.BackoffSeconds >= inClient:
		limit := e.binding.Limits[e.worstLimit()]
		return fmt.Sprintf("%s, mostly between retries. Raise the limit %s (now %s), which rejected it most often.",
			start, limit.Name, limit.Terms)
	case e.client.QPS == 0 || e.client.Recorder && e.client.QPS*e.SendingSeconds >= float64(e.Attempts):
		return start + ", in its recorder's queue. A recorder sends one event at a time, " +
			"so spread the events over more time."
	}
	return start + ", mostly for its own throttle. " + e.raiseQPS()
}
