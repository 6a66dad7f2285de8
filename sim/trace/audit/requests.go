package audit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/chunked"
	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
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

// requests holds every request of the logs, for a limiter that decides them all.
type requests struct {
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

// A requestLine is one of the lines about a request.
type requestLine struct {
	event      limiter.Event
	id         uint64
	source     *source // in a wrapper, which says its replica once every file has been read
	file, name int32
	watch      int32 // an index into requests.watches, or -1
	complete   bool
}

type watch struct {
	limiter.APIRequest
	replica uint8
	end     time.Duration // limiter.Forever if the line is not the watch's last
}

// ReadAllRequests makes the logs give every request, and not only the writes to events.
func (l *Logs) ReadAllRequests(kind *limiter.AllRequests) {
	l.requests = &requests{trace: l.trace, kind: kind, verbs: map[string]bool{}}
	for i, name := range requestAttributes {
		l.requests.attributes[i], _ = l.trace.Attributes.Number(name)
	}
}

func isWrite(verb string) bool {
	return verb == "create" || verb == "update" || verb == "patch" || verb == "delete"
}

// merge keeps the lines of one chunk.
func (rs *requests) merge(events []limiter.Event, parsed []parsedRequest, file *record.File) {
	for i, event := range events {
		r := &parsed[i]
		line := requestLine{
			event: event, id: r.id, source: r.source, file: int32(file.Index),
			name: -1, watch: -1, complete: r.complete,
		}
		if isWrite(r.Verb) {
			line.name = rs.names.Copy(r.Name)
		}
		if r.watching {
			w := watch{end: limiter.Forever, APIRequest: limiter.APIRequest{
				Verb: "watch", Resource: strings.Clone(r.Resource), Namespace: strings.Clone(r.Namespace),
				Name: strings.Clone(r.Name), Query: strings.Clone(r.Query),
			}}
			if r.complete {
				w.end = r.logged
			}
			line.watch, rs.watches = int32(len(rs.watches)), append(rs.watches, w)
		}
		if r.waited > longQueueWait {
			rs.slowed++
		}
		rs.lines.Add(line)
	}
}

// finish turns the lines into one event for each request.
func (rs *requests) finish(files []*record.File) {
	for line := range rs.lines.All {
		if line.source != nil {
			line.event.Replica = line.source.replica
		}
	}
	rs.lines.Sort(func(l *requestLine) int64 { return int64(l.event.At) })
	rs.joinLines()
	described := rs.describeSenders()
	rs.fillLatencies(described)
	rs.countWatchers(described)
	logStart := record.Total(files).Clock.First.At
	for line := range rs.lines.All {
		if line.event.At < logStart-longestRequest {
			rs.skip(line, "ends of watches and streams that began before the log")
		} else {
			rs.trace.Events.Add(line.event)
		}
	}
	for _, file := range files {
		file.Attributes = requestAttributes[:]
	}
	rs.lines, rs.names, rs.watches = chunked.Slice[requestLine]{}, intern.Table{}, nil
}

func (rs *requests) skip(line *requestLine, why string) {
	rs.trace.Files[line.file].Kept--
	rs.trace.Files[line.file].Skip(why, 1)
}

// joinLines keeps one line for each request. The lines of a request share its auditID and its time of arrival.
func (rs *requests) joinLines() {
	kept := 0
	var at time.Duration
	seen := map[uint64]*requestLine{} // at that time
	for line := range rs.lines.All {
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
			seen[line.id] = rs.lines.At(kept)
			*rs.lines.At(kept) = *line
			kept++
		case first.complete == line.complete:
			rs.trace.CountDuplicate(int(first.file), int(line.file))
		default:
			rs.joinStages(first, line)
			rs.skip(line, "other stages of the same requests")
		}
	}
	rs.lines.Truncate(kept)
}

// joinStages takes the latency from the line that says a response started, and a watch's end from the other.
func (rs *requests) joinStages(kept, other *requestLine) {
	if !other.complete {
		kept.event.Latency = other.event.Latency
	} else if other.watch >= 0 {
		kept.watch = other.watch
	}
}

// describeSenders returns the verb, resource and namespace of each sender.
func (rs *requests) describeSenders() []limiter.APIRequest {
	described := make([]limiter.APIRequest, rs.trace.Senders.Len())
	for sender, packed := range rs.trace.Senders.Texts() {
		r := &described[sender]
		for attribute, value := range record.Unpack(packed) {
			switch attribute {
			case rs.attributes[verbAttribute]:
				r.Verb, rs.verbs[value] = value, true
			case rs.attributes[resourceAttribute]:
				r.Resource = value
			case rs.attributes[namespaceAttribute]:
				r.Namespace = value
			}
		}
	}
	return described
}

type meanLatency struct{ sum, count float64 }

func (m *meanLatency) add(more meanLatency) { m.sum, m.count = m.sum+more.sum, m.count+more.count }

