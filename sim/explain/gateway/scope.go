package gateway

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/explain/incident"
)

// A scope is what a limit may keep a count for: everything at once, or each value of one attribute.
type scope struct {
	attribute string // empty for everything at once
	keys      *limiter.Keys
}

// namesSender matches the attributes that are likely to say who sent a request.
var namesSender = regexp.MustCompile(`(?i)user|key|auth|tenant|client|consumer|namespace|address|(^|[._-])ip$`)

// scopesOf lists the scopes that the log can tell apart: the shared one, and then the likeliest first.
func scopesOf(log *incident.Log) []scope {
	senders := log.Traffic.Senders
	var keyed []scope
	for _, attribute := range senders.Attributes() {
		// An attribute that hardly ever repeats, such as a request's ID, would fit any verdicts.
		if keys := senders.KeysBy(attribute); len(keys.Names) > 1 && 2*len(keys.Names) <= len(log.Events) {
			keyed = append(keyed, scope{attribute, keys})
		}
	}
	unlikely := func(s scope) int {
		if namesSender.MatchString(s.attribute) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(keyed, func(a, b scope) int { return cmp.Compare(unlikely(a), unlikely(b)) })
	return append([]scope{{keys: limiter.OneKey(senders.Count)}}, keyed...)
}

func (s scope) words() string {
	if s.attribute == "" {
		return "shared by all"
	}
	return "for each " + s.attribute
}

func (s scope) title(name string) func(sender int32) string {
	return func(sender int32) string {
		if s.attribute == "" {
			return "the shared " + limitNoun(name)
		}
		return fmt.Sprintf("the %s for %s %s", limitNoun(name), s.attribute, s.keys.Names[s.keys.Of[sender]])
	}
}

// whoSent picks the attributes that name a sender under a limit of some scope.
func whoSent(of scope, all []scope) []string {
	has := func(name string) bool {
		return slices.ContainsFunc(all, func(s scope) bool { return s.attribute == name })
	}
	switch {
	case has("namespace") && has("user"):
		return []string{"namespace", "user"}
	case of.attribute != "" && (namesSender.MatchString(of.attribute) || !namesSender.MatchString(all[1].attribute)):
		return []string{of.attribute}
	case len(all) > 1:
		return []string{all[1].attribute}
	}
	return nil
}
