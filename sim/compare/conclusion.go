package compare

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
)

// mostNamed is how many limits or stretches one sentence names.
const mostNamed = 5

// listed joins the first few of some phrases, and counts the rest.
func listed(phrases []string) string {
	if more := len(phrases) - mostNamed; more > 0 {
		phrases = append(phrases[:mostNamed:mostNamed], humanize.Comma(int64(more))+" more")
	}
	return english.WordSeries(phrases, "and")
}

// Conclusion says what a comparison shows, and of which limits.
func (r *Comparison) Conclusion() string {
	var sentences []string
	switch {
	case r.Altered:
		return "The comparison is inconclusive: the traffic was changed after the server gave its verdicts."
	case r.Result == Matches:
		sentences = append(sentences, "Observed and predicted rejections match.")
	case r.Result == Differs:
		sentences = append(sentences, "Observed and predicted rejections differ: "+r.differences()+".")
	case r.Rejected > 0:
		return "The comparison is inconclusive: a limit that was left out may have made the server's rejections."
	case r.Predicted > 0:
		return "The comparison is inconclusive: the limits were barely reached, " +
			"and jitter could have spared the traffic."
	default:
		return "The comparison is inconclusive: the traffic reached no limit, so it shows nothing about them."
	}
	if len(r.Confirmed) > 0 {
		sentences = append(sentences, "Confirmed: "+listed(r.Confirmed)+".")
	}
	var unconfirmed []string
	for _, l := range r.Limits {
		if l.Result == Inconclusive {
			unconfirmed = append(unconfirmed, fmt.Sprintf("%s (%s)", l.Name, l.WhyInconclusive()))
		}
	}
	if len(unconfirmed) > 0 {
		sentences = append(sentences, "Not confirmed: "+listed(unconfirmed)+".")
	}
	return strings.Join(sentences, " ")
}

// WhyInconclusive says in a few words why a limit was neither confirmed nor found to differ.
func (l ComparedLimit) WhyInconclusive() string {
	switch {
	case l.Skipped:
		return "left out"
	case l.TooClose:
		return "too close to call"
	case l.Predicted == 0:
		return "not reached"
	case l.Range != nil && l.Range[0] == 0:
		return "barely reached"
	}
	return "not named by the server"
}

func (r *Comparison) differences() string {
	if r.Rejected == 0 {
		return "the server rejected nothing, so these limits were not in force"
	}
	var phrases []string
	for _, l := range r.Limits {
		switch {
		case l.Result != Differs || l.Observed == nil:
		case l.Missing:
			phrases = append(phrases, fmt.Sprintf("the server has a %s limit that the config lacks (%s)",
				l.Name, words.Count(*l.Observed, "rejection")))
		default:
			phrases = append(phrases, "for "+l.Name+", "+observedAndPredicted(*l.Observed, l.Predicted, l.Range))
		}
	}
	if len(phrases) == 0 {
		return observedAndPredicted(r.Rejected, r.Predicted, r.Range)
	}
	if len(phrases) > mostNamed {
		phrases = append(phrases[:mostNamed], "and "+words.Count(int64(len(phrases)-mostNamed), "more limit"))
	}
	return strings.Join(phrases, "; ")
}

func observedAndPredicted(observed, predicted int64, allowed *[2]int64) string {
	text := fmt.Sprintf("%s observed and %s predicted", humanize.Comma(observed), humanize.Comma(predicted))
	if allowed != nil && allowed[0] <= observed && observed <= allowed[1] {
		text += ", but at other times"
	}
	return text
}

// Findings says when a prediction under a binding differs from the server, and what may be the cause.
func (r *Comparison) Findings(binding *limiter.Binding) []limiter.Finding {
	if r.Result != Differs {
		return nil
	}
	var stretches []string
	for _, p := range r.Divergences {
		counts := observedAndPredicted(p.Observed, p.Predicted, nil)
		if p.Limit != "" {
			counts = p.Limit + ": " + counts
		}
		stretches = append(stretches, fmt.Sprintf("from %s to %s (%s)", p.From, p.To, counts))
	}
	cause := "The server had other limits, did not always enforce them, or also took traffic that is not here."
	switch {
	case r.Rejected == 0:
		cause = "The prediction is what these limits would have done."
	case len(binding.Skipped) > 0 && r.Rejected > r.Predicted:
		cause += " A limit that was left out may explain part of it."
	case r.Unnamed > 0 && len(binding.Groups) > 1: // groups spend whatever the others decide
		cause += " Or it is not a kube-apiserver: in this prediction a request that one limit rejects still spends " +
			"the others' tokens, whereas nginx, for one, spends nothing on it."
	}
	message := fmt.Sprintf("Observed and predicted rejections differ %s. %s", listed(stretches), cause)
	return []limiter.Finding{{Rule: "recorded-parts", Message: message}}
}
