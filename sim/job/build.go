package job

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/value"
	"github.com/ratelab/ratelab/sim/traffic"
)

// build makes the traffic, the faults and the expectations from what has been read.
func (j *Job) build() error {
	o, s := &j.Options, j.Scenario
	recorded, err := j.recordedWindow()
	if err != nil {
		return err
	}
	t, err := traffic.New(s, traffic.Options{
		Name: j.Name(), Recorded: recorded, Scale: o.Scale, Reads: j.reads, Throttles: o.Throttles,
	})
	if err != nil {
		return err
	}
	j.hideSecrets(t.Senders)
	j.Faults, err = j.faults(t)
	if err != nil {
		return err
	}
	if j.source != nil {
		t, err = window(t, o.From, o.To)
		if err != nil {
			return fmt.Errorf("--from and --to: %w", err)
		}
	}
	for _, selector := range o.Noisy {
		t, err = traffic.MarkNoisy(t, selector)
		if err != nil {
			return fmt.Errorf("--noisy %w", err)
		}
	}
	if len(j.Configs) > 0 && !slices.ContainsFunc(j.Configs, hasExemption) {
		t = t.WithoutExemptions() // so that a plan sizes for those requests, and a load sends them
	}
	t.Streams = j.streamNames(t)
	t.Findings = slices.Concat(j.unreadAttributes(), t.Findings)
	j.Traffic = t
	return j.chooseExpectations()
}

func hasExemption(c *config.Config) bool { return c.Policy.Kind().HasExemption() }

// recordedWindow cuts the recording before it is scaled, so that times mean what the log says.
func (j *Job) recordedWindow() (*sim.Traffic, error) {
	if j.recorded == nil {
		return nil, nil
	}
	j.hideSecrets(j.recorded.Senders) // a stream's match may name a pseudonym
	if j.source == nil {
		t, err := window(j.recorded, j.Options.From, j.Options.To)
		if err != nil {
			return nil, fmt.Errorf("--from and --to: %w", err)
		}
		return t, nil
	}
	own := j.Scenario.Trace
	t, err := window(j.recorded, own.From, own.To)
	if err != nil {
		return nil, own.Error("bad-window", err.Error(),
			"from and to are each a timestamp, or an offset from the trace's start")
	}
	return t, nil
}

func window(t *sim.Traffic, from, to string) (*sim.Traffic, error) {
	if from == "" && to == "" {
		return t, nil
	}
	start, err := moment(t, from, t.Start)
	if err != nil {
		return nil, err
	}
	end, err := moment(t, to, limiter.Forever)
	if err != nil {
		return nil, err
	}
	return traffic.Window(t, start, end)
}

// moment reads an offset from the traffic's start, or a timestamp, as a time on its clock.
func moment(t *sim.Traffic, text string, unset time.Duration) (time.Duration, error) {
	if text == "" {
		return unset, nil
	}
	if offset, err := scenarios.ParseDuration(text); err == nil {
		return t.Start + offset, nil
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 &&
		seconds <= sim.MaxDuration.Seconds() {
		offset, _ := scenarios.ParseDuration(strconv.FormatFloat(seconds, 'f', -1, 64) + "s")
		return t.Start + offset, nil
	}
	stamp, err := ParseTime(text)
	if err != nil {
		return 0, fmt.Errorf("%w; give an offset, such as 90s, or a timestamp, such as 2025-03-14T09:30:00Z", err)
	}
	if t.Origin.IsZero() {
		return 0, fmt.Errorf("%s has no wall-clock times to hold %s against; give an offset, such as 90s", t.Name, text)
	}
	return stamp.Sub(t.Origin), nil
}

// ParseTime reads a flag's timestamp, or Unix seconds.
func ParseTime(text string) (time.Time, error) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 && seconds < 1e10 {
		return time.UnixMicro(int64(seconds * 1e6)).UTC(), nil
	}
	return value.ParseTime(text)
}

// faults moves the scenario's faults to the traffic's clock, and checks what they name.
func (j *Job) faults(t *sim.Traffic) (limiter.Faults, error) {
	var faults limiter.Faults
	var limits []string
	for _, c := range j.Configs {
		for _, setting := range c.Policy.Settings() {
			limits = append(limits, setting.Name)
		}
	}
	for _, f := range j.Scenario.Faults {
		if f.Restart != nil {
			if f.Restart.Replica >= t.Replicas {
				return faults, f.Error("unknown-replica", fmt.Sprintf("there is no replica %d to restart",
					f.Restart.Replica),
					fmt.Sprintf("replicas are numbered from 0, and there are %d; see servers.replicas", t.Replicas))
			}
			faults.Restarts = append(faults.Restarts, limiter.Restart{
				Replica: f.Restart.Replica, At: t.Start + f.Restart.At,
			})
			continue
		}
		outage := *f.Outage
		for _, name := range outage.Limits {
			if len(limits) > 0 && !slices.Contains(limits, name) {
				nearest, _ := diag.Nearest(name, limits)
				return faults, f.Error("unknown-limit", fmt.Sprintf("there is no limit %q; the nearest is %q",
					name, nearest), "name one of "+strings.Join(limits, ", "))
			}
		}
		outage.Start += t.Start
		if outage.Stop != limiter.Forever {
			outage.Stop += t.Start
		}
		if outage.Length > 0 {
			faults.Outages = append(faults.Outages, outage)
		}
	}
	return faults, nil
}
