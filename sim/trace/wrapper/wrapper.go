// Package wrapper finds Kubernetes audit events inside whatever a log store or a shipper put around them.
//
// There is one rule, and no reader for any vendor: an event may be anywhere in a JSON record, as an object or in a
// string; in a CSV cell; or after a line's prefix. The tables in replicas.go, pieces.go, exports.go and providers.go
// hold all that is known of particular tools.
//
// The JSON is walked by hand because an export is often one document of gigabytes, in which a line may be cut short.
// A library's tokenizer stops at such a line, and is slower: see BenchmarkTokenizer.
package wrapper

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// The stated limits.
const (
	// MaxRecord is the longest event, string or line, in bytes.
	MaxRecord = 256 << 20
	// MaxNames is how many different names of replicas one file may have.
	MaxNames = 10_000
	// MaxLayers is how many times an event may have been quoted or compressed.
	MaxLayers = 4
	// MaxDepth is how deep in a JSON record an event is looked for.
	MaxDepth = 64
)

// EventStart is how kube-apiserver begins every event.
const EventStart = `{"kind":"Event","apiVersion":"audit.k8s.io/v1"`

// An Event is an audit event that was found.
type Event struct {
	// From and To are its place in the batch's text. They are equal for a record that is too damaged to read.
	From, To int
	Line     int
	Replica  Replica

	bare    bool     // nothing was around it
	quoting *quoting // nil unless its text is still as it was quoted
	stamp   int      // where its key stageTimestamp then is
}

// A Batch is a run of events in the order of the file. Its text cannot be read until Unquote has been called.
type Batch struct {
	Text   []byte
	Events []Event

	spare []byte // memory for Unquote to reuse
}

// An Error is input that cannot be read any further.
type Error struct {
	Line         int
	PastLimit    bool
	Message, Fix string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Read finds the events in a file, given its start and then all of it. It hands over each full batch to swap, which
// returns one to fill next.
func Read(head string, in io.Reader, swap func(*Batch) (*Batch, error)) (Export, error) {
	out := newOutput(swap)
	s := &scanner{input: input{source: in, line: 1}, out: out}
	if separator, isCSV := csvSeparator(head); isCSV {
		s.csv(separator)
	} else {
		s.lines()
	}
	out.endPieces()
	out.flush()
	out.export.events = out.count()
	if s.err != nil && !errors.Is(s.err, io.EOF) {
		return out.export, s.err
	}
	return out.export, out.err
}

// Holds reports whether a file that starts with some text is an audit log in a wrapper.
func Holds(head string) bool {
	first := max(strings.Index(head, "auditID"), strings.Index(head, gzipInBase64))
	if first < 0 {
		return isAPIServerOutput(head)
	}
	const sampleSize = 32 << 10
	sample := head[:min(len(head), first+sampleSize)]
	var bare, wrapped int
	// The sample is likely to end within a record, which is no error here.
	_, _ = Read(sample, strings.NewReader(sample), func(b *Batch) (*Batch, error) {
		for _, e := range b.Events {
			switch {
			case e.From == e.To:
			case e.bare && e.Replica.Name == "":
				bare++
			default:
				wrapped++
			}
		}
		return b, nil
	})
	return wrapped > bare || bare == 0 && isAPIServerOutput(head)
}

// isAPIServerOutput knows a wrapper whose first events are still to come, or are in one long compressed string.
func isAPIServerOutput(head string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(head), "\n")
	isDocker := strings.HasPrefix(first, `{"log":"`) && strings.Contains(first, `","stream":"std`)
	isLambda := strings.Contains(head, `"awslogs"`) && strings.Contains(head, gzipInBase64)
	isCloudWatch := strings.Contains(head, `"logStream`) && strings.Contains(head, `"`+apiServerPrefix)
	return isCRILine(first) || isDocker || isLambda || isCloudWatch || strings.Contains(head, aksOperation)
}
