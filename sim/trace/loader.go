package trace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/input"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// A loader reads files, one after another, into a record.Trace.
type loader struct {
	record.Trace
	formats
	args      []string
	inputs    []*input.File // by File.Index
	options   Options
	bytesRead atomic.Int64

	capacity            capacity
	streams, rejectedBy record.Labels
	servers             []server // by Event.Replica, until the replicas are numbered
}

// A server is a replica as the input names it.
type server struct {
	argument int    // with --per-server
	name     string // from the records themselves
}

func newLoader(args []string, inputs []*input.File, o Options) (*loader, error) {
	if o.PerServer {
		if err := checkPerServer(args, inputs); err != nil {
			return nil, err
		}
	}
	l := &loader{args: args, inputs: inputs, options: o}
	l.Attributes = record.NewAttributes(o.Reads)
	l.ServerNumber = l.serverNumber
	l.formats = newFormats(&l.Trace, o)
	for i, in := range inputs {
		l.Files = append(l.Files, &record.File{Name: in.Name, Index: i, Argument: in.Argument})
	}
	return l, nil
}

func checkPerServer(args []string, inputs []*input.File) error {
	if len(args) > sim.MaxReplicas {
		return fmt.Errorf("--per-server makes a replica of each of %d arguments, and the limit is %d; "+
			"pass a folder for each server", len(args), sim.MaxReplicas)
	}
	for argument, arg := range args {
		if !slices.ContainsFunc(inputs, func(f *input.File) bool { return f.Argument == argument }) {
			return fmt.Errorf("--per-server makes a replica of %s, but an earlier argument already has its files", arg)
		}
	}
	return nil
}

// readFiles skips the files in a folder that are no trace, unless there is nothing else.
func (l *loader) readFiles(ctx context.Context) error {
	var skipped []string
	var firstSkipped error
	for i, f := range l.Files {
		err := l.readFile(ctx, f)
		bad, isBadInput := errors.AsType[*record.Error](err)
		switch {
		case isBadInput && l.inputs[i].InFolder && bad.Rule == record.RuleNotTrace:
			f.Format = nil
			skipped = append(skipped, f.Name)
			firstSkipped = cmp.Or(firstSkipped, error(bad.InFile(f.Name)))
		case isBadInput:
			return bad.InFile(f.Name)
		case err != nil:
			return err
		}
	}
	if skipped == nil {
		return nil
	}
	if len(l.FilesRead()) == 0 {
		return firstSkipped
	}
	l.Warn("file-skipped", "Skipped %s that could not be read as a trace: %s. Give one as an argument to see why.",
		words.Count(int64(len(skipped)), "file"), record.ListSome(skipped))
	return nil
}

func (l *loader) readFile(ctx context.Context, f *record.File) error {
	in := l.inputs[f.Index]
	if in.InFolder && in.Size < 0 {
		return record.Errorf(record.RuleNotTrace, "this is not a regular file")
	}
	raw, err := in.Open(l.options.Stdin)
	if err != nil {
		return err
	}
	defer raw.Close()
	counted := countingReader{raw, &l.bytesRead}
	if l.options.Hashed == nil {
		return l.parseFile(ctx, counted, f)
	}
	hash := sha256.New()
	if err := l.parseFile(ctx, io.TeeReader(counted, hash), f); err != nil {
		return err
	}
	l.options.Hashed(in.Path, hash.Sum(nil))
	return nil
}

type countingReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}

// parseFile reads to the end of the input, unless it returns an error.
func (l *loader) parseFile(ctx context.Context, raw io.Reader, f *record.File) error {
	in, err := input.Decode(raw)
	if err != nil {
		return err
	}
	head, err := l.readHead(in)
	if err != nil || len(head) < record.ChunkSize && strings.TrimSpace(head) == "" {
		return err
	}
	if strings.Contains(head, "\r") && !strings.Contains(head, "\n") {
		head, in = strings.ReplaceAll(head, "\r", "\n"), input.CarriageReturns{Reader: in}
	}
	format, bad := l.formatOf(head, f)
	if bad != nil {
		return bad
	}
	f.Format = format
	in = io.MultiReader(strings.NewReader(head[format.Skip:]), in)
	merge := func(p record.Parser, b *record.Batch) *record.Error { return l.merge(p, b, f) }
	if format.ReadAll != nil {
		err = format.ReadAll(ctx, in, f, merge)
	} else {
		chunks := chunker{in: in, format: format, line: 1 + strings.Count(head[:format.Skip], "\n")}
		err = chunks.parseAll(ctx, merge)
	}
	if err != nil {
		return err
	}
	if bad := checkFile(f); bad != nil {
		return bad
	}
	return nil
}

// checkFile judges a file once all of it has been read.
func checkFile(f *record.File) *record.Error {
	if f.Format.Check != nil {
		if bad := f.Format.Check(f); bad != nil {
			return bad
		}
	}
	_, within, line := f.Damage()
	if f.Unreadable > 0 && f.Unreadable == f.Records || within > 0 && 2*f.Unreadable > f.Records {
		return record.Errorf("unreadable", "the file is mostly unreadable: %d of its %s cannot be read as %s",
			f.Unreadable, words.Count(f.Records, "line"), f.Format.Name).
			WithFix("%s", f.Format.UnreadableFix).AtLine(cmp.Or(line, f.FirstLine))
	}
	return nil
}

// merge gives a batch's events the trace's numbers, and hands them back to their parser to keep.
func (l *loader) merge(parser record.Parser, batch *record.Batch, f *record.File) *record.Error {
	f.Join(&batch.Stats)
	l.capacity.add(batch.Kept, f.Format)
	streams, rejectedBy := l.streams.NumbersOf(&batch.Streams), l.rejectedBy.NumbersOf(&batch.RejectedBy)
	replicas := slices.Repeat([]int{-1}, 1+batch.Servers.Len())
	if f.Format.NumbersServers {
		replicas[0] = 0
	}
	for event := range batch.NumberSenders(&l.Senders) {
		if replicas[event.Replica] < 0 {
			replicas[event.Replica] = l.serverNumber(f, batch.Servers.Name(int(event.Replica)))
		}
		event.Replica = uint8(replicas[event.Replica])
		event.Stream, event.RejectedBy = streams[event.Stream], rejectedBy[event.RejectedBy]
	}
	parser.Merge(batch, f)
	return cmp.Or(l.checkCapacity(), record.CheckLabels(l.streams.Len(), len(l.servers), l.rejectedBy.Len()))
}

func (l *loader) checkCapacity() *record.Error { return l.capacity.check(l.Senders.Len()) }

func (l *loader) serverNumber(f *record.File, name string) int {
	s := server{l.argumentOf(f), name}
	if !slices.Contains(l.servers, s) {
		l.servers = append(l.servers, s)
	}
	return slices.Index(l.servers, s)
}

// argumentOf returns the argument whose replica a file is part of.
func (l *loader) argumentOf(f *record.File) int {
	if l.options.PerServer {
		return f.Argument
	}
	return 0
}
