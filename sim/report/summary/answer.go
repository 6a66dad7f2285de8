package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// whoLoses says who would lose what under a config, and why. It is empty if nobody would.
func whoLoses(r *tally.Result) string {
	main, quiet := r.MainLimit(), r.Events-r.Noisy
	switch {
	case r.HasFlood() && r.Collateral == 0:
		return fmt.Sprintf("Other tenants would lose none of their %s, and %s would lose %s.",
			words.Count(quiet, r.Noun()), report.Shorten(r.FloodName()), shareOrNothing(r.Rejected, r.Noisy))
	case main == nil:
		return ""
	case r.HasFlood() && main.DrainedByFlood:
		return fmt.Sprintf("Other tenants would lose %s, because %s drains the shared %s limit.",
			loss(r, "their", r.Collateral, quiet), report.Shorten(r.FloodName()), main.Name)
	case r.HasFlood():
		return fmt.Sprintf("Other tenants would lose %s %sto the %s limit (%s).",
			loss(r, "their", r.Collateral, quiet), mostly(main.Collateral, r.Collateral), main.Name, main.Terms)
	}
	top := main.Top[0]
	if top.Key == "" {
		return fmt.Sprintf("Senders would lose %s, %sbecause together they need more than the %s limit allows (%s).",
			loss(r, "their", r.Rejected, r.Events), mostly(main.Rejected, r.Rejected), main.Name, main.Terms)
	}
	line := fmt.Sprintf("%s would lose %s, %sbecause it needs more than the %s limit allows (%s).",
		report.Shorten(top.Key), loss(r, "its", top.Lost, top.Events), mostly(top.Rejected, top.Lost), main.Name,
		main.Terms)
	for _, next := range main.MostLost {
		if next.Key != top.Key {
			return line + fmt.Sprintf(" Others would lose %s more, %s the most (%s of %s).",
				report.Int(r.Rejected-top.Lost).Text, report.Shorten(keyName(next.Key)), report.Int(next.Lost).Text,
				report.Int(next.Events).Text)
		}
	}
	if others := r.Rejected - top.Lost; others > 0 {
		line += fmt.Sprintf(" Others would lose %s more.", report.Int(others).Text)
	}
	return line
}

// whoSharesWithFlood is whoLoses for limits that each take a part of the traffic. It is
// empty if there is no flood, or if the rejections are known only as a range.
func whoSharesWithFlood(r *tally.Result) string {
	if !r.HasFlood() || r.RejectedRange != nil {
		return ""
	}
	if r.Collateral == 0 {
		return whoLoses(r)
	}
	main := r.MainLimit()
	lead := "Other tenants would lose " + loss(r, "their", r.Collateral, r.Events-r.Noisy) + ", " +
		mostly(main.Collateral, r.Collateral)
	if main.Rejected > main.Collateral {
		return fmt.Sprintf("%sbecause they share %s with %s.", lead, main.Name, report.Shorten(r.FloodName()))
	}
	return lead + "in " + main.Name + "."
}

// loss writes "20% of their events (200 of 1,000)".
func loss(r *tally.Result, whose string, lost, events int64) string {
	return fmt.Sprintf("%s of %s %ss (%s of %s)",
		words.Share(lost, events), whose, r.Noun(), report.Int(lost).Text, report.Int(events).Text)
}

func shareOrNothing(part, whole int64) string {
	if part == 0 {
		return "nothing"
	}
	return words.Share(part, whole)
}

// mostly qualifies a cause that does not account for every loss.
func mostly(part, whole int64) string {
	switch {
	case part == whole:
		return ""
	case 2*part > whole:
		return "mostly "
	}
	return "partly "
}

