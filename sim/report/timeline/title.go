package timeline

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/compare"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/tally"
)

// Caveats says what keeps results from being the whole truth, for a picture that travels without its report.
func Caveats(results ...*tally.Result) (caveats []string) {
	var skipped []string
	for _, r := range results {
		skipped = append(skipped, r.SkippedLimits...)
	}
	slices.Sort(skipped)
	if len(skipped) > 0 {
		caveats = append(caveats, fmt.Sprintf("Left out, as the trace lacks its keys: %s. "+
			"A real server may reject more.", english.WordSeries(slices.Compact(skipped), "and")))
	}
	if slices.ContainsFunc(results, func(r *tally.Result) bool { return r.Estimate }) {
		caveats = append(caveats, "An estimate: arrival times were inferred, so real bursts may be sharper.")
	}
	if len(results) > 0 && sim.Omissions(results[0].Findings) != nil {
		caveats = append(caveats, "The log is incomplete, so the real traffic was more than this.")
	}
	if len(results) > 0 && results[0].RejectedByFairness > 0 {
		caveats = append(caveats, fmt.Sprintf("Not drawn: API Priority and Fairness also rejected %s, "+
			"before any limit.",
			words.Count(results[0].RejectedByFairness, "event write")))
	}
	if len(results) > 0 && len(results[0].SkippedExpectations) > 0 {
		caveats = append(caveats, "The scenario's expectations were skipped.")
	}
	for _, r := range results {
		for _, f := range r.Findings {
			if f.Headline == limiter.AmongCaveats && f.Caveat != "" && !slices.Contains(caveats, f.Caveat) {
				caveats = append(caveats, f.Caveat)
			}
		}
	}
	return caveats
}

// configName drops the folders that all the configs share.
func configName(r *tally.Result, all []*tally.Result) string {
	for end := len(r.Config) - 1; end > 0; end-- {
		differs := func(other *tally.Result) bool { return !strings.HasPrefix(other.Config, r.Config[:end]) }
		if os.IsPathSeparator(r.Config[end-1]) && !slices.ContainsFunc(all, differs) {
			return r.Config[end:]
		}
	}
	return cmp.Or(r.Config, "as observed")
}

func runSubtitle(results []*tally.Result) string {
	text, r := setting(results), results[0]
	if r.Exempt > 0 {
		text += ". Not drawn: " + words.Count(r.Exempt, "exempt "+r.Noun())
	}
	if r.Comparison != nil && r.Comparison.Failed > 0 {
		text += ". Not drawn: " + words.Count(r.Comparison.Failed, "failed "+r.Noun())
	}
	return text
}

// setting names the traffic and the limits.
func setting(results []*tally.Result) string {
	r := results[0]
	text := r.Traffic
	if !strings.Contains(text, " ") {
		text = filepath.Base(text) // one path, whose folders mean nothing to a reader
	}
	text = chart.Brief(text)
	if r.Replicas > 1 {
		text += fmt.Sprintf(" on %d replicas", r.Replicas)
	}
	switch {
	case len(results) > 1 && len(r.ClientStreams()) > 0:
		return text + ": the same programs and clients under each config"
	case slices.ContainsFunc(results, func(other *tally.Result) bool { return other.Events != r.Events }):
		return text + ": the same traffic under each config, though some of it is exempt under one"
	case len(results) > 1:
		return fmt.Sprintf("%s: the same %s under each config", text, words.Count(r.Events, r.Noun()))
	case r.HasDetails():
		return text + ", under " + chart.Brief(filepath.Base(r.Config))
	case r.Basis == tally.Observed:
		return text + ", as observed"
	case r.Profile():
		return text + ", with no limits"
	case len(r.Limits) == 0 || len(r.Limits) > 4:
		return fmt.Sprintf("%s, under %s of %s",
			text, words.Count(int64(len(r.Limits)), "limit"), chart.Brief(r.Config))
	}
	var limits []string
	for _, l := range r.Limits {
		limits = append(limits, fmt.Sprintf("%s (%s)", chart.Brief(l.Name), l.Terms))
	}
	return text + ", under " + english.WordSeries(limits, "and")
}

func runTitle(results []*tally.Result) string {
	if len(results) == 1 {
		return finding(results[0])
	}
	if slices.ContainsFunc(results, func(r *tally.Result) bool { return clientFinding(r) != "" }) {
		return "Predicted: " + contrastLosses(results)
	}
	return "Predicted: " + contrast(results)
}

// contrast says how several configs differ.
func contrast(results []*tally.Result) string {
	// With nothing marked noisy, every rejection is collateral.
	byLoss := func(a, b *tally.Result) int { return cmp.Compare(a.Collateral, b.Collateral) }
	best, worst := slices.MinFunc(results, byLoss), slices.MaxFunc(results, byLoss)
	quiet, things := best.Events-best.Noisy, best.Noun()+"s"
	if best.Noisy > 0 {
		things = "other tenants' " + things
	}
	if best.Collateral < worst.Collateral {
		return fmt.Sprintf("%s rejects %s of the %s; %s rejects %s",
			chart.Brief(configName(best, results)), shareInWords(best.Collateral, quiet), things,
			chart.Brief(configName(worst, results)), shareInWords(worst.Collateral, worst.Events-worst.Noisy))
	}
	byRejected := func(a, b *tally.Result) int { return cmp.Compare(a.Rejected, b.Rejected) }
	title := fmt.Sprintf("each config rejects %s of the %s", shareInWords(best.Collateral, quiet), things)
	if most := slices.MaxFunc(results, byRejected); most.Rejected > slices.MinFunc(results, byRejected).Rejected {
		title += fmt.Sprintf("; %s rejects the most of the flood, %s",
			chart.Brief(configName(most, results)), words.Share(most.Rejected-most.Collateral, most.Noisy))
	}
	return title
}

