package table

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/mapping"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// A row gathers one event's values, from CSV or JSON Lines.
type row struct {
	commaIsDecimal bool
	times          value.TimeParser
	marks          value.DecimalMarks // of the chunk so far

	values    [Attribute]string
	predicted string // a verdict that no server gave
	exempt    bool

	keepsVerdicts bool // of rows that are exempt
	isCompared    bool
	fromBackend   int64 // the rejections in the chunk so far that were not the gateway's
	mapped
}

// set takes a value that is set.
func (r *row) set(uses []use, text string, batch *record.Batch) {
	for i := range uses {
		switch u := &uses[i]; {
		case u.operand > 0:
			r.operands[u.operand] = text
		case u.predicted:
			r.predicted = text
		case u.role != Attribute:
			r.values[u.role] = text
		default:
			r.exempt = r.exempt || u.attribute == record.API && text == limiter.ExemptAPI
			if u.read {
				batch.Packed = record.Pack(batch.Packed, u.attribute, text)
			}
		}
	}
}

// begin forgets what was set since the last event was added.
func (r *row) begin(batch *record.Batch) {
	r.values, r.predicted, r.exempt = [Attribute]string{}, "", false
	batch.Packed = batch.Packed[:batch.Pending()]
	clear(r.operands)
}

// add makes the event.
func (r *row) add(batch *record.Batch, line int) (bad *record.Error) {
	event := limiter.Event{Tokens: limiter.NoTokens}
	if r.columns != nil {
		r.setMapped(batch)
	}
	event.At, bad = r.time(batch, line)
	if bad != nil {
		return bad
	}
	if bad := cmp.Or(r.usage(&event, line), r.verdict(&event), r.noisy(&event),
		r.labels(&event, batch)); bad != nil {
		return bad
	}
	// Gateways log 0 for a request that they rejected, whose cost nobody knows. Our own files name the limit.
	if event.Observed == limiter.Rejected && event.Tokens == 0 && event.RejectedBy == 0 {
		event.Tokens = limiter.NoTokens
	}
	if event.Observed == limiter.Failed {
		batch.CountFailure(cmp.Or(r.values[Cause], "cause not given"), 1)
	}
	batch.Count(line)
	batch.Clock.Read(record.Instant{At: event.At, Line: line})
	batch.Add(event, line)
	return nil
}

func (r *row) time(batch *record.Batch, line int) (time.Duration, *record.Error) {
	text := r.values[Time]
	if at, isNumber, bad := r.marks.Time(text, r.timeUnit, line); isNumber {
		return at, bad
	}
	batch.Dated = true
	return r.times.Timestamp(text)
}

func (r *row) usage(event *limiter.Event, line int) (bad *record.Error) {
	if text := r.values[Tokens]; text != "" && text != unsetMark {
		event.Tokens, bad = value.ParseCount("tokens value", text, r.commaIsDecimal)
		if bad != nil {
			return bad
		}
	}
	if text := r.values[Latency]; text != "" && text != unsetMark {
		var isNumber bool
		event.Latency, isNumber, bad = r.marks.Seconds("latency", text, line)
		if bad == nil && (!isNumber || event.Latency < 0 || event.Latency > sim.MaxDuration) {
			bad = badLatency(text)
		}
	}
	if bad == nil && r.columns != nil {
		return r.mappedUsage(event, line)
	}
	return bad
}

func badLatency(text string) *record.Error {
	return record.Errorf("bad-number", "the latency %s is not a length of time from 0 to ten years",
		record.Excerpt(text)).
		WithFix("give the seconds from the request to the end of its response, or leave it empty")
}

func (r *row) verdict(event *limiter.Event) *record.Error {
	text := cmp.Or(r.values[Verdict], r.predicted)
	if text != "" && text[0] <= '9' && r.setStatus(event, text) {
		text = ""
	}
	for text != "" && !strings.EqualFold(text, event.Observed.String()) {
		if event.Observed == limiter.Dropped { // the last of them
			return record.Errorf("bad-verdict",
				"the verdict %s is none of admitted, rejected, exempt, failed and dropped", record.Excerpt(text)).
				WithFix("use one of those or an HTTP status code, or leave it empty")
		}
		event.Observed++
	}
	if r.columns != nil {
		r.applyOrigin(event)
	}
	switch {
	case r.exempt && !r.keepsVerdicts && event.Reaches():
		event.Observed = limiter.Exempt
	case r.values[Verdict] == "" && event.Reaches():
		event.Observed = limiter.Unknown
	}
	return nil
}

// setStatus reads a verdict from an HTTP status, and reports whether the text was one or was unset.
// Any status but a rejection's shows that the limiter let the request pass.
func (r *row) setStatus(event *limiter.Event, text string) bool {
	code, isStatus := mapping.StatusCode(text)
	switch {
	case !isStatus:
		return text == unsetMark
	case slices.Contains(r.rejecting, code), r.rejecting == nil && code == http.StatusTooManyRequests:
		event.Observed = limiter.Rejected
	default:
		event.Observed = limiter.Admitted
	}
	return true
}

func (r *row) noisy(event *limiter.Event) *record.Error {
	switch strings.ToLower(r.values[Noisy]) {
	case "", "false", "0", "no", "n", "f":
	case "true", "1", "yes", "y", "t":
		event.Noisy = true
	default:
		return record.Errorf("bad-noisy", "noisy is %s, which is neither true nor false",
			record.Excerpt(r.values[Noisy])).
			WithFix("write true or false, or 1 or 0, which no spreadsheet translates; or leave it empty")
	}
	return nil
}

func (r *row) labels(event *limiter.Event, batch *record.Batch) *record.Error {
	stream := batch.Streams.Number(r.values[Stream])
	server := batch.Servers.Number(r.values[Server])
	rejectedBy := 0
	if event.Observed == limiter.Rejected {
		rejectedBy = batch.RejectedBy.Number(r.values[RejectedBy])
	}
	event.Stream, event.Replica, event.RejectedBy = uint16(stream), uint8(server), uint16(rejectedBy)
	return record.CheckLabels(stream, server, rejectedBy)
}
