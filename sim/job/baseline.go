package job

import (
	"errors"
	"slices"

	"github.com/ratelab/ratelab/limiter/config"
)

// addBaseline puts the config of --baseline after the others. It is taken as it is, without --limit.
func (j *Job) addBaseline() error {
	o := &j.Options
	if o.Baseline == "" {
		return nil
	}
	if len(j.Configs) == 0 {
		return errors.New("--baseline needs a config to stand beside\n  fix: give the new one with --config or --limit")
	}
	if readsStdin(o.Baseline) && (slices.Contains(o.Traffic, Stdio) || slices.ContainsFunc(o.Configs, readsStdin)) {
		return errors.New("standard input can be read only once; save the baseline to a file")
	}
	baseline, err := config.Load(o.Baseline, "", o.Stdin, o.ConfigOptions...)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(j.Configs, func(c *config.Config) bool { return c.Name == baseline.Name }) {
		baseline.Name += " (baseline)"
	}
	j.Baseline, j.Configs = baseline, append(j.Configs, baseline)
	return nil
}

// identifies reports whether a comparison with the baseline groups the senders by an attribute.
func (j *Job) identifies(attribute string) bool {
	return j.Baseline != nil &&
		slices.ContainsFunc(j.Configs, func(c *config.Config) bool { return c.Policy.Kind().IsIdentity(attribute) })
}
