package audit

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/wrapper"
)

const useAModel = "ratelab plan cluster --set nodes=100"

// noteProvider looks for signs of a managed control plane in some text from a log.
func (l *Logs) noteProvider(text string) {
	if l.provider == nil {
		l.provider = wrapper.ProviderOf(text)
	}
}

// seeCoreWrite keeps more namespaces than any provider's policy logs.
func (c *counts) seeCoreWrite(namespace string) {
	const enough = 3
	if len(c.namespaces) < enough && !slices.Contains(c.namespaces, namespace) {
		c.namespaces = append(c.namespaces, strings.Clone(namespace))
	}
}

// policyOf says what a provider logs.
func policyOf(p *wrapper.Provider) string {
	if p.Namespaces == nil {
		return p.Name + "'s audit policy logs no writes to core events"
	}
	return p.Name + "'s audit policy logs writes to events only in the namespaces " +
		english.WordSeries(p.Namespaces, "and")
}

// reportOmissions says what a provider never logged, and what an export did not reach.
func (l *Logs) reportOmissions() {
	switch p := l.provider; {
	case p == nil, l.requests != nil: // what is known of providers is about events
	case slices.ContainsFunc(l.namespaces, func(name string) bool { return !slices.Contains(p.Namespaces, name) }):
		l.trace.Note("This log looks like %s's. %s, as published, but this log has others, "+
			"so it was taken as complete.", p.Name, policyOf(p))
	case p.Namespaces == nil:
		l.trace.Warn(sim.NotLoggedRule, "This log is incomplete: %s, which are the ones that can be limited. "+
			"It has only writes through events.k8s.io.", policyOf(p))
	default:
		l.trace.Warn(sim.NotLoggedRule, "This log is incomplete: %s, "+
			"so every other namespace is missing, and counts from it are too low.", policyOf(p))
	}
	exports := make([]wrapper.Export, len(l.wrapped))
	for i, f := range l.wrapped {
		exports[i] = f.export
	}
	for i, f := range l.wrapped {
		others := slices.Delete(slices.Clone(exports), i, i+1)
		if shortfall := f.export.Shortfall(f.file.Name, others); shortfall != "" {
			l.trace.Warn(sim.CutShortRule, "%s", shortfall)
			return
		}
	}
}

// notLogged explains a provider's log that has no writes to events. Its policy cannot be changed.
func notLogged(p *wrapper.Provider) *record.Error {
	return record.Errorf("no-events", "this log from %s has no writes to events: %s, and cannot be changed",
		p.Name, policyOf(p)).
		WithFix("for an estimate, replay a dump from kubectl get events -A -o json; to size limits, use a model: %s",
			useAModel)
}
