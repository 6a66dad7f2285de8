package incident

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/explain/fit"
)

// An Account is what one kind of limiter did in a log.
type Account struct {
	Limiter   string // its name in a heading
	Noun      string // what the limiter calls an event
	Allowance string // what its senders use up, such as "tokens"

	Limits    []InForce
	Incidents []*Incident
	Change    *Change // nil if there is none to advise
	// Warnings are guesses that the account rests on. A report leads with them.
	Warnings []limiter.Finding
	Findings []limiter.Finding
}

// InForce is what the verdicts show of one limit.
type InForce struct {
	Name     string
	Rejected int64
	Sentence string // gives the numbers; if there are none, a few words say why
	Numbers  []Number
	JSON     json.RawMessage
}

// MarshalJSON implements json.Marshaler.
func (f InForce) MarshalJSON() ([]byte, error) { return f.JSON.MarshalJSON() }

// A Number is one of a limit's settings.
type Number struct {
	Name string
	fit.Range
}

// A Change is advice, with what a replay showed of it.
type Change struct {
	Advice []string          `json:"advice"` // sentences
	Limits []limiter.Setting `json:"limits,omitempty"`
	Config string            `json:"config,omitempty"` // objects to apply
}

// Say adds a paragraph of advice.
func (c *Change) Say(format string, args ...any) {
	c.Advice = append(c.Advice, fmt.Sprintf(format, args...))
}

// Warn adds a guess that the account rests on.
func (a *Account) Warn(rule, format string, args ...any) {
	a.Warnings = append(a.Warnings, limiter.Findingf(rule, format, args...))
}

// Say adds a finding.
func (a *Account) Say(rule, format string, args ...any) {
	a.Findings = append(a.Findings, limiter.Findingf(rule, format, args...))
}

// Figure writes a number with about four significant digits.
func Figure(value float64) string {
	if value <= 0 {
		return "0"
	}
	return words.Decimal(value, max(0, 3-int(math.Floor(math.Log10(value)))))
}

// Bounds writes a range: "80", "78 to 81", "at least 80" or "at most 3".
func Bounds(r fit.Range) string {
	low, high := Figure(r.Min), ""
	if !r.Open() {
		high = Figure(r.Max)
	}
	switch {
	case r.Open() && r.Min == 0:
		return "unknown"
	case r.Open():
		return "at least " + low
	case r.Min == 0:
		return "at most " + high
	case low == high:
		return low
	}
	return low + " to " + high
}

// NoneOr writes a count, with a word for 0.
func NoneOr(n int64) string {
	if n == 0 {
		return "none"
	}
	return humanize.Comma(n)
}
