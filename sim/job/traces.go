package job

import (
	"maps"
	"slices"

	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim/trace"
	"github.com/ratelab/ratelab/sim/trace/table"
)

// traceOptions says how to read the job's traces.
func (j *Job) traceOptions() trace.Options {
	t, o, anyKind := j.Scenario.Trace, &j.Options, config.AnyKind()
	// A scenario's columns have always meant seconds, but a flag can be asked about.
	_, flagGivesLatency := o.Columns[table.RoleNames[table.Latency]]
	hasExemption := func(c *config.Config) bool { return c.Policy.Kind().HasExemption() }
	return trace.Options{
		Keys: anyKind.Keys, RejectedBy: anyKind.RejectedBy, AuditLatencies: o.AuditLatencies,
		AllFairnessRejections: o.AllFairnessRejections,
		PerServer:             t.PerServer, Columns: t.Columns, Format: o.Format,
		AskUnits:     j.source == nil || flagGivesLatency,
		AllRequests:  j.allRequests(),
		IsCompared:   len(j.Configs) > 0 || o.Planning,
		NoExemptions: len(j.Configs) > 0 && !slices.ContainsFunc(j.Configs, hasExemption),
		Reads:        j.reads, Stdin: o.Stdin,
		Progress: func(done, total int64) { j.Progress("reading", done, total) },
	}
}

// overrideColumns lays the columns of flags over a scenario's, whose names may be in another letter case.
func overrideColumns(scenario, flags map[string]string) map[string]string {
	columns := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(scenario)) {
		columns[table.UsualName(name)] = scenario[name]
	}
	maps.Copy(columns, flags)
	return columns
}
