package events

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/plan/buckets"
)

// Emit writes the limits in force. If the job's config is an admission file, it writes a copy of that.
func (r *Result) Emit(j *job.Job, path string, stdout io.Writer) error {
	switch open := slices.Concat(r.unknown, r.unsettled); {
	case len(open) > 0:
		return fmt.Errorf("--emit wrote nothing, because the log does not settle the numbers of %s\n"+
			"  fix: give one server's whole log, from before the first rejection", limitsNamed(open))
	case len(r.Limits) == 0:
		return errors.New("--emit wrote nothing: it writes the limits of EventRateLimit, " +
			"and no rejection in this log names one")
	}
	target, err := installer.NewTarget("", buckets.ConfigFiles(j))
	if err != nil {
		return err
	}
	return buckets.Emit(target, r.Policy, path, stdout)
}
