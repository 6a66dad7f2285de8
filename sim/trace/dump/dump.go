// Package dump estimates traffic from the stored Events that kubectl prints, in JSON or YAML.
package dump

import (
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/chunked"
	"github.com/ratelab/ratelab/internal/filetype"
	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/jsondoc"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// Dumps is the record.Family of dumps.
type Dumps struct {
	trace     *record.Trace
	stored    chunked.Slice[storedEvent]
	truncated map[*record.File]bool   // YAML that stops before the keys that kubectl prints last
	paged     map[*record.Format]bool // one page of the API's answer

	guessedExempt int64
}

// A storedEvent is an Event from a dump. It stands for count writes, from At until last.
type storedEvent struct {
	limiter.Event
	series
	file int32
}

// A series is the repeats of one Event.
type series struct {
	id    uint64 // a hash of what identifies the Event, or 0
	last  time.Duration
	count int32
}

// New returns the family for one trace.
func New(trace *record.Trace) *Dumps {
	return &Dumps{trace: trace, truncated: map[*record.File]bool{}, paged: map[*record.Format]bool{}}
}

func (d *Dumps) newFormat() *record.Format {
	return &record.Format{Name: "dump of events", Kind: record.Snapshot, Family: d, UnreadableFix: dumpAgain}
}

// JSON returns the format of a dump in JSON.
func (d *Dumps) JSON(head string) *record.Format {
	format := d.newFormat()
	format.Cut = record.CutLines
	format.NewParser = func() record.Parser { return &parser{dumps: d} }
	first, _ := filetype.FirstLines(head)
	if jsondoc.Is(head) || !jsonscan.IsObject(first) || strings.Contains(first, `"items"`) {
		format.Cut = new(jsondoc.Cutter).Cut
	}
	metadata := jsonscan.Member(strings.TrimSpace(head), "metadata")
	d.paged[format] = jsonscan.Text(jsonscan.Member(metadata, "continue")) != ""
	return format
}

// YAML returns the format of a dump in YAML.
func (d *Dumps) YAML() *record.Format {
	format := d.newFormat()
	format.ReadAll = d.readYAML
	return format
}

type parser struct {
	dumps  *Dumps
	times  value.TimeParser
	series []series // one for each event of the batch
}

// Merge keeps the Events of the batch that was last parsed.
func (p *parser) Merge(batch *record.Batch, file *record.File) {
	for i, event := range batch.Events {
		p.dumps.stored.Add(storedEvent{event, p.series[i], int32(file.Index)})
	}
	p.series = p.series[:0]
}

// Finish spreads each Event's repeats evenly between the times that it was first and last seen.
func (d *Dumps) Finish() *record.Error {
	for _, file := range d.trace.FilesOf(d) {
		file.Attributes = slices.Concat(record.KnownNames[:record.User], record.KnownNames[record.API:])
	}
	total := record.Total(d.trace.FilesRead()).Kept - int64(d.stored.Len())
	d.dropStaleCopies()
	for i := range d.stored.Len() {
		total += int64(d.stored.At(i).count)
	}
	if total > sim.MaxTraceEvents {
		return record.PastLimit(sim.MaxTraceEvents, "event").
			WithFix("the Events' counts add up to that; dump fewer namespaces")
	}
	for i := range d.stored.Len() {
		s := d.stored.At(i)
		if s.Observed == limiter.Exempt && s.count > 0 {
			d.guessedExempt++
		}
		span, steps := s.last-s.At, time.Duration(max(1, s.count-1))
		for step := range time.Duration(s.count) {
			event := s.Event
			event.At += span/steps*step + span%steps*step/steps
			d.trace.Events.Add(event)
		}
	}
	return nil
}

// dropStaleCopies keeps one copy of an Event that several dumps hold: the one with the highest count.
func (d *Dumps) dropStaleCopies() {
	seen := make(map[uint64]*storedEvent, d.stored.Len())
	for i := range d.stored.Len() {
		s := d.stored.At(i)
		first := seen[s.id]
		if first == nil || s.id == 0 {
			seen[s.id] = s
			continue
		}
		d.trace.CountDuplicate(int(first.file), int(s.file))
		if s.count > first.count {
			*first = *s
		}
		s.count = 0
	}
}

// Report says that the result is an estimate, and warns of dumps that are incomplete.
func (d *Dumps) Report() {
	d.trace.Warn("estimate", "This result is an estimate. A dump has counts but no arrival times, "+
		"so each event's repeats were spread evenly between first and last seen. "+
		"It also counts repeats that clients never sent, and is missing events that expired or were rejected.")
	if n := d.guessedExempt; n > 0 {
		d.trace.WarnFirst("exempt-guess",
			"A guess: %s counted as exempt for having an eventTime and no firstTimestamp, "+
				"as those written through events.k8s.io do. "+
				"A client can also write such an Event through the core API, "+
				"where it is limited. Only an audit log shows which API was used.", words.Count(n, "stored Event"))
	}
	if len(d.trace.FilesRead(record.Log)) > 0 {
		d.trace.Warn("dump-and-log", "A dump and an audit log were merged, so an event that both hold counts twice. "+
			"Replay the log alone.")
	}
	for _, file := range d.trace.FilesOf(d) {
		if d.truncated[file] {
			d.trace.WarnFirst("dump-truncated",
				"%s may be truncated, because it is missing the keys with which kubectl "+
					"ends a dump: kind after a list's items, or kind and metadata in an Event.", file.Name)
		}
		if d.paged[file.Format] {
			d.trace.WarnFirst("dump-truncated",
				"%s is one page of a longer list, because it has metadata.continue. "+
					"Unless the other pages were given too, events are missing; "+
					"kubectl get events -A -o json gets them all.", file.Name)
		}
	}
}

// WhyEmpty suggests a wider dump.
func (d *Dumps) WhyEmpty() *record.Error {
	return record.Errorf("no-events", "this dump holds no events").
		WithFix("dump every namespace, with kubectl get events -A -o json")
}

// HowToRecord says how to learn who wrote the events.
func (d *Dumps) HowToRecord() string {
	return "A dump does not say who wrote an event: replay an audit log that has writes to events at level Request."
}
