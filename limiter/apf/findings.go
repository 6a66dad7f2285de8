package apf

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/engine"
)

// mostNamed is how many levels, users or resources one sentence names.
const mostNamed = 3

// listed joins the first few phrases, and counts the rest as so many more of a noun.
func listed(phrases []string, noun string) string {
	if more := len(phrases) - mostNamed; more > 0 {
		phrases = append(phrases[:mostNamed:mostNamed], words.Count(int64(more), "more "+noun))
	}
	return english.WordSeries(phrases, "and")
}

// caveat returns a finding that the headline gives after the prediction, and that a plot shows in brief.
func caveat(rule, brief, format string, args ...any) limiter.Finding {
	f := limiter.Findingf(rule, format, args...)
	f.Headline, f.Caveat = limiter.AmongCaveats, brief
	return f
}

// assumptions returns what the prediction rests on, as far as the senders alone tell.
func (r *replay) assumptions() (findings []limiter.Finding) {
	if r.senders.FromTrace {
		findings = append(findings, caveat("same-traffic-assumed", "Assumes that clients keep sending as recorded.",
			"The prediction assumes that clients keep sending as recorded. "+
				"Controllers slow down when they are throttled, and then have far fewer requests rejected."))
	}
	return slices.Concat(findings, r.guessedServer(), r.guessedRequests())
}

func (r *replay) guessedServer() []limiter.Finding {
	const rule = "server-seats-guessed"
	seats := words.Count(int64(r.config.Seats), "seat")
	brief := "The server's " + seats + " are a guess."
	switch {
	case r.seatsSource == seatsFromMetrics:
		return []limiter.Finding{caveat(rule, brief,
			"The server's %s are a close guess, from the seats of its levels in the metrics. "+
				"Give --seats if you know the number.", seats)}
	case r.seatsSource == assumedSeats && r.senders.FromTrace:
		return []limiter.Finding{caveat(rule, brief,
			"The server's %s are a guess: that is Kubernetes' default. Give --seats, or --metrics.", seats)}
	}
	return nil
}

// guessedRequests names the requests that may cost more than the one seat that they are charged.
func (r *replay) guessedRequests() []limiter.Finding {
	lists, writes := map[string]bool{}, false
	for sender, class := range r.classes {
		if !class.Work.Guessed || r.config.Levels[class.Level].Exempt {
			continue
		}
		verb := strings.ToLower(strings.TrimSpace(rawValue(r.senders, "verb", sender)))
		if verb == "list" || verb == "watch" {
			resource, _ := r.senders.Columns["resource"].Value(int32(sender))
			lists[cmp.Or(resource, "an unnamed resource")] = true
		} else {
			writes = r.senders.FromTrace // a scenario that names no watchers has none
		}
	}
	var causes []string
	if len(lists) > 0 {
		cure := "give --metrics"
		if len(r.server.Storage.Resources)+len(r.server.Storage.NominalSeats) > 0 {
			cure = "the metrics do not count those objects"
		}
		causes = append(causes, fmt.Sprintf("a list or watch of %s is charged one seat, and may cost up to 100 (%s)",
			listed(slices.Sorted(maps.Keys(lists)), "resource"), cure))
	}
	if writes {
		causes = append(causes,
			"a write is charged one seat, and may cost up to 10 (the trace has no watchers or seats)")
	}
	if causes == nil {
		return nil
	}
	return []limiter.Finding{caveat("seats-guessed", "Some requests' seats are guessed, so a server may reject more.",
		"Some seats are guessed, so a real server may reject more: %s.", strings.Join(causes, "; "))}
}

// diagnose says where a recording's requests go. That needs no replay, so it is exact if their groups are known.
func (r *replay) diagnose(requestsBySender []int64) []limiter.Finding {
	if !r.senders.FromTrace {
		return nil
	}
	byLevel := make([]int64, len(r.config.Levels))
	var all, ungrouped int64
	for sender, n := range requestsBySender {
		if level := r.classes[sender].Level; level != engine.Bypass {
			byLevel[level] += n
			all += n
			if rawValue(r.senders, "groups", sender) == "" {
				ungrouped += n
			}
		}
	}
	if all == 0 {
		return nil
	}
	basis := "Exact, from who sent what"
	if ungrouped > 0 {
		basis = fmt.Sprintf("With the groups of %s guessed from the user's name", words.Count(ungrouped, "request"))
	}
	f := limiter.Findingf("classified", "%s: the FlowSchemas send %s.", basis, r.describeLevels(byLevel))
	f.Headline = limiter.BeforePrediction
	return []limiter.Finding{f}
}

func (r *replay) describeLevels(requests []int64) string {
	var used []int
	for level, n := range requests {
		if n > 0 {
			used = append(used, level)
		}
	}
	slices.SortStableFunc(used, func(a, b int) int { return cmp.Compare(requests[b], requests[a]) })
	phrases := []string{words.Count(requests[used[0]], "request") + " to the level " + r.config.Levels[used[0]].Name}
	for _, level := range used[1:] {
		phrases = append(phrases, words.Decimal(float64(requests[level]), 0)+" to "+r.config.Levels[level].Name)
	}
	if more := len(phrases) - mostNamed; more > 1 {
		phrases = append(phrases[:mostNamed], "the rest to "+words.Count(int64(more), "other level"))
	}
	return english.WordSeries(phrases, "and")
}

// rejections says whose requests are rejected, and why.
func rejections(levels []*levelResult) (findings []limiter.Finding) {
	levels = slices.Clone(levels)
	slices.SortStableFunc(levels, func(a, b *levelResult) int { return cmp.Compare(b.rejected(), a.rejected()) })
	for i, l := range levels {
		if l.rejected() > 0 {
			f := limiter.Findingf("level-rejects", "The level %s rejects %s, %s.",
				l.stats.Level.Name, l.describeUsers(), l.describeReason())
			if i < mostNamed {
				f.Headline = limiter.AfterPrediction
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// describeUsers lists the users that lose the most requests.
func (l *levelResult) describeUsers() string {
	users := slices.SortedFunc(maps.Keys(l.users), func(a, b string) int {
		return cmp.Or(cmp.Compare(l.users[b].rejected(), l.users[a].rejected()), cmp.Compare(a, b))
	})
	var phrases []string
	for _, user := range users {
		if c := l.users[user]; c.rejected() > 0 {
			phrases = append(phrases, fmt.Sprintf("%s of %s from %s",
				words.Decimal(float64(c.rejected()), 0), words.Count(c.requests, "request"), userName(user)))
		}
	}
	if len(phrases) > mostNamed {
		return fmt.Sprintf("%s from %s (at worst, %s)",
			words.Count(l.rejected(), "request"), words.Count(int64(len(phrases)), "user"), phrases[0])
	}
	return english.WordSeries(phrases, "and")
}

func (l *levelResult) describeReason() string {
	reason := l.mainReason()
	because := map[engine.Reason]string{
		engine.ConcurrencyLimit: "because its seats are taken and it has no queues",
		engine.QueueFull:        "because their queues are full",
		engine.TimeOut:          "because they wait too long for seats",
	}[reason]
	if l.verdicts[reason] < l.rejected() {
		because = "mostly " + because
	}
	return fmt.Sprintf("%s (%s)", because, reason)
}
