package report

import (
	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim/job"
)

// Evidence is what an auditor asks of a report.
type Evidence struct {
	Configs []ConfigEvidence
	Metric  string // what to alert on; empty if there is no config
	Version string
	Inputs  []job.Input
	Command string // reproduces the report, quoted for a shell, with no secrets
}

// ConfigEvidence is one config's limits and its lint verdict.
type ConfigEvidence struct {
	Name     string
	Limits   []limiter.Setting
	Summary  []string
	Warnings diag.List // none means clean, since a config with errors is never replayed
}

// NewEvidence describes the limits that a report rests on, and the inputs of its job.
func NewEvidence(j *job.Job, configs []*config.Config) (Evidence, error) {
	inputs, err := j.Hashes()
	e := Evidence{Inputs: inputs}
	for _, c := range configs {
		e.Metric = c.Policy.Kind().Metric
		e.Configs = append(e.Configs, ConfigEvidence{
			Name: c.Name, Limits: c.Policy.Settings(), Summary: c.Policy.Summary(), Warnings: c.Warnings,
		})
	}
	return e, err
}
