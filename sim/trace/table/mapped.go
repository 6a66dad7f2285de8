package table

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/gateway"
	"github.com/ratelab/ratelab/sim/trace/mapping"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// unsetMark is how access logs write a field that has no value.
const unsetMark = "-"

// mapped is the part of a row that --column and a gateway's format need.
type mapped struct {
	columns  *columns // nil if the file has no sources
	operands []string

	timeUnit  string
	rejecting []int // status codes, if not just 429
}

// cell returns an operand's value. A field of a gateway's log may be inside another that holds JSON as text.
func (m *mapped) cell(index int, column string) string {
	text, preset := m.operands[index], m.columns.preset
	if preset == nil {
		return text
	}
	outer, path, nested := strings.Cut(column, ".")
	if text == "" && nested && slices.Contains(preset.JSONFields, outer) {
		return gjson.Get(m.operands[m.columns.presetFields[outer]], path).String()
	}
	if text == unsetMark {
		return ""
	}
	return text
}

// cells yields the values that a source adds up.
func (m *mapped) cells(s *source, yield func(text string, from *operand) *record.Error) *record.Error {
	switch {
	case len(s.terms) == 0:
		return yield(s.Constant, &s.whole)
	case s.whole.index > 0 && m.operands[s.whole.index] != "":
		return yield(m.operands[s.whole.index], &s.whole)
	}
	for i := range s.terms {
		term := &s.terms[i]
		if text := m.cell(term.index, term.column); text != "" {
			if bad := yield(text, term); bad != nil {
				return bad
			}
		}
	}
	return nil
}

// setMapped gives the row its values from the sources, but for tokens and latency.
func (r *row) setMapped(batch *record.Batch) {
	done := "" // the sources of one name are side by side, and the first that has a value is used
	for i := range r.columns.sources {
		s := &r.columns.sources[i]
		if role := s.target.role; role == Tokens || role == Latency || s.target.name == done {
			continue
		}
		_ = r.cells(s, func(text string, from *operand) *record.Error { // there is no error to return
			switch {
			case s.target.role == Time:
				r.timeUnit = from.unit
			case s.target.role == Verdict:
				r.rejecting = s.Rejecting
				if _, isStatus := mapping.StatusCode(text); s.isPreset && len(s.terms) > 0 && !isStatus {
					return nil
				}
			case s.isPreset && s.target.name == gateway.AddressAttribute:
				text = gateway.ClientAddress(text)
			}
			done = s.target.name
			r.set([]use{s.target}, text, batch)
			return nil
		})
	}
}

// mappedUsage adds up an event's tokens and its latency.
func (r *row) mappedUsage(event *limiter.Event, line int) (bad *record.Error) {
	for i := 0; i < len(r.columns.sources) && bad == nil; i++ {
		switch s := &r.columns.sources[i]; s.target.role {
		case Tokens:
			bad = r.cells(s, func(text string, _ *operand) *record.Error { return r.addTokens(event, text) })
		case Latency:
			bad = r.cells(s, func(text string, from *operand) *record.Error {
				return r.addLatency(event, s, text, from, line)
			})
		}
	}
	return bad
}

func (r *row) addTokens(event *limiter.Event, text string) *record.Error {
	if text == unsetMark {
		return nil
	}
	tokens, bad := value.ParseCount("tokens value", text, r.commaIsDecimal)
	if bad == nil && int64(event.Tokens)+int64(tokens) > math.MaxInt32 {
		bad = record.Errorf("bad-number", "the tokens add up to more than %d", math.MaxInt32).
			WithFix("correct or remove this line")
	}
	event.Tokens = max(0, event.Tokens) + tokens
	return bad
}

func (r *row) addLatency(event *limiter.Event, s *source, text string, from *operand, line int) *record.Error {
	if text == unsetMark {
		return nil
	}
	var latency time.Duration
	var isNumber bool
	var bad *record.Error
	if !s.isEnd {
		latency, isNumber, bad = r.marks.InUnit("latency", text, from.unit, line)
	}
	hasOwnUnit := strings.ContainsAny(text, "smh")
	switch {
	case bad == nil && !isNumber && (s.isEnd || strings.Contains(text, ":")):
		return r.setEnd(event, s, text, from.unit, line)
	case isNumber && from.unit == "" && !hasOwnUnit && len(s.terms) > 0:
		return record.Errorf("unit-needed", "the column %s does not say whether it is in seconds or milliseconds",
			record.Excerpt(from.column)).
			WithFix("give the unit, as in --column latency=%[1]s:ms or --column latency=%[1]s:s",
				words.Printable(s.Text))
	case bad != nil:
		return bad
	case !isNumber || latency < 0 || latency > sim.MaxDuration-event.Latency:
		return badLatency(text)
	}
	event.Latency += latency
	return nil
}

func (r *row) setEnd(event *limiter.Event, s *source, text, unit string, line int) *record.Error {
	end, isNumber, bad := r.marks.Time(text, unit, line)
	if !isNumber {
		end, bad = r.times.Timestamp(text)
	}
	event.Latency = end - event.At
	if s.isPreset { // a gateway may take the two times from different clocks
		event.Latency = max(0, event.Latency)
	}
	if bad == nil && (event.Latency < 0 || event.Latency > sim.MaxDuration) {
		return record.Errorf("bad-time", "the end time %s is before the request's time, or over ten years after it",
			record.Excerpt(text)).
			WithFix("write both times in the same way, and name the earlier one with --column time=COLUMN")
	}
	return bad
}

// applyOrigin corrects the verdict of a request that the gateway's limits did not decide.
func (r *row) applyOrigin(event *limiter.Event) {
	preset := r.columns.preset
	if preset == nil || preset.Origin == nil {
		return
	}
	switch preset.Origin(func(field string) string { return r.cell(r.columns.presetFields[field], field) }) {
	case gateway.Backend:
		if event.Observed != limiter.Rejected {
			break
		}
		r.fromBackend++
		if r.isCompared {
			event.Observed = limiter.Unknown
		}
	case gateway.BeforeLimit:
		event.Observed, r.values[Cause] = limiter.Failed, "no route, or denied by external authorization"
	case gateway.NotHTTP:
		event.Observed, r.values[Cause] = limiter.Failed, "TCP connections"
	}
}
