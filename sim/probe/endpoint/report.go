package endpoint

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/probe"
	"github.com/ratelab/ratelab/sim/report"
)

type resultJSON struct {
	Version  int               `json:"version"`
	Server   string            `json:"server"`
	Requests int               `json:"requests"`
	Seconds  float64           `json:"seconds"`
	Result   outcome           `json:"result"`
	Limits   []limitJSON       `json:"limits"`
	Headers  claims            `json:"headers"`
	Findings []limiter.Finding `json:"findings"`
}

type limitJSON struct {
	Type          form          `json:"type"`
	Rate          float64       `json:"rate,omitempty"`
	Window        float64       `json:"window,omitempty"`
	Capacity      float64       `json:"capacity"`
	PerKey        *bool         `json:"perKey"`
	Delays        bool          `json:"delays"`
	RateRange     *probe.Bounds `json:"rateRange,omitempty"`
	WindowRange   *probe.Bounds `json:"windowRange,omitempty"`
	CapacityRange probe.Bounds  `json:"capacityRange"`
}

// Output implements probe.Result.
func (r *Result) Output() report.Output {
	data := resultJSON{
		Version: report.JSONVersion, Server: r.server, Requests: r.requests,
		Seconds: r.elapsed.Round(time.Millisecond).Seconds(), Result: r.outcome, Limits: []limitJSON{},
		Headers: r.claims, Findings: append([]limiter.Finding{}, r.findings...),
	}
	table := &report.Table{Columns: []string{"number", "best guess", "possible values"}}
	csv := &report.Table{Columns: []string{"type", "number", "value", "min", "max", "per_key"}}
	if r.outcome == found {
		m := r.limit
		limit := limitJSON{
			Type: m.form, Capacity: m.capacity.Best, PerKey: r.perKey, Delays: m.delays,
			CapacityRange: probe.BoundsOf(m.capacity),
		}
		if m.form == bucketForm {
			limit.Rate, limit.RateRange = m.pace.Best, new(probe.BoundsOf(m.pace))
			r.addNumber(table, csv, "rate", "rate, in requests a second", m.pace)
		} else {
			limit.Window, limit.WindowRange = m.pace.Best, new(probe.BoundsOf(m.pace))
			r.addNumber(table, csv, "window", "window, in seconds", m.pace)
		}
		r.addNumber(table, csv, "capacity", "capacity, in requests", m.capacity)
		data.Limits = append(data.Limits, limit)
	}
	answer := slices.Concat([]string{r.headline()}, r.scope(), []string{probe.Effort(r.requests, r.elapsed)})
	sections := report.Filled([]report.Section{
		{Heading: "Limit (measured)", Table: table},
		{Heading: "What the server's headers claim", Bullets: r.describeClaims()},
		{Heading: "Findings", Bullets: report.Messages(r.findings)},
	})
	return report.Output{
		Document: report.Document{Title: "Probe of " + r.server, Answer: answer, Sections: sections},
		CSV:      csv,
		JSON:     report.AsJSON(data),
	}
}

func (r *Result) addNumber(table, csv *report.Table, name, label string, number fit.Range) {
	table.Add(report.Text(label), probe.Cell(number.Best), report.Text(probe.Describe(number)))
	var perKey report.Cell
	if r.perKey != nil {
		perKey = report.Text(strconv.FormatBool(*r.perKey))
	}
	row := []report.Cell{report.Text(string(r.limit.form)), report.Text(name), probe.Cell(number.Best)}
	csv.Add(slices.Concat(row, probe.BoundsOf(number).Cells(), []report.Cell{perKey})...)
}

func (r *Result) headline() string {
	admitted := words.Count(int64(r.admitted), "request")
	switch r.outcome {
	case notReached:
		if r.failure != nil {
			return "The probe reached no limit: a request failed after the server had admitted " + admitted + "."
		}
		return "The probe reached no limit: the server admitted " + admitted + " and rejected none. " +
			"A limit that is too high for this probe looks the same as none."
	case undecided:
		return "The server rejects requests, but the probe stopped before it could tell a token bucket from a " +
			"fixed window. While it was measuring, the server admitted " + admitted + "."
	case noFit:
		return "The server rejects requests, but no single token bucket or fixed window fits its verdicts. " +
			"It may have several limits or a sliding window, or other clients may share the allowance."
	}
	lead := "Found "
	if !r.limit.isPrecise() {
		lead = "As a rough guess, the limit is "
	}
	if r.limit.delays {
		return lead + r.limit.String() +
			". It delays requests to keep to that rate, and rejects what is over its capacity."
	}
	return lead + r.limit.String() + "."
}

func (m measured) String() string {
	capacity := words.Count(int64(m.capacity.Best), "request")
	if m.capacity.Open() {
		capacity = "at least " + capacity
	}
	if m.form == windowForm {
		return fmt.Sprintf("a fixed window that admits %s every %s seconds", capacity, probe.Number(m.pace.Best))
	}
	rate := probe.Number(m.pace.Best) + " a second"
	if m.pace.Best < 1 {
		rate += " (" + words.Decimal(60*m.pace.Best, 1) + " a minute)"
	}
	return fmt.Sprintf("a token bucket that holds %s and refills at %s", capacity, rate)
}

// scope says who shares the allowance.
func (r *Result) scope() []string {
	switch {
	case r.outcome == notReached:
		return nil
	case r.keyHeader == "":
		return []string{"To learn whether each API key or user has its own allowance, add --key-header NAME."}
	case r.perKey == nil:
		return []string{"The probe could not tell whether each value of " + r.keyHeader + " has its own allowance."}
	case *r.perKey:
		return []string{"Each value of " + r.keyHeader + " has its own allowance."}
	}
	return []string{"All values of " + r.keyHeader + " share the allowance. " +
		"It may be global, or keyed on something else, such as the client's address."}
}

func (r *Result) describeClaims() (lines []string) {
	for _, q := range r.claims.Quotas {
		line := fmt.Sprintf("%s claims %s", q.Header, words.Count(int64(q.Requests), "request"))
		if q.Window > 0 {
			line += " every " + probe.Number(q.Window) + " seconds"
		}
		switch {
		case r.outcome != found:
			line += "."
		case r.limit.agreesWith(q):
			line += ", which agrees with what was measured."
		default:
			line += ", but the probe measured " + r.limit.String() + "."
		}
		lines = append(lines, line)
	}
	if retry := r.claims.Retry; retry != nil {
		lines = append(lines, fmt.Sprintf("%s on a rejection said to wait %ss. The measured wait, in seconds, was %s.",
			retry.Header, probe.Number(retry.Seconds), probe.Describe(retry.measured)))
	}
	if len(lines) == 0 && r.requests > 0 {
		return []string{"The server sent no RateLimit or Retry-After header."}
	}
	return lines
}

// agreesWith reports whether a header's quota could describe the limit. For a bucket,
// a quota with a window is a rate, and one without is the capacity.
func (m measured) agreesWith(q quota) bool {
	switch {
	case q.Window == 0:
		return m.capacity.Holds(q.Requests)
	case m.form == bucketForm:
		return m.pace.Holds(q.Requests / q.Window)
	}
	return m.capacity.Holds(q.Requests) && m.pace.Holds(q.Window)
}
