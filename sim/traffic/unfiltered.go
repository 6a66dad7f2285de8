package traffic

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim/client"
)

// findUnfiltered points out the first few streams that have no client, and send more about one
// object than a recorder would. It works from the streams' rates, so it costs no pass over their events.
func findUnfiltered(generators []*generator) []limiter.Finding {
	const most = 3
	var findings []limiter.Finding
	for _, g := range generators {
		namesObjects := g.attribute("object.name") != nil || g.attribute("object.uid") != nil
		if !namesObjects || hasClients(g) || g.Direct || g.base.Observed == limiter.Exempt || len(g.slopes) == 0 {
			continue
		}
		sent := int64(g.expected() * g.busiestObjectShare())
		passed := client.SpamBurst + int64(g.span()/client.SpamRefill)
		if sent > passed && len(findings) < most {
			findings = append(findings, limiter.Findingf("more-than-a-recorder-sends",
				"The stream %s sends about %s about one object, but client-go's event recorder "+
					"would send only %d of them: its spam filter drops the rest. If the program uses that recorder, "+
					"add `client: {recorder: core}` to the stream. If it writes events directly, add `client: none`.",
				g.Name, words.Count(sent, "event"), passed))
		}
	}
	return findings
}

// span returns about how long the stream sends for.
func (g *generator) span() time.Duration {
	first, last := g.slopes[0], g.slopes[len(g.slopes)-1]
	span := last.stop - first.start
	if len(g.slopes) == 1 && first.gain == 0 { // a count may end it sooner
		batches := math.Ceil(g.expected() / float64(g.Batch))
		return time.Duration(min(float64(span), (batches-1)/first.rate))
	}
	return span
}

// busiestObjectShare returns a share of the stream's events that its first object gets at least.
// It is 0 if a recorder would have forgotten the object by the time that its next event comes.
func (g *generator) busiestObjectShare() float64 {
	clients := slices.Concat(g.templates(clientAttributes)...)
	key := slices.Concat(clients, slices.Concat(g.templates(objectAttributes)...))
	period, first := key.Period(g.Senders), key.Append(nil, 0)
	// Neighbouring senders have one object if its name is like pod-{i/4}.
	neighbours, next := int64(1), []byte{}
	for ; neighbours < period; neighbours++ {
		next = key.Append(next[:0], neighbours)
		if !bytes.Equal(next, first) {
			break
		}
	}
	share := float64(neighbours) / float64(period)
	switch {
	case g.Pick == scenarios.Zipf:
		return max(share, 1/(1+math.Log(float64(g.Senders)))) // the sum of the weights is no more than this
	case period/neighbours/clients.Period(g.Senders) > client.SpamCacheSize:
		return 0
	}
	return share
}