// fillLatencies gives a request whose duration is unknown, as a rejected one's is, the mean of those most like it.
func (rs *requests) fillLatencies(described []limiter.APIRequest) {
	bySender := make([]meanLatency, len(described))
	for line := range rs.lines.All {
		event := &line.event
		if event.Latency != unknownLatency && event.Latency <= longestRequest {
			bySender[event.Sender].add(meanLatency{float64(event.Latency), 1})
		}
	}
	type likeness struct{ verb, resource string }
	likenesses := func(r *limiter.APIRequest) [3]likeness {
		return [...]likeness{{r.Verb, r.Resource}, {verb: r.Verb}, {}}
	}
	alike := map[likeness]meanLatency{}
	for sender := range described {
		for _, like := range likenesses(&described[sender]) {
			mean := alike[like]
			mean.add(bySender[sender])
			alike[like] = mean
		}
	}
	for line := range rs.lines.All {
		if line.event.Latency != unknownLatency {
			continue
		}
		mean := bySender[line.event.Sender]
		for _, like := range likenesses(&described[line.event.Sender]) {
			if mean.count == 0 {
				mean = alike[like]
			}
		}
		line.event.Latency = time.Duration(mean.sum / max(1, mean.count))
		if line.event.Observed != limiter.Rejected && line.watch < 0 {
			rs.guessed++
		}
	}
}

// countWatchers adds to each write's sender the watches that were open on its server when it arrived.
func (rs *requests) countWatchers(described []limiter.APIRequest) {
	var ending []*watch
	for line := range rs.lines.All {
		if line.watch >= 0 {
			w := &rs.watches[line.watch]
			w.end, w.replica = max(w.end, line.event.At+1), line.event.Replica
			ending = append(ending, w)
		}
	}
	slices.SortFunc(ending, func(a, b *watch) int { return cmp.Compare(a.end, b.end) })
	var open [sim.MaxReplicas + 1]limiter.Watches
	for replica := range open {
		open[replica] = rs.kind.NewWatches()
	}
	withWatchers := map[[2]int32]int32{}
	for line := range rs.lines.All {
		event := &line.event
		for ; len(ending) > 0 && ending[0].end <= event.At; ending = ending[1:] {
			open[ending[0].replica].Close(&ending[0].APIRequest)
		}
		if line.watch >= 0 {
			open[event.Replica].Open(&rs.watches[line.watch].APIRequest)
		}
		if line.name < 0 {
			continue
		}
		write := &described[event.Sender]
		write.Name = rs.names.Text(line.name)
		watchers := open[event.Replica].Count(write)
		key := [2]int32{event.Sender, int32(watchers)}
		if _, known := withWatchers[key]; !known {
			packed := []byte(rs.trace.Senders.Text(event.Sender))
			packed = record.Pack(packed, rs.attributes[watchersAttribute], strconv.Itoa(watchers))
			withWatchers[key] = rs.trace.Senders.ID(string(packed))
		}
		event.Sender = withWatchers[key]
	}
}

// longQueueWait is a wait that shows a server to have been short of seats.
const longQueueWait = 100 * time.Millisecond

// allRequestsRule logs all that a replay of every request needs.
const allRequestsRule = `- level: Metadata
  omitStages: [RequestReceived]`

// report says what the logs cannot show.
func (rs *requests) report() {
	rs.trace.Note("Every request of the audit log is replayed. Those that the audit policy leaves out took seats too, " +
		"as did watches that were open throughout, and are not counted.")
	if !rs.verbs["get"] && !rs.verbs["list"] {
		rs.warn("no-reads", "The log has no get or list at all, so its audit policy may leave out most requests, "+
			"and a real server may reject more.")
	}
	if rs.slowed > 0 {
		rs.warn("log-queued", "The log was itself throttled: it shows that "+words.Count(rs.slowed, "request")+
			" waited over 100 ms for seats. Waits that it does not show pass for work, which overstates the demand.")
	}
	if rs.guessed > 0 {
		rs.warn("durations-guessed", "The log has no stageTimestamp for "+words.Count(rs.guessed, "request")+
			", so their durations are guessed from the others'. Keep that field when you filter or export the log.")
	}
}

func (rs *requests) warn(rule, message string) {
	finding := limiter.Finding{Rule: rule, Message: message, Headline: limiter.AmongCaveats}
	rs.trace.Findings = append(rs.trace.Findings, finding)
}

func (rs *requests) whyEmpty(files []*record.File) *record.Error {
	lines := record.Total(files).Records
	if lines == 0 {
		return nil
	}
	return record.Errorf("no-events", "this audit log has %s but no answered request of a known user",
		words.Count(lines, "line")).
		WithFix("put this rule last under rules: in the file that --audit-policy-file names, "+
			"and restart kube-apiserver\n%s", allRequestsRule)
}
