// Package job turns a user's arguments into something to replay.
package job

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/source"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace"
	"github.com/ratelab/ratelab/sim/traffic"
)

// Stdio is the argument that stands for standard input or output.
const Stdio = output.Stdio

// Options are the arguments that the verbs share.
type Options struct {
	Traffic []string          // a built-in's name, a scenario file, or traces; none means the default scenario
	Source  *scenarios.Source // a scenario that flags have made, in place of Traffic
	Configs []string
	Limits  []string

	Baseline      string          // a config to show beside the others, which no check applies to
	ConfigOptions []source.Option // the flags that some kind of limiter takes beside its config

	Changes
	Noisy     []traffic.Selector
	PerServer bool
	Columns   map[string]string // by table.UsualName
	Format    string
	From, To  string

	// Gates are expectations from the command line. Unlike a built-in's own, they are never skipped.
	Gates []scenarios.Expectation

	// ShowSecrets prints credentials as they are, in place of their pseudonyms.
	ShowSecrets bool
	// Planning lets --config be an admission file that has no limits yet.
	Planning bool

	// Reads names attributes to keep besides those that the limits and selectors read.
	Reads func(attribute string) bool
	// Readable keeps every attribute that the configs' kind of limiter could read.
	Readable bool

	// KindsApart allows configs of kinds that see different parts of a log. The caller loads a job for each.
	KindsApart bool
	// These are as in trace.Options.
	AuditLatencies, AllFairnessRejections bool

	// HashInputs hashes the traces as they are read, for Hashes.
	HashInputs bool

	Stdin    io.Reader
	Progress func(task string, done, total int64) // may be nil
}

// Changes replace what a scenario says. A zero field changes nothing.
type Changes struct {
	Seed     *int64
	Duration time.Duration
	Replicas int
	Scale    float64
	Params   map[string]float64

	Throttles []traffic.Throttle
}

// A Job is traffic, and all that is to be held against it.
type Job struct {
	Options  Options
	Scenario *scenarios.Scenario // for plain traces, one that has nothing but a trace
	Builtin  bool
	Configs  []*config.Config // none means that the traffic is only profiled
	Given    []*config.Config // as --config names them, before --limit; for a plan, one may have no Policy
	Baseline *config.Config   // the last of Configs, or nil
	Inputs   []string         // every file that the job reads

	// Load sets these.
	Traffic *sim.Traffic
	Faults  limiter.Faults
	Expect  []scenarios.Expectation // empty for a built-in that flags have changed

	source     *scenarios.Source // nil for plain traces
	sourceText []byte            // a scenario file's bytes, as they were read
	recorded   *sim.Traffic
	hashes     []Input       // of the trace files that were replayed
	outputs    []output.File // as CheckOutputs was given them
}

// Open reads the scenario and the configs, and finds the trace files. It is
// quick, so that output paths can be checked before Load does the work.
func Open(o Options) (*Job, error) {
	j := &Job{Options: o}
	if err := j.openTraffic(); err != nil {
		return nil, err
	}
	if err := j.resolve(); err != nil {
		return nil, err
	}
	if err := j.openConfigs(); err != nil {
		return nil, err
	}
	if err := j.chooseConfigs(); err != nil {
		return nil, err
	}
	for _, c := range j.Configs {
		j.Inputs = append(j.Inputs, c.Files...)
	}
	if t := j.Scenario.Trace; t != nil {
		files, err := trace.Files(t.Files)
		if err != nil {
			return nil, j.explainMissing(err)
		}
		j.Inputs = append(j.Inputs, files...)
	}
	return j, nil
}

// Load reads the traces, and makes the traffic.
func (j *Job) Load(ctx context.Context) error {
	if t := j.Scenario.Trace; t != nil {
		options := j.traceOptions()
		if j.Options.HashInputs {
			options.Hashed = func(path string, sum []byte) { j.hashes = append(j.hashes, hashedInput(path, sum)) }
		}
		recorded, err := trace.Read(ctx, t.Files, options)
		if err != nil {
			return j.explainUnreadable(err)
		}
		j.recorded = recorded
	}
	return j.build()
}

// With returns a loaded job that differs by its changes, which replace
// Options.Changes whole. It reads no trace again.
func (j *Job) With(changes Changes) (*Job, error) {
	changed := *j
	changed.Options.Changes = changes
	if err := changed.resolve(); err != nil {
		return nil, err
	}
	if len(changes.Params) > 0 {
		if err := changed.chooseConfigs(); err != nil {
			return nil, err
		}
		// A param can be part of a config's name.
		if err := changed.CheckOutputs(j.outputs...); err != nil {
			return nil, err
		}
	}
	return &changed, changed.build()
}

// Title says what the job asks.
func (j *Job) Title() string {
	title := j.Name()
	if len(j.Configs) == 1 && j.Configs[0].Name != title {
		title += " under " + j.Configs[0].Name
	}
	if j.Scenario.Description != "" && !j.changedBuiltinLimits() {
		title += ": " + j.Scenario.Description
	}
	return title
}

// changedBuiltinLimits is true when a built-in's question may name limits that are no longer there.
func (j *Job) changedBuiltinLimits() bool {
	return j.Builtin && len(j.Options.Configs)+len(j.Options.Limits)+len(j.Options.ConfigOptions) > 0
}

// Name is what a report calls the traffic.
func (j *Job) Name() string {
	if j.source != nil {
		return j.source.Name
	}
	const named = 3
	if args := j.Options.Traffic; len(args) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(args[:named-1], ", "), len(args)-named+1)
	}
	return strings.Join(j.Options.Traffic, ", ")
}

// Warnings returns what lint would warn of in the configs.
func (j *Job) Warnings() diag.List {
	var all diag.List
	for _, c := range j.Configs {
		for _, warning := range c.Warnings {
			if !slices.Contains(all, warning) {
				all = append(all, warning)
			}
		}
	}
	return all
}

// Progress tells the user how far a task has come.
func (j *Job) Progress(task string, done, total int64) {
	if j.Options.Progress != nil {
		j.Options.Progress(task, done, total)
	}
}

// TrafficWithProgress returns the traffic, which reports how far each pass over it has come.
func (j *Job) TrafficWithProgress(task string) *sim.Traffic {
	t := j.Traffic
	return t.Edited(func() func([]limiter.Event) {
		return func(events []limiter.Event) {
			if len(events) > 0 {
				j.Progress(task, int64(events[len(events)-1].At), int64(t.End))
			}
		}
	})
}
