package dump

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/eventkey"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// An item holds the fields that matter of an object in a dump, from either API group.
type item struct {
	eventkey.Key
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
	return it.Field(parent, name)
}

// holdsFields reports whether a member of an Event has fields that matter.
func holdsFields(name string) bool {
	return eventkey.IsIn(name) || name == "metadata" || name == "series"
}

const dumpAgain = "make the dump again, with kubectl get events -A -o json"

func (d *parser) add(it *item, line int, batch *record.Batch) *record.Error {
	// The items of the API's own EventList do not name their kind.
	kind := strings.TrimSpace(it.kind)
	isEvent := strings.EqualFold(kind, "Event") || kind == "" && !it.IsEmpty()
	if !isEvent && (kind == "" || kind == "List" || kind == "EventList") {
		batch.SkipUnreadable(line, true)
		return nil
	}
	batch.Count(line)
	if !isEvent {
		batch.Skip("objects of other kinds", 1)
		return nil
	}
	count := int32(1)
	if text := cmp.Or(it.seriesCount, it.count); text != "" {
		n, bad := value.ParseCount("count", text, false)
		if bad != nil {
			return bad
		}
		count = max(1, n)
	}
	first, last, bad := d.seen(it)
	if bad != nil {
		return bad
	}
	attributes := d.dumps.trace.Attributes
	event := limiter.Event{At: first, Tokens: limiter.NoTokens}
	batch.Packed = attributes.Pack(batch.Packed, record.Namespace, it.namespace)
	// events.k8s.io requires eventTime and forbids firstTimestamp. The core API allows the same, so this is a guess.
	if it.eventTime != "" && it.first == "" {
		event.Observed = limiter.Exempt
		batch.Packed = attributes.Pack(batch.Packed, record.API, limiter.ExemptAPI)
	}
	batch.Packed = it.PackWhole(batch.Packed, attributes)
	detail := series{last: last, count: count}
	if it.name != "" {
		detail.id = (intern.Hash(it.namespace)*31+intern.Hash(it.name))*31 + intern.Hash(it.uid)
	}
	d.series = append(d.series, detail)
	batch.Dated = true
	batch.Add(event, line)
	batch.Extent.Include(record.Instant{At: last, Line: line})
	return nil
}

// seen returns when an Event was first and last written.
func (d *parser) seen(it *item) (first, last time.Duration, bad *record.Error) {
	firstText := cmp.Or(it.first, it.eventTime, it.created, it.last)
	if firstText == "" {
		return 0, 0, record.Errorf("bad-time", "this Event has no time at all").
			WithFix("keep firstTimestamp, lastTimestamp and eventTime in the dump")
	}
	first, bad = d.times.Timestamp(firstText)
	if bad != nil {
		return 0, 0, bad
	}
	last, bad = d.times.Timestamp(cmp.Or(it.lastObserved, it.last, firstText))
	if bad != nil {
		return 0, 0, bad
	}
	// firstTimestamp is in whole seconds, but client-go ends a name with the same time in nanoseconds.
	exact, err := strconv.ParseInt(it.name[strings.LastIndexByte(it.name, '.')+1:], 16, 64)
	if err == nil && time.Duration(exact).Truncate(time.Second) == first {
		first = time.Duration(exact)
	}
	return first, max(first, last), nil
}
