package record

import (
	"strings"
	"unsafe"
)

// ChunkSize is small enough for a chunk to be parsed while it is still in the processor's cache.
// Smaller ones cost more to hand from one goroutine to another.
const ChunkSize = 512 << 10

// A Chunk is a run of whole records. Its text is valid until its batch has been merged.
type Chunk struct {
	Text  string
	Line  int    // of the text's start
	Spans []Span // the records, if they are not simply the lines
	Last  bool   // the file ends here
}

// A Span is where a record is in a chunk's text.
type Span struct{ From, To int }

// Records yields each record and its line.
func (c *Chunk) Records(yield func(line int, record string) bool) {
	line, counted := c.Line, 0
	if c.Spans != nil {
		for _, s := range c.Spans {
			line += strings.Count(c.Text[counted:s.From], "\n")
			counted = s.From
			if !yield(line, c.Text[s.From:s.To]) {
				return
			}
		}
		return
	}
	for text := range strings.Lines(c.Text) {
		record := strings.TrimSpace(text)
		if record != "" && !yield(line, record) {
			return
		}
		line++
	}
}

// CutLines is the Format.Cut of a file that has a record on each line.
func CutLines(text string, last bool, _ *Chunk) (int, *Error) {
	if last {
		return len(text), nil
	}
	return strings.LastIndexByte(text, '\n') + 1, nil
}

// View returns bytes as a string without copying them. Whatever outlives the bytes must be cloned.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
