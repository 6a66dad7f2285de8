// Package trace reads and writes recorded events: Kubernetes audit logs,
// kubectl dumps of events, CSV and JSON Lines.
//
// A file is cut into chunks of whole records. Chunks are parsed side by side
// into parts, which join one collection in file order, so the number of cores
// changes no result. The collection is then sorted into a sim.Traffic.
package trace

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
)

// Options say how to read a trace. The zero value reads one server's files, and keeps every attribute.
type Options struct {
	// PerServer makes each argument a replica.
	PerServer bool
	// Columns gives, for a name of ours, the column that holds it in CSV or JSON Lines.
	Columns map[string]string
	// Reads picks the attributes that are kept, and so tell senders apart.
	Reads func(attribute string) bool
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
	files, err := listFiles(args)
	if err != nil {
		return nil, err
	}
	c, err := newCollection(args, files, o)
	if err != nil {
		return nil, err
	}
	var traffic *sim.Traffic
	finished := make(chan error, 1)
	go func() {
		err := c.readFiles(ctx)
		if err == nil {
			traffic, err = c.traffic()
		}
		finished <- err
	}()
	ticks := time.Tick(progressEvery)
	for total := totalSize(files); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case err := <-finished:
			return traffic, err
		case <-ticks:
			if o.Progress != nil {
				o.Progress(c.bytesRead.Load(), total)
			}
		}
	}
}

// A fault is bad input. Its file and line are filled in by whoever knows them.
type fault struct{ diag.Diagnostic }

func (f *fault) Error() string { return f.String() }

// Unwrap lets a caller treat a trace's fault like any other file's.
func (f *fault) Unwrap() error { return diag.List{f.Diagnostic} }

// ruleNotTrace marks a file that is something else, which a folder may well hold.
const ruleNotTrace = "not-a-trace"

func newFault(rule, format string, args ...any) *fault {
	return &fault{diag.Diagnostic{Severity: diag.Error, Rule: rule, Message: fmt.Sprintf(format, args...)}}
}

func (f *fault) fix(format string, args ...any) *fault {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

func (f *fault) at(line int) *fault {
	f.Line = line
	return f
}

func (f *fault) in(file string) *fault {
	f.File = file
	return f
}

func pastLimit(most int64, noun string) *fault {
	return newFault("past-limit", "the trace has more than %s, which is the limit", words.Count(most, noun))
}

// excerpt quotes only the start of a user's text, which may be long or secret.
func excerpt(text string) string {
	const most = 40
	text = secret.Text.Hide(text)
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "..."
	}
	return `"` + words.Printable(text) + `"`
}
