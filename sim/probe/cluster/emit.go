package cluster

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/sim/plan/buckets"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// CheckEmit refuses, before anything is sent, a path that Emit could not or must not write. It may be empty.
func (p *Probe) CheckEmit(path string) error {
	if path == "" {
		return nil
	}
	inputs := func() []string { return p.server.Inputs }
	if err := output.Check([]output.File{{Flag: "--emit", Path: path}}, inputs); err != nil {
		return err
	}
	return sizing.CheckReplaceable(path)
}

// Emit writes the measured limits as an admission file, and says what that file may lack.
func (r *Result) Emit(path string, stdout, stderr io.Writer) error {
	limits, err := r.asConfig()
	if err != nil {
		return diag.Failure("--emit wrote nothing, because " + err.Error())
	}
	target, err := installer.NewTarget(installer.Admission, nil)
	if err != nil {
		return err
	}
	if err := buckets.Emit(target, limits, path, stdout); err != nil {
		return err
	}
	_, err = fmt.Fprintln(stderr, "The emitted file is for replays, and is no replacement for the server's own: "+
		"it lacks any limit that was not reached, and a probe cannot measure cacheSize.")
	return err
}

// asConfig returns the best guess of each limit that was measured. It is an error if that would
// leave out a limit that the probe met, or if a guess is too rough to put in a config.
func (r *Result) asConfig() (eventlimit.Policy, error) {
	if r.cutShort {
		return nil, errors.New("the probe was cut short")
	}
	var limits eventlimit.Policy
	unusable := slices.Clone(r.noFit)
	for _, m := range r.limits {
		limits = append(limits, eventlimit.Limit{Type: m.Type, QPS: int32(m.Rate.Best), Burst: int32(m.Capacity.Best)})
		if m.Type != eventlimit.Server && !m.isPrecise() || m.Type == eventlimit.Server && r.serverIsRough {
			unusable = append(unusable, m.Type)
		}
	}
	if len(unusable) > 0 {
		return nil, fmt.Errorf("the probe could not measure %s to within 5%%", list(unusable))
	}
	if len(limits) == 0 {
		return nil, errors.New("the probe reached no limit")
	}
	return limits, nil
}
