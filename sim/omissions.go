package sim

import (
	"slices"

	"github.com/ratelab/ratelab/limiter"
)

// The rules of the findings which say that a log lacks events. A report leads with them.
const (
	// NotLoggedRule is for a provider whose policy leaves out some of the traffic all of the time.
	NotLoggedRule = "events-not-logged"
	// CutShortRule is for an export that stopped before the end of its query.
	CutShortRule = "export-cut-short"
)

// IsOmission reports whether a finding says that the log lacks events.
func IsOmission(f limiter.Finding) bool { return f.Rule == NotLoggedRule || f.Rule == CutShortRule }

// Omissions returns the messages of such findings.
func Omissions(findings []limiter.Finding) (messages []string) {
	for _, f := range findings {
		if IsOmission(f) {
			messages = append(messages, f.Message)
		}
	}
	return messages
}

// NotLogged returns the message that says what a provider left out of the log, or "".
func NotLogged(findings []limiter.Finding) string {
	if i := slices.IndexFunc(findings, func(f limiter.Finding) bool { return f.Rule == NotLoggedRule }); i >= 0 {
		return findings[i].Message
	}
	return ""
}
