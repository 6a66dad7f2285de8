package trace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/sim/trace/record"
)

const (
	// longLine is more than any event can be, for kube-apiserver takes at most 3 MiB in a request.
	longLine  = 8 << 20
	maxRecord = 256 << 20
)

// A chunker cuts a stream into chunks.
type chunker struct {
	in     io.Reader
	format *record.Format
	line   int
	rest   []byte // read, but not yet part of a chunk
}

// next fills a chunk, and returns the buffer that holds its text.
func (r *chunker) next(buffer []byte, c *record.Chunk) ([]byte, error) {
	buffer = append(buffer[:0], r.rest...)
	for {
		held := len(buffer)
		buffer = slices.Grow(buffer, max(record.ChunkSize, held))[:held+max(record.ChunkSize, held)]
		n, err := fill(r.in, buffer[held:])
		if err != nil {
			return nil, err
		}
		*c = record.Chunk{Line: r.line, Last: held+n < len(buffer)}
		buffer = buffer[:held+n]
		text := record.View(buffer)
		whole, bad := r.format.Cut(text, c.Last, c)
		switch {
		case bad != nil:
			return nil, bad
		case whole > 0 || c.Last:
			c.Text, r.rest = text[:whole], append(r.rest[:0], text[whole:]...)
			r.line += strings.Count(c.Text, "\n")
			return buffer, nil
		case len(text) >= longLine && r.format.CanSkipRest != nil && r.format.CanSkipRest(text):
			buffer, err = r.dropRestOfLine(buffer)
			if err != nil {
				return nil, err
			}
		case len(text) >= maxRecord:
			return nil, record.Errorf("past-limit",
				"a record is longer than %s, which is the limit", humanize.IBytes(maxRecord)).AtLine(r.line).
				WithFix("look for a quote or a bracket that is never closed")
		}
	}
}

// dropRestOfLine keeps the start of the line in the buffer, closed so as not to look cut off.
// If the line was cut short and runs on into another record, it keeps that too.
func (r *chunker) dropRestOfLine(buffer []byte) ([]byte, error) {
	tail := make([]byte, 2*record.ChunkSize) // the last two reads
	copy(tail[record.ChunkSize:], buffer[len(buffer)-record.ChunkSize:])
	start := buffer[:record.ChunkSize+1]
	start[record.ChunkSize] = '}'
	for {
		copy(tail, tail[record.ChunkSize:])
		n, err := fill(r.in, tail[record.ChunkSize:])
		read := tail[:record.ChunkSize+n]
		end := bytes.IndexByte(read, '\n')
		if end < 0 && err == nil && n == record.ChunkSize {
			continue
		}
		if end < 0 {
			end = len(read)
		}
		if next := bytes.Index(read[:end], []byte(r.format.RecordStart)); next >= 0 {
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

// A task is the memory for one chunk on its way to being merged.
type task struct {
	buffer []byte
	chunk  record.Chunk
	batch  record.Batch
	parser record.Parser
	parsed chan error
}

// parseAll parses the chunks side by side, and merges their batches in order.
func (r *chunker) parseAll(ctx context.Context, merge record.Merge) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tasks := 2*runtime.GOMAXPROCS(0) + 2
	free, busy := make(chan *task, tasks), make(chan *task, tasks)
	for range tasks {
		free <- &task{parser: r.format.NewParser(), parsed: make(chan error, 1)}
	}
	go r.feed(ctx, free, busy)
	for t := range busy {
		if err := <-t.parsed; err != nil {
			return err
		}
		if bad := merge(t.parser, &t.batch); bad != nil {
			return bad
		}
		if cap(t.buffer) > longLine {
			t.buffer = nil
		}
		free <- t
	}
	return ctx.Err()
}

func (r *chunker) feed(ctx context.Context, free <-chan *task, busy chan<- *task) {
	defer close(busy)
	for last := false; !last && ctx.Err() == nil; {
		var t *task
		select {
		case t = <-free:
		case <-ctx.Done():
			return
		}
		var err error
		t.buffer, err = r.next(t.buffer, &t.chunk)
		if err != nil {
			t.parsed <- err
			busy <- t
			return
		}
		last = t.chunk.Last
		go t.run()
		busy <- t
	}
}

func (t *task) run() {
	t.batch.Reset()
	if bad := t.parser.Parse(&t.chunk, &t.batch); bad != nil {
		t.parsed <- bad
		return
	}
	t.parsed <- nil
}
