// Package requests turns the lines of audit logs into one event for each request, with what decides its cost.
package requests

import (
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/chunked"
	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// The attributes of a request, as positions in requestAttributes.
const (
	userAttribute = iota
	groupsAttribute
	verbAttribute
	resourceAttribute
	namespaceAttribute
	queryAttribute
	watchersAttribute
)

var requestAttributes = [...]string{"user", "groups", "verb", "resource", "namespace", "query", "watchers"}

// longestRequest is a server's default timeout, which only watches and other streams outlast.
const longestRequest = time.Minute

// UnknownLatency is the Latency of a line that does not show one. Log.Finish replaces it.
const UnknownLatency = -1

// A Line is what a line of a log says besides its event. Its strings need last only until Log.Add returns.
type Line struct {
	limiter.APIRequest
	ID       uint64        // a hash of the auditID, or 0
	Replica  *uint8        // if set, it takes the place of the event's, and need not be known until Log.Finish
	Logged   time.Duration // when the line was written
	Waited   time.Duration // in a queue, if the line says so
	Complete bool          // this is the request's last line
	Watching bool          // it is a watch that the server accepted
}

// A Log holds every request of one trace's logs.
type Log struct {
	trace      *record.Trace
	kind       *limiter.AllRequests
	attributes [len(requestAttributes)]record.Attribute

	lines   chunked.Slice[requestLine]
	names   intern.Table // of the objects that are written
	watches []watch

	verbs   map[string]bool
	guessed int64 // the requests that were served, and whose duration the logs do not show
	slowed  int64 // those that the logs show to have waited long in a queue
}

// A requestLine is a Line as it is held.
type requestLine struct {
	event      limiter.Event
	id         uint64
	replica    *uint8 // as in Line
	file, name int32
	watch      int32 // an index into Log.watches, or -1
	complete   bool
}

type watch struct {
	limiter.APIRequest
	replica uint8
	end     time.Duration // limiter.Forever if the line is not the watch's last
}

// New returns an empty log for a kind of limiter.
func New(trace *record.Trace, kind *limiter.AllRequests) *Log {
	l := &Log{trace: trace, kind: kind, verbs: map[string]bool{}}
	for i, name := range requestAttributes {
		l.attributes[i], _ = trace.Attributes.Number(name)
	}
	return l
}

// Pack appends a request's attributes to a sender. The groups are a JSON list. It is safe for concurrent use.
func (l *Log) Pack(sender []byte, user, groups string, r *limiter.APIRequest) []byte {
	var room [256]byte
	joined := room[:0]
	for w := jsonscan.Elements(groups); w.Next(); {
		joined = append(append(joined, ';'), jsonscan.Text(w.Value)...)
	}
	values := [...]string{
		userAttribute: user, groupsAttribute: strings.TrimPrefix(record.View(joined), ";"), verbAttribute: r.Verb,
		resourceAttribute: r.Resource, namespaceAttribute: r.Namespace, queryAttribute: l.kind.ReduceQuery(r),
	}
	for i, value := range values {
		if value != "" {
			sender = record.Pack(sender, l.attributes[i], value)
		}
	}
	return sender
}

func isWrite(verb string) bool {
	return verb == "create" || verb == "update" || verb == "patch" || verb == "delete"
}

// Add keeps the lines of one chunk.
func (l *Log) Add(events []limiter.Event, parsed []Line, file *record.File) {
	for i, event := range events {
		r := &parsed[i]
		line := requestLine{
			event: event, id: r.ID, replica: r.Replica, file: int32(file.Index),
			name: -1, watch: -1, complete: r.Complete,
		}
		if isWrite(r.Verb) {
			line.name = l.names.Copy(r.Name)
		}
		if r.Watching {
			w := watch{end: limiter.Forever, APIRequest: limiter.APIRequest{
				Verb: "watch", Resource: strings.Clone(r.Resource), Namespace: strings.Clone(r.Namespace),
				Name: strings.Clone(r.Name), Query: strings.Clone(r.Query),
			}}
			if r.Complete {
				w.end = r.Logged
			}
			line.watch, l.watches = int32(len(l.watches)), append(l.watches, w)
		}
		if r.Waited > longQueueWait {
			l.slowed++
		}
		l.lines.Add(line)
	}
}

// Finish turns the lines into one event for each request.
func (l *Log) Finish(files []*record.File) {
	for line := range l.lines.All {
		if line.replica != nil {
			line.event.Replica = *line.replica
		}
	}
	l.lines.Sort(func(line *requestLine) int64 { return int64(line.event.At) })
	l.joinLines()
	described := l.describeSenders()
	l.fillLatencies(described)
	l.countWatchers(described)
	logStart := record.Total(files).Clock.First.At
	for line := range l.lines.All {
		if line.event.At < logStart-longestRequest {
			l.skip(line, "ends of watches and streams that began before the log")
		} else {
			l.trace.Events.Add(line.event)
		}
	}
	for _, file := range files {
		file.Attributes = requestAttributes[:]
	}
	l.lines, l.names, l.watches = chunked.Slice[requestLine]{}, intern.Table{}, nil
}

func (l *Log) skip(line *requestLine, why string) {
	l.trace.Files[line.file].Kept--
	l.trace.Files[line.file].Skip(why, 1)
}

// joinLines keeps one line for each request. The lines of a request share its auditID and its time of arrival.
func (l *Log) joinLines() {
	kept := 0
	var at time.Duration
	seen := map[uint64]*requestLine{} // at that time
	for line := range l.lines.All {
		if line.event.At != at {
			at = line.event.At
			if len(seen) > 8 {
				seen = map[uint64]*requestLine{} // clearing a map takes as long as it was ever large
			}
			clear(seen)
		}
		first := seen[line.id]
		switch {
		case first == nil || line.id == 0:
			seen[line.id] = l.lines.At(kept)
			*l.lines.At(kept) = *line
			kept++
		case first.complete == line.complete:
			l.trace.CountDuplicate(int(first.file), int(line.file))
		default:
			l.joinStages(first, line)
			l.skip(line, "other stages of the same requests")
		}
	}
	l.lines.Truncate(kept)
}

// joinStages takes the latency from the line that says a response started, and a watch's end from the other.
func (l *Log) joinStages(kept, other *requestLine) {
	if !other.complete {
		kept.event.Latency = other.event.Latency
	} else if other.watch >= 0 {
		kept.watch = other.watch
	}
}

// describeSenders returns the verb, resource and namespace of each sender.
func (l *Log) describeSenders() []limiter.APIRequest {
	described := make([]limiter.APIRequest, l.trace.Senders.Len())
	for sender, packed := range l.trace.Senders.Texts() {
		r := &described[sender]
		for attribute, value := range record.Unpack(packed) {
			switch attribute {
			case l.attributes[verbAttribute]:
				r.Verb, l.verbs[value] = value, true
			case l.attributes[resourceAttribute]:
				r.Resource = value
			case l.attributes[namespaceAttribute]:
				r.Namespace = value
			}
		}
	}
	return described
}
