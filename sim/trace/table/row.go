package trace

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A row gathers one event's values, from CSV or JSON Lines.
type row struct {
	commaIsDecimal bool
	times          timeParser

	values    [roleAttribute]string
	predicted string // a verdict that no server gave
	exempt    bool
}

// set takes a value that is set.
func (r *row) set(uses []use, value string, p *part) {
	for i := range uses {
		switch u := &uses[i]; {
		case u.predicted:
			r.predicted = value
		case u.role != roleAttribute:
			r.values[u.role] = value
		default:
			r.exempt = r.exempt || u.attribute == attrAPI && value == limiter.ExemptAPI
			if u.read {
				p.packed = pack(p.packed, u.attribute, value)
			}
		}
	}
}

// begin forgets what was set since the last event was added.
func (r *row) begin(p *part) {
	r.values, r.predicted, r.exempt, p.packed = [roleAttribute]string{}, "", false, p.packed[:p.pending()]
}

// add makes the event.
func (r *row) add(p *part, line int) (f *fault) {
	event := limiter.Event{Tokens: limiter.NoTokens}
	if event.At, f = r.time(p, line); f != nil {
		return f
	}
	if f = cmp.Or(r.usage(&event, p, line), r.verdict(&event), r.noisy(&event), r.labels(&event, p)); f != nil {
		return f
	}
	// Gateways log 0 for a request that they refused, whose cost nobody knows. Our own files name the limit.
	if event.Observed == limiter.Rejected && event.Tokens == 0 && event.RejectedBy == 0 {
		event.Tokens = limiter.NoTokens
	}
	if event.Observed == limiter.Failed {
		p.countCause(cmp.Or(r.values[roleCause], "cause not given"), 1)
	}
	p.record(line)
	p.clock.read(instant{event.At, line})
	p.add(event, line)
	return nil
}

func (r *row) time(p *part, line int) (time.Duration, *fault) {
	text := r.values[roleTime]
	if at, isNumber, f := p.marks.seconds("time", text, line); isNumber {
		return at, f
	}
	p.dated = true
	return r.times.timestamp(text)
}

func (r *row) usage(event *limiter.Event, p *part, line int) (f *fault) {
	if text := r.values[roleTokens]; text != "" {
		if event.Tokens, f = parseCount("tokens value", text, r.commaIsDecimal); f != nil {
			return f
		}
	}
	if text := r.values[roleLatency]; text != "" {
		var isNumber bool
		event.Latency, isNumber, f = p.marks.seconds("latency", text, line)
		if f == nil && (!isNumber || event.Latency < 0 || event.Latency > sim.MaxDuration) {
			f = newFault("bad-number", "the latency %s is not a number of seconds from 0 to ten years", excerpt(text)).
				fix("give the seconds from the request to the end of its response, or leave it empty")
		}
	}
	return f
}

func (r *row) verdict(event *limiter.Event) *fault {
	text := cmp.Or(r.values[roleVerdict], r.predicted)
	for text != "" && !strings.EqualFold(text, event.Observed.String()) {
		if event.Observed == limiter.Failed {
			return newFault("bad-verdict", "the verdict %s is none of admitted, rejected, exempt and failed", excerpt(text)).
				fix("use one of those, or leave it empty")
		}
		event.Observed++
	}
	switch {
	case r.exempt && event.Observed != limiter.Failed:
		event.Observed = limiter.Exempt
	case r.values[roleVerdict] == "" && event.Reaches():
		event.Observed = limiter.Unknown
	}
	return nil
}

func (r *row) noisy(event *limiter.Event) *fault {
	switch strings.ToLower(r.values[roleNoisy]) {
	case "", "false", "0", "no", "n", "f":
	case "true", "1", "yes", "y", "t":
		event.Noisy = true
	default:
		return newFault("bad-noisy", "noisy is %s, which is neither true nor false", excerpt(r.values[roleNoisy])).fix("write true or false, or 1 or 0, which no spreadsheet translates; or leave it empty")
	}
	return nil
}

func (r *row) labels(event *limiter.Event, p *part) *fault {
	stream, server, refusal := p.streams.number(r.values[roleStream]), p.servers.number(r.values[roleServer]), 0
	if event.Observed == limiter.Rejected {
		refusal = p.refusals.number(r.values[roleRejectedBy])
	}
	event.Stream, event.Replica, event.RejectedBy = uint16(stream), uint8(server), uint16(refusal)
	return checkLabels(stream, server, refusal)
}

func checkLabels(streams, servers, refusals int) *fault {
	switch {
	case streams > sim.MaxStreams:
		return pastLimit(sim.MaxStreams, "stream").fix("rename the stream column, to make it an attribute")
	case servers > sim.MaxReplicas:
		return pastLimit(sim.MaxReplicas, "replica").fix("each value of server is a replica; rename that column, to make it an attribute")
	case refusals > math.MaxUint16:
		return pastLimit(math.MaxUint16, "different rejected_by value").fix("put only the names of limits there")
	}
	return nil
}
