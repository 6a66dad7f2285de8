package traffic

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
)

// A claim is a stream that names recorded events.
type claim struct {
	*scenarios.Stream
	chosen *selection
	index  uint16
}

// claimEvents moves each recorded event to the first stream that matches it.
func claimEvents(t *sim.Traffic, streams []scenarios.Stream) (*sim.Traffic, error) {
	var claims []claim
	names := slices.Clone(t.Streams)
	for i := range streams {
		if s := &streams[i]; s.Match != nil {
			chosen, err := Selector(s.Match).bind(t)
			if err != nil {
				return nil, s.Error("empty-match", err.Error(), "match on an attribute that the trace has")
			}
			claims = append(claims, claim{s, chosen, streamIndex(&names, s.Name)})
		}
	}
	if len(claims) == 0 {
		return t, nil
	}
	claimed := t.Edited(func() func([]limiter.Event) {
		return func(events []limiter.Event) {
			for i := range events {
				event := &events[i]
				for _, c := range claims {
					if at := event.At - t.Start; at >= c.Start && at < c.Stop && c.chosen.has(event) {
						event.Stream, event.Noisy = c.index, event.Noisy || c.Noisy
						break
					}
				}
			}
		}
	})
	claimed.Streams = names
	for _, c := range claims {
		if !hasEvent(claimed, func(e *limiter.Event) bool { return e.Stream == c.index }) {
			return nil, c.Error("empty-match", fmt.Sprintf("%s matches no recorded event that an earlier stream has not taken", Selector(c.Match)),
				"check its values, start and stop; values are exact, with * for any text")
		}
	}
	return claimed, nil
}

// streamIndex finds a name, or adds it.
func streamIndex(names *[]string, name string) uint16 {
	i := slices.Index(*names, name)
	if i < 0 {
		i, *names = len(*names), append(*names, name)
	}
	return uint16(i)
}
