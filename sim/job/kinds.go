package job

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
)

// checkKinds refuses what the configs' kinds of limiter could not do together.
func (j *Job) checkKinds() error {
	if j.Options.KindsApart {
		return nil
	}
	var policies []limiter.Policy
	for _, c := range j.Configs {
		policies = append(policies, c.Policy)
	}
	if err := config.CheckOptionsUsed(j.Options.ConfigOptions, policies); err != nil {
		return err
	}
	readsOtherwise := func(c *config.Config) bool { return c.Policy.Kind().AllRequests != j.allRequests() }
	if i := slices.IndexFunc(j.Configs, readsOtherwise); i >= 0 && j.Scenario.Trace != nil {
		return fmt.Errorf("%s and %s see different parts of a log, so %s and %s cannot be replayed together\n"+
			"  fix: run each on its own",
			j.Configs[0].Policy.Kind().Name, j.Configs[i].Policy.Kind().Name, j.Configs[0].Name, j.Configs[i].Name)
	}
	return nil
}

// allRequests is nil unless the job's limiter decides every request of an audit log.
func (j *Job) allRequests() *limiter.AllRequests {
	if len(j.Configs) == 0 {
		return nil
	}
	return j.Configs[0].Policy.Kind().AllRequests
}
