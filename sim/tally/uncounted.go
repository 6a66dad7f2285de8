package tally

import (
	"fmt"

	"github.com/dustin/go-humanize/english"
)

// neverCharged names the token limits that let requests through and were told no usage at all, or returns "".
func (y *tally) neverCharged() string {
	var names []string
	for _, l := range y.result.Limits {
		if l.Limit.Tokens && l.Unmetered > 0 && l.Rejected == 0 && l.Worst == nil && l.Tokens.Admitted == 0 {
			names = append(names, l.Name)
		}
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf("No response under the %s %s has usage, so on traffic like this %s can never reject anything.",
		english.PluralWord(len(names), "limit", ""), english.WordSeries(names, "and"),
		english.PluralWord(len(names), "it", "they"))
}

func (y *tally) whyUncovered() string {
	if y.binding.WhyUncovered == nil {
		return ""
	}
	return y.binding.WhyUncovered(y.bySender)
}
