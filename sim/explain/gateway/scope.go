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

// senderPatterns match the attributes that may say who sent a request, the likeliest first.
var senderPatterns = []*regexp.Regexp{
	regexp.MustCompile(`(?i)^user$`),
	regexp.MustCompile(`(?i)user.?(id|name)?$|key|auth\.|tenant|consumer|namespace`),
	regexp.MustCompile(`(?i)client|source\.address|remote.?addr|forwarded|(^|[._-])ip$`),
}

// rank returns the position of the first of senderPatterns that matches, or their number.
func (s scope) rank() int {
	for i, pattern := range senderPatterns {
		if pattern.MatchString(s.attribute) {
			return i
		}
	}
	return len(senderPatterns)
}

func (s scope) namesSender() bool { return s.rank() < len(senderPatterns) }

// describesResponse reports whether each value goes with one verdict only, as the size of a response does.
func describesResponse(log *incident.Log, keys *limiter.Keys) bool {
	verdicts := make([]limiter.Verdict, len(keys.Names))
	for i := range log.Events {
		event := &log.Events[i]
		earlier := &verdicts[keys.Of[event.Sender]]
		if *earlier != limiter.Unknown && *earlier != event.Observed {
			return false
		}
		*earlier = event.Observed
	}
	return true
}

// scopesOf lists the scopes that the log can tell apart: the shared one, and then the likeliest first.
func scopesOf(log *incident.Log) []scope {
	senders := log.Traffic.Senders
	var keyed []scope
	for _, attribute := range senders.Attributes() {
		// An attribute that hardly ever repeats, such as a request's ID, would fit any verdicts.
		s := scope{attribute, senders.KeysBy(attribute)}
		repeats := len(s.keys.Names) > 1 && 2*len(s.keys.Names) <= len(log.Events)
		if repeats && (s.namesSender() || !describesResponse(log, s.keys)) {
			keyed = append(keyed, s)
		}
	}
	slices.SortStableFunc(keyed, func(a, b scope) int { return cmp.Compare(a.rank(), b.rank()) })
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
	case of.attribute != "" && (of.namesSender() || !all[1].namesSender()):
		return []string{of.attribute}
	case len(all) > 1 && all[1].namesSender():
		return []string{all[1].attribute}
	}
	return nil
}
