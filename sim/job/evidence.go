package job

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim/report"
)

// Evidence describes the limits that a report rests on, and the job's inputs.
// Each hash is of the bytes that were read, whatever has become of the file since.
func (j *Job) Evidence(configs []*config.Config) (report.Evidence, error) {
	var e report.Evidence
	for _, c := range configs {
		e.Configs = append(e.Configs, report.ConfigEvidence{Name: c.Name, Limits: c.Policy.Settings(), Summary: c.Policy.Summary(), Warnings: c.Warnings})
		e.Metric = c.Policy.Kind().Metric
	}
	add := func(name string, text []byte) {
		sum := sha256.Sum256(text)
		if input := hashedInput(name, sum[:]); !slices.Contains(e.Inputs, input) {
			e.Inputs = append(e.Inputs, input)
		}
	}
	if j.Builtin {
		text, err := scenarios.Text(j.name())
		if err != nil {
			return e, err
		}
		add(j.name()+" (built in)", text)
	} else if j.source != nil {
		add(j.name(), j.sourceText)
	}
	for _, c := range j.Configs {
		for _, file := range c.Files {
			add(file, c.Contents[file])
		}
	}
	e.Inputs = append(e.Inputs, j.hashes...)
	return e, nil
}

func hashedInput(name string, sum []byte) report.Input {
	return report.Input{Name: name, SHA256: hex.EncodeToString(sum)}
}