func shareInWords(part, whole int64) string {
	switch part {
	case 0:
		return "none"
	case whole:
		return "all"
	}
	return words.Share(part, whole)
}

// finding says in a line the most telling thing about a result.
func finding(r *tally.Result) string {
	peak, c := humanize.Comma(r.Timeline.Events.Highest()), r.Comparison
	ofClients := clientFinding(r)
	switch {
	case ofClients != "" && c == nil:
		return ofClients
	case r.Events == 0:
		return "No " + r.Noun() + " reaches a limit"
	case r.Basis == tally.Observed:
		return fmt.Sprintf("Observed: the server rejected %s, with a peak of %s/s offered", rejectedOfAll(r), peak)
	case r.Profile():
		return fmt.Sprintf("%s, with a peak of %s/s", words.Count(r.Events, r.Noun()), peak)
	case r.RejectedRange != nil && r.RejectedRange[0] < r.RejectedRange[1]:
		return fmt.Sprintf("Predicted: %s %s to %s of %s", whoRejects(r), humanize.Comma(r.RejectedRange[0]),
			humanize.Comma(r.RejectedRange[1]), words.Count(r.Events, r.Noun()))
	case c != nil && !c.Altered && !r.DependsOnDurations():
		return fmt.Sprintf("Rejections of %s: %s observed, %s predicted. %s", words.Count(c.Compared, r.Noun()),
			humanize.Comma(c.Rejected), humanize.Comma(c.Predicted), resultInWords(c))
	}
	return "Predicted: " + prediction(r)
}

// resultInWords names the limits that differ, since the totals may look alike.
func resultInWords(c *compare.Comparison) string {
	var differing []string
	for _, l := range c.Limits {
		if l.Result == compare.Differs {
			differing = append(differing, chart.Brief(l.Name))
		}
	}
	switch {
	case c.Result == compare.Matches:
		return "They match"
	case c.Result == compare.Inconclusive:
		return "This is inconclusive"
	case len(c.Limits) > 1 && len(differing) > 0 && len(differing) <= 2:
		return "They differ for " + english.WordSeries(differing, "and")
	}
	return "They differ"
}

func prediction(r *tally.Result) string {
	noun := r.Noun()
	rejected := rejectedOfAll(r)
	switch worst := r.WorstWindow(); {
	case r.Tokens != nil && r.Tokens.Excess > 0:
		return fmt.Sprintf("outages let %s through, %s of all that is admitted",
			words.Count(r.Tokens.Excess, "extra token"), words.Share(r.Tokens.Excess, r.Tokens.Admitted))
	case worst != nil && worst.Worst.Multiple >= tally.GrossOvershoot:
		return fmt.Sprintf("one window spends %s times the %s limit; %s rejected",
			words.Decimal(worst.Worst.Multiple, 1), chart.Brief(worst.Name), rejected)
	case r.Rejected == 0 && caveatOf(r) != "":
		return fmt.Sprintf("all %s are admitted, but only because %s", words.Count(r.Events, noun), caveatOf(r))
	case r.Rejected == 0 && r.Events > 1:
		return fmt.Sprintf("all %s are admitted", words.Count(r.Events, noun))
	case r.Rejected == 0:
		return "the only " + noun + " is admitted"
	case r.HasFlood() && r.MainLimit().DrainedByFlood:
		return fmt.Sprintf("other tenants lose %s of their %ss, because %s drains the shared %s limit",
			shareInWords(r.Collateral, r.Events-r.Noisy), noun, chart.Brief(r.FloodName()),
			chart.Brief(r.MainLimit().Name))
	case r.HasFlood():
		return fmt.Sprintf("%s %s of the flood and %s of other tenants' %ss",
			whoRejects(r), shareInWords(r.Rejected-r.Collateral, r.Noisy),
			shareInWords(r.Collateral, r.Events-r.Noisy), noun)
	}
	return whoRejects(r) + " " + rejected
}

func rejectedOfAll(r *tally.Result) string {
	events := words.Count(r.Events, r.Noun())
	switch {
	case r.Rejected < r.Events:
		return shareInWords(r.Rejected, r.Events) + " of " + events
	case r.Events == 1:
		return "the only " + r.Noun()
	}
	return "all " + events
}

func whoRejects(r *tally.Result) string {
	fired := slices.DeleteFunc(slices.Clone(r.Limits), func(l tally.LimitResult) bool { return l.Rejected == 0 })
	if len(fired) == 1 {
		return "the " + chart.Brief(fired[0].Name) + " limit rejects"
	}
	return "the limits reject"
}

// caveatOf returns the first caveat among a result's findings, or "".
func caveatOf(r *tally.Result) string {
	for _, f := range r.Findings {
		if f.Caveat != "" && f.Headline != limiter.AmongCaveats {
			return f.Caveat
		}
	}
	return ""
}
