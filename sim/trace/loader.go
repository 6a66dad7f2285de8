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

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A collection gathers the parts of every file.
type collection struct {
	args       []string
	files      []*file
	options    Options
	renames    map[string]string
	attributes *attributes
	bytesRead  atomic.Int64

	// The events of each kind of file.
	rows   pile[limiter.Event]
	writes pile[write]
	stored pile[storedEvent]
	kept   int64

	senders           intern.Table
	streams, refusals labels
	servers           []server // by Event.Replica, until the replicas are numbered

	keys       keyCounts
	unfinished int64             // writes that an audit log never shows as completed
	copies     map[[2]*file]bool // the second file repeats events of the first
	findings   []limiter.Finding
}

// A server is a replica as the input names it.
type server struct {
	argument int    // with --per-server
	name     string // from a server column
}

func newCollection(args []string, files []*file, o Options) (*collection, error) {
	if o.PerServer && len(args) > sim.MaxReplicas {
		return nil, fmt.Errorf("--per-server makes a replica of each of %d arguments, and the limit is %d; pass a folder for each server", len(args), sim.MaxReplicas)
	}
	c := &collection{
		args: args, files: files, options: o,
		renames: usualRenames(o.Columns), attributes: newAttributes(o.Reads), copies: map[[2]*file]bool{},
	}
	for argument, arg := range args {
		if !o.PerServer {
			break
		}
		if !slices.ContainsFunc(files, func(f *file) bool { return f.argument == argument }) {
			return nil, fmt.Errorf("--per-server makes a replica of %s, but an earlier argument already has its files", arg)
		}
	}
	return c, nil
}

func (c *collection) say(rule, format string, args ...any) {
	c.findings = append(c.findings, limiter.Finding{Rule: rule, Message: words.Printable(fmt.Sprintf(format, args...))})
}

func (c *collection) readFiles(ctx context.Context) error {
	var others []string
	var firstOther error
	for i, f := range c.files {
		err := c.readFile(ctx, i)
		bad, isFault := errors.AsType[*fault](err)
		switch {
		case isFault && f.inFolder && bad.Rule == ruleNotTrace:
			f.format, others, firstOther = nil, append(others, f.name), cmp.Or(firstOther, error(bad.in(f.name)))
		case isFault:
			return bad.in(f.name)
		case err != nil:
			return err
		}
	}
	if others != nil && len(c.filesRead()) == 0 {
		return firstOther
	}
	if others != nil {
		c.say("file-skipped", "Skipped %s that could not be read as a trace: %s. Give one as an argument to see why.", words.Count(int64(len(others)), "file"), fewOf(others))
	}
	return nil
}

func (c *collection) readFile(ctx context.Context, index int) error {
	f := c.files[index]
	if f.inFolder && f.size < 0 {
		return newFault(ruleNotTrace, "this is not a regular file")
	}
	raw, err := f.open(c.options.Stdin)
	if err != nil {
		return err
	}
	defer raw.Close()
	counted := countingReader{raw, &c.bytesRead}
	if c.options.Hashed == nil {
		return c.parseFile(ctx, counted, index)
	}
	hash := sha256.New()
	if err := c.parseFile(ctx, io.TeeReader(counted, hash), index); err != nil {
		return err
	}
	c.options.Hashed(f.path, hash.Sum(nil))
	return nil
}

// parseFile reads to the end of the input, unless it returns an error.
func (c *collection) parseFile(ctx context.Context, raw io.Reader, index int) error {
	f := c.files[index]
	in, err := decoded(raw)
	if err != nil {
		return err
	}
	head, err := c.readHead(in)
	if err != nil || len(head) < chunkSize && strings.TrimSpace(head) == "" {
		return err
	}
	if strings.Contains(head, "\r") && !strings.Contains(head, "\n") {
		head, in = strings.ReplaceAll(head, "\r", "\n"), carriageReturns{in}
	}
	var bad *fault
	if f.format, bad = c.formatOf(head); bad != nil {
		return bad
	}
	skipped, rest := head[:f.format.skip], strings.NewReader(head[f.format.skip:])
	in = io.MultiReader(rest, in)
	merge := func(p *part) *fault { return c.merge(p, index) }
	if f.format.isYAML {
		err = c.readYAML(ctx, in, merge)
	} else {
		chunks := chunker{in: in, format: f.format, line: 1 + strings.Count(skipped, "\n")}
		err = chunks.parseAll(ctx, merge)
	}
	if err != nil {
		return err
	}
	if bad := f.check(); bad != nil {
		return bad
	}
	return nil
}

