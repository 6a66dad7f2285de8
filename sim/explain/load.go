package explain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/explain/fairness"
	"github.com/ratelab/ratelab/sim/job"
)

// Prepare sets the options that a job must be opened with.
func Prepare(o *job.Options) {
	o.Planning, o.KindsApart, o.AuditLatencies, o.AllFairnessRejections = true, true, true, true
}

// A reader reads a job's traces once for each limiter, since they see different parts of an audit log.
type reader struct {
	job   *job.Job
	spool *os.File // what has been read from standard input, if a trace comes from there
}

func newReader(j *job.Job) (*reader, error) {
	r := &reader{job: j}
	if !slices.Contains(j.Scenario.Trace.Files, job.Stdio) {
		return r, nil
	}
	spool, err := os.CreateTemp("", "ratelab-*")
	if err != nil {
		return nil, fmt.Errorf("standard input must be read twice, and cannot be kept: %w\n  fix: save it to a "+
			"file", err)
	}
	_ = os.Remove(spool.Name()) // where an open file cannot be removed, close does it
	r.spool = spool
	return r, nil
}

func (r *reader) close() {
	if r.spool != nil {
		_ = r.spool.Close()
		_ = os.Remove(r.spool.Name())
	}
}

// forKind returns a job that has only the configs for which keep is true, and has not been loaded.
func (r *reader) forKind(keep func(*config.Config) bool) *job.Job {
	j := *r.job
	drop := func(c *config.Config) bool { return !keep(c) }
	j.Configs = slices.DeleteFunc(slices.Clone(j.Configs), drop)
	j.Given = slices.DeleteFunc(slices.Clone(j.Given), drop)
	return &j
}

func isFairness(c *config.Config) bool { return c.Policy != nil && c.Policy.Kind() == fairness.Kind }

// readEvents reads an audit log's writes to events, and all of any other trace.
func (r *reader) readEvents(ctx context.Context) (*job.Job, error) {
	j := r.forKind(func(c *config.Config) bool { return !isFairness(c) })
	j.Options.Reads = func(string) bool { return true }
	if r.spool != nil {
		j.Options.Stdin = io.TeeReader(j.Options.Stdin, r.spool)
	}
	return j, j.Load(ctx)
}

// readRequests reads every request, over the same period as the events, which may be nil.
// The job's one config has the objects of API Priority and Fairness.
func (r *reader) readRequests(ctx context.Context, events *sim.Traffic) (*job.Job, error) {
	j := r.forKind(isFairness)
	if len(j.Configs) == 0 {
		stock, err := config.Load(fairness.Stock, "", nil, j.Options.ConfigOptions...)
		if err != nil {
			return nil, err
		}
		j.Configs = []*config.Config{stock}
	}
	if r.spool != nil {
		j.Options.Stdin = io.NewSectionReader(r.spool, 0, 1<<62)
	}
	// An offset counts from the first event, which need not be the first request.
	if events != nil && !events.Origin.IsZero() {
		stamp := func(given *string, at time.Duration) {
			if *given != "" {
				*given = events.Origin.Add(at).Format(time.RFC3339Nano)
			}
		}
		stamp(&j.Options.From, events.Start)
		stamp(&j.Options.To, events.End)
	}
	return j, j.Load(ctx)
}

// hasNoEvents reports whether an error says that a trace was read, and held no writes to events.
func hasNoEvents(err error) bool {
	problems, _ := errors.AsType[diag.List](err)
	return len(problems) > 0 && problems[0].Rule == "no-events"
}

// configOf returns a job's limits of one kind, or nil.
func configOf(j *job.Job, kind *limiter.Kind) (policy limiter.Policy, err error) {
	for _, c := range j.Configs {
		if c.Policy.Kind() != kind {
			continue
		}
		if policy != nil {
			return nil, errors.New("explain takes one --config for each limiter, the one that was in force\n" +
				"  fix: join the files of one config with a comma, as in --config a.yaml,b.yaml")
		}
		policy = c.Policy
	}
	return policy, nil
}
