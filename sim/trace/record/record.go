// Package record is the contract between the trace loader and the formats that it reads.
//
// The loader cuts a file into Chunks of whole records. A format's Parsers turn chunks into Batches of events, side
// by side. The loader then merges the batches into one Trace in file order, so the number of cores changes no result.
package record

import (
	"context"
	"io"
)

// A Family is the formats whose files are finished together, such as all audit logs. One lives as long as one Trace.
// Its methods are called after every file has been read, and only if some file was of this family.
type Family interface {
	// Finish adds the events that were held back to Trace.Events, and sets each file's Attributes.
	Finish() *Error
	// Report adds notes and findings. The trace's events are sorted by then.
	Report()
	// WhyEmpty explains why the files held no events. It may return nil.
	WhyEmpty() *Error
	// HowToRecord says how to get attributes that the files do not have. It may return "".
	HowToRecord() string
}

// A Kind says what the order and the times of a file's records show.
type Kind uint8

// The kinds.
const (
	Log      Kind = iota // a server wrote the records in order, so a silence or a step back in time is suspect
	Snapshot             // the records count past events, whose times are estimated
	Table                // each record is an event, in any order
)

// A Format says how to read one file.
type Format struct {
	Name   string // for messages
	Kind   Kind
	Family Family

	// MaxEvents, if set, is fewer than sim.MaxTraceEvents, because an event takes more memory until Family.Finish.
	MaxEvents int64

	// Skip is the length of the text before the first record.
	Skip int
	// Cut returns the length of the whole records at the front of the text. It may list them in the chunk's Spans.
	// It is called in file order, and last is set for the end of the file.
	Cut func(text string, last bool, c *Chunk) (int, *Error)
	// NewParser returns a parser for one goroutine.
	NewParser func() Parser
	// ReadAll, if set, takes the place of Cut and NewParser, for a file that must be parsed in order.
	ReadAll func(ctx context.Context, in io.Reader, file *File, merge Merge) error

	// CanSkipRest, if set, reports whether the start of a very long line shows that the rest is not needed.
	// Skipping then ends at the next line, or at RecordStart.
	CanSkipRest func(start string) bool
	RecordStart string

	// NumbersServers is set if the Family gives events their replicas, with Trace.ServerNumber.
	NumbersServers bool

	// Check, if set, judges the file once all of it has been read.
	Check func(*File) *Error
	// UnreadableFix says what to do about a file in which most records cannot be read.
	UnreadableFix string
}

// A Parser turns chunks into batches. Each call of Parse is followed by one of Merge,
// so a parser can keep details of its own about the batch in between.
type Parser interface {
	// Parse runs beside the other parsers. The batch is empty at the start.
	Parse(*Chunk, *Batch) *Error
	// Merge runs alone and in file order, once the batch's events have the trace's numbers.
	// It adds the events to Trace.Events, or holds them back until Family.Finish.
	Merge(*Batch, *File)
}

// Merge gives the loader a batch that a parser has filled.
type Merge func(Parser, *Batch) *Error
