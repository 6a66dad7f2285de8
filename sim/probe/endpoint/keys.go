package endpoint

import (
	"cmp"
	"slices"

	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/probe"
)

const (
	newKeysPerTry = 3
	keyTries      = 5
	// keyCount is the most keys that a search uses, the main one included.
	keyCount = 1 + newKeysPerTry*keyTries
)

// sendWithNewKeys sends requests with the main key and with new keys, all at once.
// It returns nothing if the budget does not allow that, or if any of them failed.
func (s *search) sendWithNewKeys(mainCount int) (main, others []live.Reply) {
	keys := slices.Repeat([]int{probe.MainKey}, mainCount)
	for range newKeysPerTry {
		s.keysUsed++
		keys = append(keys, s.keysUsed)
	}
	replies := s.SendKeys(keys)
	if i := slices.IndexFunc(replies, probe.Failed); i >= 0 {
		s.keyError = replies[i].Cause
		return nil, nil
	}
	if len(replies) == 0 {
		return nil, nil
	}
	return replies[:mainCount], replies[mainCount:]
}

// testKeys finds out whether new keys have allowances of their own, while the main key's is used up.
func (s *search) testKeys() {
	var ofNewKeys []live.Reply
	// New keys could by chance have taken all that a shared bucket refilled, so that must happen twice.
	for try, passed := 0, 0; try < keyTries; try++ {
		main, others := s.sendWithNewKeys(newKeysPerTry)
		if others == nil {
			break
		}
		s.Replies, ofNewKeys = append(s.Replies, main...), append(ofNewKeys, others...)
		if slices.ContainsFunc(others, probe.Rejected) {
			s.perKey = new(false)
			s.Replies = append(s.Replies, ofNewKeys...)
			slices.SortStableFunc(s.Replies, func(a, b live.Reply) int { return cmp.Compare(a.Sent, b.Sent) })
			return
		}
		if !slices.ContainsFunc(main, probe.Rejected) {
			s.Drain(0, 0) // the allowance had come back
			continue
		}
		passed++
		if passed == 2 {
			s.perKey, s.start.Fresh = new(true), s.mainIsNew
			return
		}
	}
	// Nobody knows whose allowance the new keys have spent, so the measurement starts over.
	s.Replies, s.Batches, s.start.Since = nil, nil, s.Now()-clockError
	s.Drain(0, 0)
}
