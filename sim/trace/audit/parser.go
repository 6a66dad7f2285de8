package audit

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/requests"
	"github.com/ratelab/ratelab/sim/trace/value"
	"github.com/ratelab/ratelab/sim/trace/wrapper"
)

// A parser reads the chunks of one file, on one goroutine.
type parser struct {
	logs       *Logs
	attributes *record.Attributes
	times      value.TimeParser
	members    *memberReader // between begin and end

	source *source // of the current line, in a wrapper

	// These are about the current chunk.
	writes   []write         // one for each event of the batch
	attempts []attempt       // likewise
	requests []requests.Line // in their place, if all requests are read
	counts
}

// A request identifies a write across the lines, and the copies, of a log.
type request struct {
	id uint64 // a hash of the auditID, or 0
	at time.Duration
}

// Parse reads a chunk.
func (a *parser) Parse(c *record.Chunk, batch *record.Batch) *record.Error {
	a.begin()
	for line, text := range c.Records {
		if bad := a.record(text, line, batch, true); bad != nil {
			return bad.AtLine(line)
		}
	}
	a.end(batch)
	return nil
}

func (a *parser) begin() {
	a.members = spareReaders.Get().(*memberReader)
	a.writes, a.attempts, a.counts = a.writes[:0], a.attempts[:0], counts{}
	a.requests = a.requests[:0]
}

func (a *parser) end(batch *record.Batch) {
	spareReaders.Put(a.members)
	for why, n := range a.skipped {
		batch.Skip(skipReasonTexts[why], n)
	}
}

// Merge keeps the writes of the chunk that was last parsed.
func (a *parser) Merge(batch *record.Batch, file *record.File) {
	if a.logs.requests != nil {
		a.logs.requests.Add(batch.Events, a.requests, file)
		return
	}
	a.addHiddenTries(batch, file)
	a.keepWrites(batch, file)
}

// record takes an audit event. If it is a whole line, it may also be a list of events, or several run together.
func (a *parser) record(text string, line int, batch *record.Batch, isLine bool) *record.Error {
	e := entry{anyRequest: a.logs.requests != nil}
	text = strings.TrimSuffix(text, ",")
	why, scanned := e.scan(text, a.members)
	readable := scanned && strings.HasSuffix(text, "}")
	// The scan of a record that is skipped stops early, and so does not show that the line is whole.
	mayBeCut := !readable || why != keep && e.hasSecondID(text)
	switch {
	case readable && isLine && e.items != "":
		return a.list(e.items, line, batch)
	case isLine && mayBeCut && strings.HasPrefix(text, "{") && !gjson.Valid(text):
		if strings.Contains(text[1:], wrapper.EventStart) {
			return a.runTogether(text, line, batch)
		}
		if e.hasSecondID(text) {
			batch.SkipUnreadable(line, true)
			return nil
		}
	}
	if !readable || e.items != "" {
		harmless := scanned && e.items == "" && why != keep || !strings.Contains(text, `"`)
		batch.SkipUnreadable(line, !harmless)
		return nil
	}
	batch.Count(line)
	// Lines are written in the order of this time, so it shows gaps and steps in the log.
	logged := e.stageTimestamp(text)
	if logged == "" {
		logged = e.received
	}
	ended, bad := a.times.Timestamp(logged)
	if bad == nil && ended > record.EpochEra {
		batch.Clock.Read(record.Instant{At: ended, Line: line})
	}
	if why == keep && e.anyRequest {
		return a.request(&e, line, batch)
	}
	if why == keep {
		return a.write(&e, ended, line, batch)
	}
	if why == notComplete && e.stage == stageReceived && e.id != "" && parseURI(e.uri).isEvents() {
		a.begun = append(a.begun, request{intern.Hash(e.id), batch.Clock.Latest.At})
	}
	if a.logs.AllFairnessRejections && strings.Contains(text, "429") {
		a.members.read(text)
		if a.members.responseStatus().isFromFairness() {
			a.fairness = append(a.fairness, request{intern.Hash(e.id), ended})
		}
	}
	a.skipped[why]++
	return nil
}

