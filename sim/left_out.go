package sim

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/limiter"
)

// LeftOut says why the traffic cannot be replayed under a limit, and how to record what it lacks.
func (t *Traffic) LeftOut(out limiter.LeftOut) limiter.Finding {
	message := fmt.Sprintf("The %s limit was left out, so a real server may refuse more: the trace has no %s. %s",
		out.Name, english.WordSeries(out.Needs, "or"), t.HowToRecord)
	return limiter.Finding{Rule: "limit-left-out", Message: strings.TrimSpace(message)}
}
