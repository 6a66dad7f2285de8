// Package audit reads Kubernetes audit logs: their writes to events, or all of their requests.
package audit

import (
	"slices"

	"github.com/ratelab/ratelab/sim/trace/jsondoc"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/requests"
	"github.com/ratelab/ratelab/sim/trace/wrapper"
)

// Logs is the record.Family of audit logs.
type Logs struct {
	// KeepLatencies gives each event the time until its stageTimestamp, at a cost in memory.
	KeepLatencies bool
	// AllFairnessRejections also looks for 429s in the lines that are not about writes to events.
	AllFairnessRejections bool

	trace      *record.Trace
	rejectedBy func(message string) []string
	keepsKey   bool // some attribute of an Event's source or involved object is kept

	requests *requests.Log // nil unless all requests are read, which takes the place of the writes

	writes heldWrites
	counts
	keys       keyCounts
	unfinished int64 // the writes that no log shows as completed
	hidden     hiddenTries

	provider *wrapper.Provider // nil unless a log shows one
	wrapped  []wrappedFile
	sources  sources
}

// New returns the family for one trace. The function rejectedBy returns the limits that a 429's message names.
func New(trace *record.Trace, rejectedBy func(message string) []string) *Logs {
	keepsKey := slices.ContainsFunc(record.KnownNames[record.SourceComponent:], trace.Attributes.KeepsName)
	return &Logs{trace: trace, rejectedBy: rejectedBy, keepsKey: keepsKey}
}

// Format returns the format of a log that starts with some text.
func (l *Logs) Format(head string) *record.Format {
	l.noteProvider(head)
	format := &record.Format{
		Name: "audit log", Kind: record.Log, Family: l, MaxEvents: l.maxEvents(),
		NewParser:     func() record.Parser { return &parser{logs: l, attributes: l.trace.Attributes} },
		UnreadableFix: "copy the log again, with each audit event whole and on a line of its own",
	}
	if jsondoc.Is(head) {
		format.Cut = new(jsondoc.Cutter).Cut
	} else {
		format.Cut, format.CanSkipRest, format.RecordStart = record.CutLines, canSkipRest, wrapper.EventStart
	}
	if l.requests != nil {
		format.CanSkipRest = nil
	}
	return format
}

// maxEvents is how many writes, or how many lines about requests, can be held in 4 GB.
func (l *Logs) maxEvents() int64 {
	if l.requests != nil {
		return 20_000_000
	}
	return 50_000_000
}

// Finish turns the writes into events.
func (l *Logs) Finish() *record.Error {
	if bad := l.finishWrapped(); bad != nil {
		return bad
	}
	if l.requests != nil {
		l.requests.Finish(l.trace.FilesOf(l))
		return nil
	}
	l.unfinished = l.countUnfinished()
	l.trace.RejectedByFairness = l.countRejectedByFairness()
	l.addEvents()
	attributes := record.KnownNames[:]
	if l.keys.mostlyLost() {
		attributes = attributes[:record.SourceComponent]
	}
	for _, file := range l.trace.FilesOf(l) {
		file.Attributes = attributes
	}
	return nil
}

// A skipReason is why a record is not replayed.
type skipReason uint8

const (
	keep skipReason = iota // it is replayed
	notWrite
	notComplete
	notEvents
	dryRun
	fairness
	failedEarly
	noStatus
	notAnswered
	unauthenticated
	skipReasonCount
)

var skipReasonTexts = [skipReasonCount]string{
	notWrite:    "reads and deletes",
	notComplete: "earlier stages of writes",
	notEvents:   "writes to other resources",
	dryRun:      "dry runs",
	fairness:    "429s from priority and fairness",
	failedEarly: "writes that failed before the limiter",
	noStatus:    "writes with no responseStatus.code",

	notAnswered:     "RequestReceived stages",
	unauthenticated: "requests with no user, which are turned away before any limit",
}

// counts is what a chunk, or all the logs, show besides the writes that are replayed.
type counts struct {
	skipped    [skipReasonCount]int64
	begun      []request // the writes whose completion is not in the same chunk
	skippedIDs []uint64  // of the writes that completed and were skipped
	fairness   []request // the writes that API Priority and Fairness rejected
	guesses    [guessKinds]int64
	triedTwice int64
	namespaces []string // the first few that have writes to core events
}

func (c *counts) join(next *counts) {
	for reason, n := range next.skipped {
		c.skipped[reason] += n
	}
	c.begun = append(c.begun, next.begun...)
	c.skippedIDs = append(c.skippedIDs, next.skippedIDs...)
	c.fairness = append(c.fairness, next.fairness...)
	for guess, n := range next.guesses {
		c.guesses[guess] += n
	}
	c.triedTwice += next.triedTwice
	for _, namespace := range next.namespaces {
		c.seeCoreWrite(namespace)
	}
}
