// Package trace merges files of past events into one sim.Traffic.
//
// It cuts each file into chunks, has them parsed side by side, and merges the results in file order. Package record
// is the contract with the formats, each of which has a package below this one: audit, dump and table.
package trace

import (
	"context"
	"io"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/input"
)

// Options say how to read a trace. The zero value reads one server's files, and keeps every attribute.
type Options struct {
	// PerServer makes each argument a replica.
	PerServer bool
	// Columns gives, for a name of ours, the column that holds it in CSV or JSON Lines.
	Columns map[string]string
	// AskUnits refuses a column whose unit is in doubt. Without it, as in a scenario, its numbers are seconds.
	AskUnits bool
	// Format, if set, is one of FormatNames. Otherwise each file's format is told from its content.
	Format string
	// IsCompared is set if the observed verdicts will be held against a prediction, and NoExemptions
	// if no limiter in that prediction exempts anything.
	IsCompared, NoExemptions bool
	// Reads picks the attributes that are kept, and so tell senders apart.
	Reads func(attribute string) bool
	// Keys lists the attributes behind each key that a limit may have. A key is used only if every file has it.
	Keys [][]string
	// RejectedBy returns the limits that the message of a 429 names, as limiter.Kind.RejectedBy does.
	RejectedBy func(message string) []string
	// AuditLatencies keeps how long each write of an audit log took, which a replay does not need.
	AuditLatencies bool
	// AllFairnessRejections makes Traffic.RejectedByFairness count requests of every kind, at a cost in time.
	AllFairnessRejections bool
	// AllRequests, if set, makes an audit log give every request, and not only the writes to events.
	AllRequests *limiter.AllRequests
	// Stdin is what "-" reads.
	Stdin io.Reader
	// Hashed, if set, is given the SHA-256 of the bytes read from each file, except those that were skipped.
	Hashed func(path string, sum []byte)
	// Progress is told the bytes read so far, on Read's own goroutine. The total is 0 if unknown.
	Progress func(done, total int64)
}

const progressEvery = 100 * time.Millisecond

// Read turns files, folders and "-" into traffic. It returns as soon as ctx
// ends, even from a read that is blocked.
func Read(ctx context.Context, args []string, o Options) (*sim.Traffic, error) {
	files, err := input.List(args)
	if err != nil {
		return nil, err
	}
	l, err := newLoader(args, files, o)
	if err != nil {
		return nil, err
	}
	var traffic *sim.Traffic
	finished := make(chan error, 1)
	go func() {
		err := l.readFiles(ctx)
		if err == nil {
			traffic, err = l.traffic()
		}
		finished <- err
	}()
	ticks := time.Tick(progressEvery)
	for total := input.TotalSize(files); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case err := <-finished:
			return traffic, err
		case <-ticks:
			if o.Progress != nil {
				o.Progress(l.bytesRead.Load(), total)
			}
		}
	}
}

// Files returns the files that the arguments stand for, without "-".
func Files(args []string) ([]string, error) {
	files, err := input.List(args)
	var paths []string
	for _, f := range files {
		if f.Path != input.StdinPath {
			paths = append(paths, f.Path)
		}
	}
	return paths, err
}