func (a *parser) list(items string, line int, batch *record.Batch) *record.Error {
	w := jsonscan.Elements(items)
	for w.Next() {
		if bad := a.record(w.Value, line, batch, false); bad != nil {
			return bad
		}
	}
	if !w.Whole() && items != "null" {
		batch.SkipUnreadable(line, true)
	}
	return nil
}

// runTogether reads a line that lost its end, as when the disk filled, and so runs on into the next event.
func (a *parser) runTogether(text string, line int, batch *record.Batch) *record.Error {
	for text != "" {
		end := len(text)
		if next := strings.Index(text[1:], wrapper.EventStart); next >= 0 {
			end = 1 + next
		}
		if !gjson.Valid(text[:end]) {
			batch.SkipUnreadable(line, true)
		} else if bad := a.record(text[:end], line, batch, false); bad != nil {
			return bad
		}
		text = text[end:]
	}
	return nil
}

func (a *parser) write(e *entry, ended time.Duration, line int, batch *record.Batch) *record.Error {
	var r request
	if e.id != "" {
		r.id = intern.Hash(e.id)
	}
	o := e.outcome(a.logs.rejectedBy)
	a.complete(r.id, o.skip)
	exempt := e.group == limiter.ExemptAPI
	if !exempt {
		a.guesses[o.guess]++
		a.seeCoreWrite(e.namespace)
	}
	var bad *record.Error
	r.at, bad = a.receivedAt(e)
	if o.skip == fairness {
		a.fairness = append(a.fairness, r)
	}
	if o.skip != keep {
		a.skipped[o.skip]++
		return nil
	}
	if bad != nil {
		return bad
	}
	event := limiter.Event{At: r.at, Latency: max(0, ended-r.at), Tokens: limiter.NoTokens, Observed: o.verdict}
	event.RejectedBy = uint16(batch.RejectedBy.Number(o.rejectedBy))
	if exempt {
		event.Observed = limiter.Exempt
	}
	a.add(e, event, write{id: r.id, stored: o.stored}, line, batch)
	if o.twice && !exempt {
		a.triedTwice++
		a.add(e, event, write{id: 2 * r.id}, line, batch) // another ID, so that it is no duplicate of the first try
		a.attempts[len(a.attempts)-2].isTooLarge, a.attempts[len(a.attempts)-1].isTooLarge = true, true
	}
	return nil
}

func (a *parser) receivedAt(e *entry) (time.Duration, *record.Error) {
	if e.received == "" {
		return 0, record.Errorf("bad-time", "this write has no requestReceivedTimestamp").
			WithFix("keep that field when you filter or export the log")
	}
	return a.times.Timestamp(e.received)
}

func (a *parser) add(e *entry, event limiter.Event, detail write, line int, batch *record.Batch) {
	user, _ := e.all.sender()
	batch.Packed = a.attributes.Pack(batch.Packed, record.Namespace, e.namespace)
	batch.Packed = a.attributes.Pack(batch.Packed, record.User, user)
	batch.Packed = a.attributes.Pack(batch.Packed, record.API, e.group)
	batch.Packed = a.packKey(batch.Packed, e, &detail)
	a.writes = append(a.writes, detail)
	a.attempts = append(a.attempts,
		attempt{user: user, namespace: e.namespace, isCreate: e.verb == "create", source: a.source})
	batch.Dated = true
	batch.Add(event, line)
}

// complete pairs a write's last line with its first, which is nearly always just above it.
// The pairs that chunks or files separate are left to countUnfinished.
func (s *counts) complete(id uint64, skip skipReason) {
	const lookBack = 64
	for i := len(s.begun) - 1; i >= max(0, len(s.begun)-lookBack); i-- {
		if s.begun[i].id == id {
			s.begun = slices.Delete(s.begun, i, i+1)
			break
		}
	}
	if skip != keep {
		s.skippedIDs = append(s.skippedIDs, id)
	}
}
