package sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/limiter"
)

// SkippedFinding says why the traffic cannot be replayed under a limit, and how to record what it lacks.
func (t *Traffic) SkippedFinding(out limiter.Skipped) limiter.Finding {
	message := fmt.Sprintf("The %s limit was left out, so a real server may reject more: the trace has no %s. %s",
		out.Name, english.WordSeries(families(out.Needs), "or"), t.HowToRecord)
	return limiter.Finding{Rule: "limit-left-out", Message: strings.TrimSpace(message)}
}

// families shortens a long list of attributes to the likes of "object.*".
func families(attributes []string) []string {
	if len(attributes) <= 3 {
		return attributes
	}
	var names []string
	for _, name := range attributes {
		if family, _, dotted := strings.Cut(name, "."); dotted {
			name = family + ".*"
		}
		names = append(names, name)
	}
	return slices.Compact(names)
}
