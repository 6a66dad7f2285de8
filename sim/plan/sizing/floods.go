package sizing

import (
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/tally"
)

// Sharing says which of a limit's buckets or counters quiet events use. The
// limit must admit a flood in those, or the flood would use up what they need.
// In any other it is free to reject the flood.
type Sharing struct {
	keys  *limiter.Keys
	quiet []int64 // by key
}

// Sharing returns that of one limit's keys.
func (c *Counts) Sharing(keys *limiter.Keys) *Sharing { return &Sharing{keys, c.QuietByKey(keys)} }

// Shared reports whether quiet events use a sender's bucket.
func (s *Sharing) Shared(sender int32) bool {
	key := s.keys.Of[sender]
	return key >= 0 && s.quiet[key] > 0
}

// AnyShared reports whether quiet events use the bucket of any of the flooders.
func (s *Sharing) AnyShared(flooders []Flooder) bool {
	return slices.ContainsFunc(flooders, func(f Flooder) bool { return s.Shared(f.Sender) })
}

// AnyAlone reports whether any of the flooders has a bucket that no quiet event uses.
func (s *Sharing) AnyAlone(flooders []Flooder) bool {
	return slices.ContainsFunc(flooders, func(f Flooder) bool {
		return s.keys.Of[f.Sender] >= 0 && !s.Shared(f.Sender)
	})
}

// uncontained names the streams of the floods that lose nothing. A noisy stream is
// a flood of its own, and what is marked noisy within the others makes one more.
func uncontained(streams []tally.StreamResult) []string {
	var whole, marked []string
	markedRejected := false
	for _, s := range streams {
		switch rejected := s.Rejected > s.Collateral; {
		case s.Noisy == 0:
		case s.Noisy < s.Events:
			marked = append(marked, s.Name)
			markedRejected = markedRejected || rejected
		case !rejected:
			whole = append(whole, s.Name)
		}
	}
	if markedRejected {
		return whole
	}
	return append(whole, marked...)
}

// NoisyFlag returns the flag that marks a sender as a flood, ready for a shell.
func NoisyFlag(attribute, value string) string {
	return "--noisy " + shellescape.Quote(attribute+"="+value)
}
