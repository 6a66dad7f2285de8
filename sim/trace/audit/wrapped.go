package audit

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/wrapper"
)

// A wrappedFile is what is known of a log in a wrapper besides its record.Stats.
type wrappedFile struct {
	file                 *record.File
	export               wrapper.Export
	firstWrite, endWrite int // in Logs.writes
}

// Wrapped returns the format of a log that a store or a shipper has wrapped. The names of replicas are compared
// only among files of the same group.
func (l *Logs) Wrapped(head, path string, group int) *record.Format {
	l.noteProvider(head)
	return &record.Format{
		Name: "audit log in a wrapper", Kind: record.Log, Family: l, NumbersServers: true, MaxEvents: l.maxEvents(),
		UnreadableFix: "export the log again, in a way that keeps each audit event whole",
		ReadAll: func(ctx context.Context, in io.Reader, file *record.File, merge record.Merge) error {
			p := &wrappedParser{
				parser:   parser{logs: l, attributes: l.trace.Attributes},
				fallback: wrapper.ReplicaInPath(path), group: group, file: file,
			}
			return p.readAll(ctx, head, in, merge)
		},
	}
}

// A wrappedParser reads the events that package wrapper finds in one file.
type wrappedParser struct {
	parser
	file     *record.File
	fallback wrapper.Replica // for events whose wrapper names none
	group    int

	batch record.Batch
}

// readAll finds the events of one batch while it unquotes and parses those before.
func (p *wrappedParser) readAll(ctx context.Context, head string, in io.Reader, merge record.Merge) error {
	const spareBatches = 5
	newQueue := func() chan *wrapper.Batch { return make(chan *wrapper.Batch, spareBatches+1) }
	empty, full, unquoted := newQueue(), newQueue(), newQueue()
	for range spareBatches {
		empty <- new(wrapper.Batch)
	}
	enough := lengthToSkip
	if p.logs.requests != nil || p.logs.AllFairnessRejections {
		enough = nil
	}
	f := wrappedFile{file: p.file, firstWrite: p.logs.writes.Len()}
	stages, ctx := errgroup.WithContext(ctx)
	stages.Go(func() (err error) {
		defer close(full)
		f.export, err = wrapper.Read(head, in, func(b *wrapper.Batch) (*wrapper.Batch, error) {
			select {
			case next := <-empty:
				full <- b
				return next, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		})
		return asRecordError(err)
	})
	stages.Go(func() error {
		defer close(unquoted)
		for b := range full {
			b.Unquote(enough)
			unquoted <- b
		}
		return nil
	})
	stages.Go(func() error {
		for b := range unquoted {
			if bad := p.parseBatch(b); bad != nil {
				return bad
			}
			if bad := merge(p, &p.batch); bad != nil {
				return bad
			}
			empty <- b
		}
		return nil
	})
	if err := stages.Wait(); err != nil {
		return err
	}
	if p.file.Records == 0 {
		return record.Errorf(record.RuleNotTrace, "this log holds no Kubernetes audit events").
			WithFix("export kube-apiserver's audit log, and not its own messages; " +
				"for any other log, give the lines without the wrapper, or add --format jsonl")
	}
	f.endWrite = p.logs.writes.Len()
	p.logs.wrapped = append(p.logs.wrapped, f)
	return nil
}

func asRecordError(err error) error {
	bad, isBadInput := errors.AsType[*wrapper.Error](err)
	if !isBadInput {
		return err
	}
	rule := "bad-json"
	if bad.PastLimit {
		rule = "past-limit"
	}
	return record.Errorf(rule, "%s", bad.Message).AtLine(bad.Line).WithFix("%s", bad.Fix)
}

func (p *wrappedParser) parseBatch(b *wrapper.Batch) *record.Error {
	batch := &p.batch
	batch.Reset()
	p.begin()
	for _, e := range b.Events {
		if e.From == e.To {
			batch.SkipUnreadable(e.Line, true)
			continue
		}
		if e.Replica.Name == "" {
			e.Replica = p.fallback
		}
		if p.source == nil || p.source.Name != e.Replica.Name {
			p.source = p.logs.sourceOf(e.Replica, p.group, p.file)
		}
		readings := batch.Clock.Readings
		if bad := p.record(record.View(b.Text[e.From:e.To]), e.Line, batch, true); bad != nil {
			return bad.AtLine(e.Line)
		}
		if batch.Clock.Readings > readings {
			p.source.extent.Include(batch.Clock.Latest)
		}
	}
	p.end(batch)
	return nil
}

// Merge also remembers the source of each write, since its replica is not known until every file has been read.
func (p *wrappedParser) Merge(batch *record.Batch, file *record.File) {
	if p.logs.requests != nil {
		p.parser.Merge(batch, file) // each request knows its source
		return
	}
	p.addHiddenTries(batch, file)
	for i := range batch.Events {
		p.logs.noteSource(p.logs.writes.Len()+i, p.attempts[i].source)
	}
	p.keepWrites(batch, file)
}
