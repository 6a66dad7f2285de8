// Package lint checks many configs at once.
package lint

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/source"
	"github.com/ratelab/ratelab/sim/report"
)

// Options are the lint verb's arguments.
type Options struct {
	Files  []string
	Ignore []string // rules whose warnings are left out
	Strict bool     // a warning fails the check
	Format report.Format

	ConfigOptions []source.Option

	Stdin  io.Reader
	Stdout io.Writer
}

// Files checks files and writes the verdicts. A file that cannot be opened is
// an error, but does not keep the others from being checked.
func Files(o Options) error {
	for _, rule := range o.Ignore {
		if err := config.CheckRule(rule); err != nil {
			return fmt.Errorf("--ignore: %w", err)
		}
	}
	if i := slices.Index(o.Files, config.Stdin); i >= 0 && slices.Contains(o.Files[i+1:], config.Stdin) {
		return errors.New("standard input can be read only once; name - once")
	}
	verdicts, unopened := make([]config.Verdict, len(o.Files)), make([]error, len(o.Files))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range o.Files {
		workers.Go(func() error {
			verdicts[i], unopened[i] = config.Lint(file, o.Stdin, o.Ignore, o.ConfigOptions...)
			return unopened[i]
		})
	}
	anyUnopened := workers.Wait() != nil
	verdicts = slices.DeleteFunc(verdicts, func(v config.Verdict) bool { return v.Sets == nil })
	if len(verdicts) > 0 {
		if err := newReport(verdicts, o.Strict).Write(o.Stdout, o.Format); err != nil {
			return err
		}
	}
	failed := func(v config.Verdict) bool { return !v.Valid() || o.Strict && v.Diagnostics.Has(diag.Warning) }
	switch {
	case anyUnopened:
		return errors.Join(unopened...)
	case slices.ContainsFunc(verdicts, failed):
		return diag.Failure("")
	}
	return nil
}
