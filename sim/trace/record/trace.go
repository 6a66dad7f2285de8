package record

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/store"
)

// A File is one input, and what reading it found.
type File struct {
	Name     string // for messages
	Index    int    // in Trace.Files
	Argument int    // which argument stands for it

	Format *Format // nil if it held nothing to read
	Stats

	// The file's Family sets these.
	Attributes   []string // the names of all that it has, kept or not
	HasTokens    bool     // it has a column for tokens, even if every cell is empty
	HasLatencies bool     // likewise for latencies
	FromGateway  bool     // it is in one of the gateways' formats
	NamesServers bool     // its records say which server they are from
	IsUnordered  bool     // it is a log whose lines a store has put in an order of its own
	IsLoad       bool     // a load wrote it, in the order of the answers, and perhaps as one shard of several
}

// A Trace is what has been read so far from all the files. Parser.Parse may use only its Attributes.
type Trace struct {
	Files      []*File
	Attributes *Attributes
	Senders    intern.Table // packed, by Event.Sender
	Events     store.Events
	// ServerNumber returns the Event.Replica of a server that a file names.
	ServerNumber func(f *File, name string) int

	Notes              []string
	Findings           []limiter.Finding
	RejectedByFairness int64 // as in sim.Traffic

	duplicates map[[2]*File]bool // the second file repeats events of the first
}

// Note says something about how the trace was read, unless it has been said.
func (t *Trace) Note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.Notes, note) {
		t.Notes = append(t.Notes, note)
	}
}

// Warn adds a finding: something about the input that could distort an answer.
func (t *Trace) Warn(rule, format string, args ...any) {
	message := words.Printable(fmt.Sprintf(format, args...))
	t.Findings = append(t.Findings, limiter.Finding{Rule: rule, Message: message})
}

// WarnFirst adds a finding that a report gives among its first lines, as it must a guess.
func (t *Trace) WarnFirst(rule, format string, args ...any) {
	t.Warn(rule, format, args...)
	t.Findings[len(t.Findings)-1].Headline = limiter.AfterPrediction
}

// FilesRead returns the files that held a trace: those of the given kinds, or else all of them.
func (t *Trace) FilesRead(kinds ...Kind) []*File {
	return slices.DeleteFunc(slices.Clone(t.Files), func(f *File) bool {
		return f.Format == nil || kinds != nil && !slices.Contains(kinds, f.Format.Kind)
	})
}

// FilesOf returns the files of one family.
func (t *Trace) FilesOf(family Family) []*File {
	return slices.DeleteFunc(t.FilesRead(), func(f *File) bool { return f.Format.Family != family })
}

// CountDuplicate records that an event of one file was dropped, because it was first seen in another or the same.
func (t *Trace) CountDuplicate(first, again int) {
	t.Files[again].Kept--
	t.Files[again].Skip("duplicates", 1)
	if t.duplicates == nil {
		t.duplicates = map[[2]*File]bool{}
	}
	t.duplicates[[2]*File{t.Files[first], t.Files[again]}] = true
}

// ShareEvents reports whether some event was in both files.
func (t *Trace) ShareEvents(a, b *File) bool {
	return t.duplicates[[2]*File{a, b}] || t.duplicates[[2]*File{b, a}]
}

// Dated reports whether times count from 1970, as timestamps and Unix seconds do.
func (t *Trace) Dated() bool {
	return slices.ContainsFunc(t.Files, func(f *File) bool { return f.Dated || f.Extent.Last.At > EpochEra })
}

// Period puts two of the trace's times into words.
func (t *Trace) Period(from, to time.Duration) string {
	if !t.Dated() {
		return fmt.Sprintf("from %s to %s", words.Clock(from), words.Clock(to))
	}
	first, last := WallClock(from).Format(time.DateTime), WallClock(to).Format(time.DateTime)
	last = strings.TrimPrefix(last, first[:len(time.DateOnly)+1])
	return fmt.Sprintf("from %s to %s UTC (%s)", first, last, words.Clock(to-from))
}
