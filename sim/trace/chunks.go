package trace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/dustin/go-humanize"
)

const (
	chunkSize = 256 << 10 // small enough to be parsed while still in the cache
	// longLine is more than any event can be, for kube-apiserver takes at most 3 MiB in a request.
	longLine  = 8 << 20
	maxRecord = 256 << 20
)

// A chunk is a run of whole records. Its text is valid until its part has been merged.
type chunk struct {
	text  string
	line  int    // of the text's start
	spans []span // the records, if they are not simply the lines
	last  bool
}

type span struct{ from, to int }

// records yields each record and its line.
func (c *chunk) records(yield func(line int, record string) bool) {
	line, counted := c.line, 0
	if c.spans != nil {
		for _, s := range c.spans {
			line, counted = line+strings.Count(c.text[counted:s.from], "\n"), s.from
			if !yield(line, c.text[s.from:s.to]) {
				return
			}
		}
		return
	}
	for record := range strings.Lines(c.text) {
		if record = strings.TrimSpace(record); record != "" && !yield(line, record) {
			return
		}
		line++
	}
}

func cutLines(text string, last bool, _ *chunk) (int, *fault) {
	if last {
		return len(text), nil
	}
	return strings.LastIndexByte(text, '\n') + 1, nil
}

// view returns bytes as a string without copying them. What outlives the bytes must be cloned.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// A chunker cuts a stream into chunks.
type chunker struct {
	in     io.Reader
	format *format
	line   int
	rest   []byte // read, but not yet part of a chunk
}

// next fills a chunk, and returns the buffer that holds its text.
func (r *chunker) next(buffer []byte, c *chunk) ([]byte, error) {
	buffer = append(buffer[:0], r.rest...)
	for {
		held := len(buffer)
		buffer = slices.Grow(buffer, max(chunkSize, held))[:held+max(chunkSize, held)]
		n, err := fill(r.in, buffer[held:])
		if err != nil {
			return nil, err
		}
		*c = chunk{line: r.line, last: held+n < len(buffer)}
		buffer = buffer[:held+n]
		text := view(buffer)
		whole, f := r.format.cut(text, c.last, c)
		switch {
		case f != nil:
			return nil, f
		case whole > 0 || c.last:
			c.text, r.rest = text[:whole], append(r.rest[:0], text[whole:]...)
			r.line += strings.Count(c.text, "\n")
			return buffer, nil
		case len(text) >= longLine && r.format.dispensable != nil && r.format.dispensable(text):
			if buffer, err = r.dropRestOfLine(buffer); err != nil {
				return nil, err
			}
		case len(text) >= maxRecord:
			return nil, newFault("past-limit", "a record is longer than %s, which is the limit", humanize.IBytes(maxRecord)).at(r.line).
				fix("look for a quote or a bracket that is never closed")
		}
	}
}

// dropRestOfLine keeps the start of the line in the buffer, closed so as not to look cut off.
// If the line was cut short and runs on into another audit event, it keeps that too.
func (r *chunker) dropRestOfLine(buffer []byte) ([]byte, error) {
	tail := make([]byte, 2*chunkSize) // the last two reads
	copy(tail[chunkSize:], buffer[len(buffer)-chunkSize:])
	start := buffer[:chunkSize+1]
	start[chunkSize] = '}'
	for {
		copy(tail, tail[chunkSize:])
		n, err := fill(r.in, tail[chunkSize:])
		read := tail[:chunkSize+n]
		end := bytes.IndexByte(read, '\n')
		if end < 0 && err == nil && n == chunkSize {
			continue
		}
		if end < 0 {
			end = len(read)
		}
		if next := bytes.Index(read[:end], []byte(auditStart)); next >= 0 {
			end = next
		}
		return append(start, read[end:]...), err
	}
}

// fill reads until the buffer is full or the input ends.
func fill(in io.Reader, buffer []byte) (int, error) {
	n, err := io.ReadFull(in, buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return n, nil
	}
	return n, err
}

// A slot is the memory for one chunk on its way to being merged.
type slot struct {
	buffer []byte
	chunk  chunk
	part   part
	parse  parser
	parsed chan error
}

// parseAll parses the chunks side by side, and merges their parts in order.
func (r *chunker) parseAll(ctx context.Context, merge func(*part) *fault) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	slots := 2*runtime.GOMAXPROCS(0) + 2
	free, busy := make(chan *slot, slots), make(chan *slot, slots)
	for range slots {
		free <- &slot{parse: r.format.newParser(), parsed: make(chan error, 1)}
	}
	go r.feed(ctx, free, busy)
	for s := range busy {
		if err := <-s.parsed; err != nil {
			return err
		}
		if f := merge(&s.part); f != nil {
			return f
		}
		if cap(s.buffer) > longLine {
			s.buffer = nil
		}
		free <- s
	}
	return ctx.Err()
}

func (r *chunker) feed(ctx context.Context, free <-chan *slot, busy chan<- *slot) {
	defer close(busy)
	for last := false; !last && ctx.Err() == nil; {
		var s *slot
		select {
		case s = <-free:
		case <-ctx.Done():
			return
		}
		var err error
		if s.buffer, err = r.next(s.buffer, &s.chunk); err != nil {
			s.parsed <- err
			busy <- s
			return
		}
		last = s.chunk.last
		go s.run()
		busy <- s
	}
}

func (s *slot) run() {
	s.part.reset()
	if f := s.parse(&s.chunk, &s.part); f != nil {
		s.parsed <- f
		return
	}
	s.parsed <- nil
}
