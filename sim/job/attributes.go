package job

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim/traffic"
)

// reads reports whether anything in the job reads an attribute. Only those tell senders apart.
func (j *Job) reads(attribute string) bool {
	o := &j.Options
	switch {
	case o.Reads != nil && o.Reads(attribute), j.selects(attribute), j.identifies(attribute):
		return true
	case attribute == traffic.StickyAttribute && j.Scenario.Trace != nil:
		return true // a recording may later be dealt to other replicas
	case o.Readable || len(j.Configs) == 0:
		return j.canRead(attribute)
	}
	return slices.ContainsFunc(j.Configs, func(c *config.Config) bool { return c.Policy.Reads(attribute) })
}

// canRead reports whether the job's kind of limiter could read an attribute.
func (j *Job) canRead(attribute string) bool {
	if len(j.Configs) == 0 {
		return config.AnyKind().CanRead(attribute)
	}
	return slices.ContainsFunc(j.Configs, func(c *config.Config) bool { return c.Policy.Kind().CanRead(attribute) })
}

func (j *Job) selects(attribute string) bool {
	return slices.ContainsFunc(j.Options.Noisy, func(s traffic.Selector) bool { return s.Reads(attribute) }) ||
		slices.ContainsFunc(j.Scenario.Streams, func(s scenarios.Stream) bool {
			return traffic.Selector(s.Match).Reads(attribute)
		})
}

// unreadAttributes points out what a scenario sets in vain, since a misspelling silently changes the answer.
func (j *Job) unreadAttributes() []limiter.Finding {
	var findings []limiter.Finding
	seen := map[string]bool{}
	for _, stream := range j.Scenario.Streams {
		for _, a := range stream.Attributes {
			if seen[a.Name] || traffic.ClientReads(&stream, a.Name) {
				continue
			}
			seen[a.Name] = true
			if j.canRead(a.Name) || j.reads(a.Name) || a.Name == traffic.StickyAttribute {
				continue
			}
			message := fmt.Sprintf("No limit can read the attribute %q (%s:%d), so it has no effect.",
				a.Name, a.File, a.Line)
			nearest, likely := diag.Nearest(a.Name, j.namedAttributes())
			if likely {
				message += fmt.Sprintf(" Did you mean %q?", nearest)
			}
			if likely || len(j.Configs) > 0 {
				findings = append(findings, limiter.Finding{Rule: "unknown-attribute", Message: message})
			}
		}
	}
	return findings
}

// UnsetAttributes lists the columns that a trace of this job must have although
// they are empty: a scenario knows that they are unset, which a trace could not.
func (j *Job) UnsetAttributes() []string {
	if j.Traffic.Senders.FromTrace {
		return nil
	}
	return j.namedAttributes()
}

// namedAttributes lists the attributes that the configs name.
func (j *Job) namedAttributes() []string {
	if len(j.Configs) == 0 {
		return config.AnyKind().Attributes
	}
	var names []string
	for _, c := range j.Configs {
		for _, name := range c.Policy.Attributes() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