// check judges a file once all of it has been read.
func (f *file) check() *fault {
	_, within, line := f.damage()
	switch {
	case f.format.kind == kindRows && within > 0:
		return notJSON().at(line)
	case f.unreadable > 0 && f.unreadable == f.records || within > 0 && 2*f.unreadable > f.records:
		bad := newFault("unreadable", "the file is mostly unreadable: %d of its %s cannot be read as %s", f.unreadable, words.Count(f.records, "line"), f.format.name)
		if f.format.kind == kindDump {
			bad.Fix = dumpAgain
		}
		if f.format.kind == kindAudit {
			bad.Fix = "each line must be one audit event, as kube-apiserver writes it; take off what a log collector added, as with jq -r .message"
		}
		return bad.at(cmp.Or(line, f.firstLine))
	case f.format.kind == kindRows && f.kept > 0:
		return cmp.Or(f.marks.check(f.format.commaIsDecimal), f.format.columns.check())
	}
	return nil
}

// merge gives a part's events the collection's numbers.
func (c *collection) merge(p *part, index int) *fault {
	f := c.files[index]
	f.join(&p.survey)
	if c.kept += p.kept; c.kept > sim.MaxTraceEvents {
		return pastLimit(sim.MaxTraceEvents, "event").fix("replay fewer files at a time")
	}
	streams, refusals := c.streams.numbersOf(&p.streams), c.refusals.numbersOf(&p.refusals)
	replicas := slices.Repeat([]int{-1}, 1+len(p.servers.Texts()))
	start := 0
	for i, sender := range p.senders {
		event := &p.events[i]
		event.Sender, start = c.senders.CopyHashed(view(p.packed[start:sender.end]), sender.hash), sender.end
		if replicas[event.Replica] < 0 {
			replicas[event.Replica] = c.serverNumber(f, p.servers.name(int(event.Replica)))
		}
		event.Stream, event.RejectedBy, event.Replica = streams[event.Stream], refusals[event.RejectedBy], uint8(replicas[event.Replica])
	}
	c.keep(p, index)
	return cmp.Or(c.checkSenders(), checkLabels(len(c.streams.Texts()), len(c.servers), len(c.refusals.Texts())))
}

func (c *collection) checkSenders() *fault {
	if len(c.senders.Texts()) > sim.MaxSenders {
		return pastLimit(sim.MaxSenders, "sender").fix("replay fewer files at a time, or limits that read fewer attributes")
	}
	return nil
}

func (c *collection) serverNumber(f *file, name string) int {
	s := server{c.argumentOf(f), name}
	if !slices.Contains(c.servers, s) {
		c.servers = append(c.servers, s)
	}
	return slices.Index(c.servers, s)
}

// argumentOf returns the argument whose replica a file is part of.
func (c *collection) argumentOf(f *file) int {
	if c.options.PerServer {
		return f.argument
	}
	return 0
}

// keep copies the events out of a part, which is about to be reused.
func (c *collection) keep(p *part, index int) {
	for i, event := range p.events {
		switch c.files[index].format.kind {
		case kindAudit:
			w := p.writes[i]
			w.at, w.sender, w.refusal, w.replica, w.verdict, w.file = event.At, event.Sender, event.RejectedBy, event.Replica, event.Observed, int32(index)
			c.writes.add(w)
		case kindDump:
			p.stored[i].file = int32(index)
			c.stored.add(storedEvent{event, p.stored[i]})
		case kindRows:
			c.rows.add(event)
		}
	}
}

// filesRead returns the files of some kinds, or of any, that held a trace.
func (c *collection) filesRead(kinds ...kind) []*file {
	return slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool {
		return f.format == nil || kinds != nil && !slices.Contains(kinds, f.format.kind)
	})
}
