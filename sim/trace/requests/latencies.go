package requests

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
)

type meanLatency struct{ sum, count float64 }

func (m *meanLatency) add(more meanLatency) { m.sum, m.count = m.sum+more.sum, m.count+more.count }

// fillLatencies gives a request whose duration is unknown, as a rejected one's is, the mean of those most like it.
func (l *Log) fillLatencies(described []limiter.APIRequest) {
	bySender := make([]meanLatency, len(described))
	for line := range l.lines.All {
		event := &line.event
		if event.Latency != UnknownLatency && event.Latency <= longestRequest {
			bySender[event.Sender].add(meanLatency{float64(event.Latency), 1})
		}
	}
	type likeness struct{ verb, resource string }
	likenesses := func(r *limiter.APIRequest) [3]likeness {
		return [...]likeness{{r.Verb, r.Resource}, {verb: r.Verb}, {}}
	}
	alike := map[likeness]meanLatency{}
	for sender := range described {
		for _, like := range likenesses(&described[sender]) {
			mean := alike[like]
			mean.add(bySender[sender])
			alike[like] = mean
		}
	}
	for line := range l.lines.All {
		if line.event.Latency != UnknownLatency {
			continue
		}
		mean := bySender[line.event.Sender]
		for _, like := range likenesses(&described[line.event.Sender]) {
			if mean.count == 0 {
				mean = alike[like]
			}
		}
		line.event.Latency = time.Duration(mean.sum / max(1, mean.count))
		if line.event.Observed != limiter.Rejected && line.watch < 0 {
			l.guessed++
		}
	}
}
