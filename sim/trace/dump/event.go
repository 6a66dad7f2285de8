package trace

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A storedEvent is an Event from a dump. It stands for count writes, from At until last.
type storedEvent struct {
	limiter.Event
	dumpDetail
}

type dumpDetail struct {
	id    uint64 // a hash of what identifies the Event, or 0
	last  time.Duration
	count int32
	file  int32
}

// An item holds the fields that matter of an object in a dump, from either API group.
type item struct {
	key
	kind, namespace, name, uid                    string
	count, seriesCount                            string
	created, first, last, eventTime, lastObserved string
}

// field returns where a field is kept, or nil. A parent of "" is the object itself.
func (it *item) field(parent, name string) *string {
	switch parent + "." + name {
	case ".kind":
		return &it.kind
	case ".count", ".deprecatedCount":
		return &it.count
	case ".firstTimestamp", ".deprecatedFirstTimestamp":
		return &it.first
	case ".lastTimestamp", ".deprecatedLastTimestamp":
		return &it.last
	case ".eventTime":
		return &it.eventTime
	case "metadata.namespace":
		return &it.namespace
	case "metadata.name":
		return &it.name
	case "metadata.uid":
		return &it.uid
	case "metadata.creationTimestamp":
		return &it.created
	case "series.count":
		return &it.seriesCount
	case "series.lastObservedTime":
		return &it.lastObserved
	}
	return it.key.field(parent, name)
}

// holdsFields reports whether a member of an Event has fields that matter.
func holdsFields(member string) bool {
	_, names := keyFields(member)
	return names != nil || member == "metadata" || member == "series"
}

type dumpParser struct {
	attributes *attributes
	times      timeParser
}

func (c *collection) newJSONDumpParser() parser {
	d := &dumpParser{attributes: c.attributes}
	return func(c *chunk, p *part) *fault {
		for line, record := range c.records {
			if f := d.json(record, line, p, true); f != nil {
				return f.at(line)
			}
		}
		return nil
	}
}

const dumpAgain = "make the dump again, with kubectl get events -A -o json"

// json reads an Event. At the top of a file it may also be a list of them, or be wrapped by a watch.
func (d *dumpParser) json(record string, line int, p *part, atTop bool) *fault {
	var it item
	var wrapped []string
	isWrapper := false
	w := members(record)
	for w.next() {
		if w.key == "object" && atTop {
			isWrapper, wrapped = true, append(wrapped, w.value)
		}
		if w.key == "items" && atTop {
			isWrapper = true
			items := elements(w.value)
			for items.next() {
				wrapped = append(wrapped, items.value)
			}
			if !items.whole() && w.value != "null" {
				return notJSONDump()
			}
		}
		if field := it.field("", w.key); field != nil {
			*field = jsonText(w.value)
		}
		for inner := members(w.value); holdsFields(w.key) && inner.next(); {
			if field := it.field(w.key, inner.key); field != nil {
				*field = jsonText(inner.value)
			}
		}
	}
	if !w.whole() {
		return notJSONDump()
	}
	if !isWrapper {
		return d.add(&it, line, p)
	}
	for _, object := range wrapped {
		if f := d.json(object, line, p, false); f != nil {
			return f
		}
	}
	return nil
}

func notJSONDump() *fault {
	return newFault("bad-json", "this object is not valid JSON").fix(dumpAgain)
}

func (d *dumpParser) add(it *item, line int, p *part) *fault {
	// The items of the API's own EventList do not name their kind.
	kind := strings.TrimSpace(it.kind)
	isEvent := strings.EqualFold(kind, "Event") || kind == "" && slices.Contains(it.set[:], true)
	if !isEvent && (kind == "" || kind == "List" || kind == "EventList") {
		p.skipUnreadable(line, true)
		return nil
	}
	p.record(line)
	if !isEvent {
		p.skipped[otherKind]++
		return nil
	}
	count := int32(1)
	if text := cmp.Or(it.seriesCount, it.count); text != "" {
		n, f := parseCount("count", text, false)
		if f != nil {
			return f
		}
		count = max(1, n)
	}
	first, last, f := d.seen(it)
	if f != nil {
		return f
	}
	event := limiter.Event{At: first, Tokens: limiter.NoTokens}
	p.packed = d.attributes.pack(p.packed, attrNamespace, it.namespace)
	// Only clients of events.k8s.io set eventTime, and they may not set firstTimestamp.
	if it.eventTime != "" && it.first == "" {
		event.Observed, p.packed = limiter.Exempt, d.attributes.pack(p.packed, attrAPI, limiter.ExemptAPI)
	}
	p.packed = it.packWhole(p.packed, d.attributes)
	detail := dumpDetail{last: last, count: count}
	if it.name != "" {
		detail.id = (intern.Hash(it.namespace)*31+intern.Hash(it.name))*31 + intern.Hash(it.uid)
	}
	p.stored, p.dated = append(p.stored, detail), true
	p.add(event, line)
	p.extent.include(instant{last, line})
	return nil
}

// seen returns when an Event was first and last written.
func (d *dumpParser) seen(it *item) (first, last time.Duration, f *fault) {
	firstText := cmp.Or(it.first, it.eventTime, it.created, it.last)
	if firstText == "" {
		return 0, 0, newFault("bad-time", "this Event has no time at all").fix("keep firstTimestamp, lastTimestamp and eventTime in the dump")
	}
	if first, f = d.times.timestamp(firstText); f != nil {
		return 0, 0, f
	}
	if last, f = d.times.timestamp(cmp.Or(it.lastObserved, it.last, firstText)); f != nil {
		return 0, 0, f
	}
	// firstTimestamp is in whole seconds, but client-go ends a name with the same time in nanoseconds.
	exact, err := strconv.ParseInt(it.name[strings.LastIndexByte(it.name, '.')+1:], 16, 64)
	if err == nil && time.Duration(exact).Truncate(time.Second) == first {
		first = time.Duration(exact)
	}
	return first, max(first, last), nil
}

// spreadDumps spreads each Event's repeats evenly, and adds them to the rows.
func (c *collection) spreadDumps() *fault {
	c.dropStaleCopies()
	total := c.kept - int64(c.stored.length)
	for i := range c.stored.length {
		total += int64(c.stored.at(i).count)
	}
	if total > sim.MaxTraceEvents {
		return pastLimit(sim.MaxTraceEvents, "event").fix("the Events' counts add up to that; dump fewer namespaces")
	}
	for i := range c.stored.length {
		s := c.stored.at(i)
		span, steps := s.last-s.At, time.Duration(max(1, s.count-1))
		for step := range time.Duration(s.count) {
			event := s.Event
			event.At += span/steps*step + span%steps*step/steps
			c.rows.add(event)
		}
	}
	return nil
}

// dropStaleCopies counts an Event that several dumps hold once, at its fullest.
func (c *collection) dropStaleCopies() {
	seen := make(map[uint64]*storedEvent, c.stored.length)
	for i := range c.stored.length {
		s := c.stored.at(i)
		first := seen[s.id]
		if first == nil || s.id == 0 {
			seen[s.id] = s
			continue
		}
		if c.countRepeat(first.file, s.file); s.count > first.count {
			*first = *s
		}
		s.count = 0
	}
}