// overspend points out tokens that get through far beyond the limits.
func overspend(r *tally.Result) string {
	if t := r.Tokens; t != nil && t.Excess > 0 {
		return fmt.Sprintf("The outages would let %s through, %s of all that is admitted.",
			words.Count(t.Excess, "extra token"), words.Share(t.Excess, t.Admitted))
	}
	l := r.WorstWindow()
	if l == nil || l.Worst.Multiple < tally.GrossOvershoot || !l.Limit.Tokens {
		return ""
	}
	return fmt.Sprintf("One window would spend %s times the %s limit (%s against %s), "+
		"because a response is counted only when it ends.", words.Decimal(l.Worst.Multiple, 1), l.Name,
		words.Count(l.Worst.Spent, "token"), report.Int(l.Worst.Limit).Text)
}

// whatToDo is for a config under which quiet traffic loses something.
func whatToDo(r *tally.Result) string {
	main := r.MainLimit()
	if r.Collateral == 0 || main == nil {
		return ""
	}
	advice := cmp.Or(r.Kind.Advice, "`ratelab sweep` on the same traffic shows which limits lose none")
	switch {
	case main.DrainedByFlood:
		return fmt.Sprintf("To protect them, remove the %s limit or raise it above the flood's rate; %s.",
			main.Name, advice)
	case r.Noisy == 0:
		return fmt.Sprintf("To lose less, raise that limit; %s. Mark any flood with --noisy first.", advice)
	}
	return "To protect them, raise that limit; " + advice + "."
}

// whoLost says who bore a real server's rejections, when no config says why.
func whoLost(r *tally.Result) []string {
	if r.Rejected == 0 {
		return nil
	}
	const named = 3
	var keys []string
	for _, k := range r.HardestHit() {
		if len(keys) < named {
			keys = append(keys, fmt.Sprintf("%s (%s of %s)",
				report.Shorten(keyName(k.Key)), report.Int(k.Lost).Text, report.Int(k.Events).Text))
		}
	}
	line := "`ratelab explain` on the same trace says why, and what to change."
	if len(keys) > 0 {
		line = "The hardest hit: " + english.WordSeries(keys, "and") + ". " + line
	}
	return []string{line}
}

// whichIsBetter says for which streams each of several configs is the best. Floods are meant to lose.
func whichIsBetter(runs []*tally.Result) string {
	const named = 3
	betterFor := make([][]string, len(runs))
	for stream, s := range runs[0].Streams {
		lost := func(r *tally.Result) int64 { return r.Streams[stream].Collateral }
		byLoss := func(a, b *tally.Result) int { return cmp.Compare(lost(a), lost(b)) }
		best, worst := slices.MinFunc(runs, byLoss), slices.MaxFunc(runs, byLoss)
		if lost(best) == lost(worst) {
			continue
		}
		who := report.Shorten(s.Name)
		if len(runs[0].Streams) == 1 {
			who = "this traffic"
		}
		i := slices.Index(runs, best)
		betterFor[i] = append(betterFor[i], fmt.Sprintf("%s (%s lost, against %s under %s)",
			who, report.Int(lost(best)).Text, report.Int(lost(worst)).Text, worst.Config))
	}
	var sentences []string
	for i, streams := range betterFor {
		if more := len(streams) - named; more > 0 {
			streams = append(streams[:named], words.Count(int64(more), "more stream"))
		}
		if len(streams) > 0 {
			sentences = append(sentences, runs[i].Config+" is better for "+english.WordSeries(streams, "and")+".")
		}
	}
	if len(sentences) == 0 {
		return "No config is better: apart from any flood, each stream loses as much under all of them."
	}
	return strings.Join(sentences, " ")
}

// unmet lists the expectations that failed, for the top of a report.
func unmet(runs []*tally.Result) (lines []string) {
	for _, r := range runs {
		for _, e := range r.Expectations {
			if e.Met {
				continue
			}
			under := ""
			if len(runs) > 1 {
				under = " under " + r.Config
			}
			lines = append(lines, fmt.Sprintf("Check failed%s (%s): got %s.", under, e.Want, e.Got))
		}
	}
	return lines
}
