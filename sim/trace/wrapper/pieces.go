package wrapper

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/jsonscan"
)

// A container runtime splits a line that is longer than 16 KiB. CRI tags each piece but the last with P.
// Docker ends only the last with a line break, which shippers take off.

// pieceFields are the keys of a record that hold a container's output, and so may hold a piece.
var pieceFields = []string{"log", "message"}

// An ending is what a wrapper says of whether a piece is the last of its line.
type ending uint8

const (
	unknownEnding ending = iota
	lastPiece
	partialPiece
)

// criHeaderSize is enough for the longest time, stream and tag.
const criHeaderSize = len("2006-01-02T15:04:05.999999999+07:00 stdout F ")

type criEntry struct {
	stream, text string
	ending       ending
}

// cutCRI reads a line such as "2026-03-14T09:26:53.5Z stdout F text".
func cutCRI(line string) (entry criEntry, ok bool) {
	const shortestTime = len("2006-01-02T15:04:05Z")
	if len(line) <= shortestTime || line[4] != '-' || line[10] != 'T' {
		return entry, false
	}
	_, rest, _ := strings.Cut(line[:min(len(line), criHeaderSize)], " ")
	const streamAndTag = len("stdout F")
	if len(rest) < streamAndTag {
		return entry, false
	}
	switch rest[:streamAndTag] {
	case "stdout F":
		entry = criEntry{ending: lastPiece}
	case "stdout P":
		entry = criEntry{ending: partialPiece}
	case "stderr F":
		entry = criEntry{stream: "stderr", ending: lastPiece}
	case "stderr P":
		entry = criEntry{stream: "stderr", ending: partialPiece}
	default:
		return entry, false
	}
	entry.text = line[min(len(line), strings.IndexByte(line, ' ')+streamAndTag+2):]
	return entry, true
}

func isCRILine(line string) bool {
	_, ok := cutCRI(line)
	return ok
}

// A pieceSource is one stream of one container. The pieces of different ones may be interleaved.
type pieceSource struct {
	replica, stream string
	layer           int
}

// pieces is a line that has begun.
type pieces struct {
	text    []byte
	line    int
	replica Replica
	scans   int
}

// piece takes some of a container's output, and searches each line once it is whole.
func (s *scanner) piece(source pieceSource, text string, line int, end ending) {
	source.layer = s.layer
	begun := s.out.pieces[source]
	if begun != nil && strings.HasPrefix(text, EventStart) { // the rest of the line before is missing
		s.search(view(begun.text), begun.line)
		begun = nil
	}
	if begun != nil {
		begun.text = append(begun.text, text...)
		text, line = view(begun.text), begun.line
	}
	if end == lastPiece || end == unknownEnding && !begun.continues(text) || len(text) >= MaxRecord {
		delete(s.out.pieces, source)
		s.search(text, line)
	} else if begun == nil {
		replica := s.out.rows[len(s.out.rows)-1].replica
		s.out.pieces[source] = &pieces{text: []byte(text), line: line, replica: replica}
	}
}

// continues reports whether a line so far is only the start of a JSON object. The receiver is nil for a first piece.
func (p *pieces) continues(text string) bool {
	switch {
	case !strings.HasPrefix(text, `{"`) || strings.HasSuffix(text, "\n"):
		return false
	case !strings.HasSuffix(text, "}"):
		return true
	case p != nil:
		// To scan a long line again for each piece would take quadratic time. The next event will end it.
		const mostScans = 64
		p.scans++
		if p.scans > mostScans {
			return true
		}
	}
	return jsonscan.ValueEnd(text, 0) < 0
}

// endPieces hands on the events whose last piece never came, for the audit reader to count.
func (o *output) endPieces() {
	byLine := func(a, b *pieces) int { return cmp.Or(a.line-b.line, strings.Compare(view(a.text), view(b.text))) }
	for _, begun := range slices.SortedFunc(maps.Values(o.pieces), byLine) {
		if text := view(begun.text); mentionsEvent(text) {
			o.add(text, begun.line, false).Replica = begun.replica
		}
	}
}
