// Package load tries a job on a real server.
package load

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/apiserver"
	"github.com/ratelab/ratelab/sim/live/connect"
)

// Options say where a load goes, and how.
type Options struct {
	Target  connect.Options
	Shard   live.Shard
	Sending live.Options // its Timeout is taken from Target
}

// A Load sends a job's traffic to a real server: a kube-apiserver, or any endpoint.
type Load struct {
	Server *connect.Server

	// Plan sets these.
	Schedule *live.Schedule
	Caveats  []limiter.Finding // what the scenario asks for and a load cannot do

	options Options
	job     *job.Job
	usage   *limiter.Usage // nil unless a config counts tokens
}

// Open checks the options and reads the files that they name. It sends nothing.
func Open(o Options) (*Load, error) {
	switch {
	case o.Target.URL == "" && (o.Shard.Count > 0 || !o.Sending.StartAt.IsZero()):
		return nil, errors.New("--shard and --start-at go with --url")
	case o.Shard.Partial() && o.Sending.StartAt.IsZero():
		return nil, errors.New("--shard needs --start-at, the same for every shard, so that their traces share a clock")
	}
	server, err := connect.Open(o.Target)
	if err != nil {
		return nil, err
	}
	o.Sending.Timeout = o.Target.Timeout
	return &Load{Server: server, options: o}, nil
}

// Plan works out what is to be sent for a loaded job. It sends nothing.
func (l *Load) Plan(ctx context.Context, j *job.Job) (err error) {
	l.job = j
	for _, c := range j.Configs {
		if kind := c.Policy.Kind(); kind.AllRequests != nil {
			return fmt.Errorf("%s holds limits of %s, which load cannot test\n"+
				"  fix: replay an audit log under them with `ratelab run`", c.Name, kind.Name)
		}
	}
	if j.Options.Replicas > 1 {
		return errors.New("--replicas: a load cannot choose which server takes a request, so it predicts for one\n" +
			"  fix: leave it out, and point the load at a single server")
	}
	if err := checkOpenLoop(j.Traffic); err != nil {
		return err
	}
	l.Schedule, err = live.NewSchedule(ctx, j.Traffic, l.options.Shard)
	if err != nil {
		return err
	}
	l.Caveats = l.caveats()
	for _, c := range j.Configs {
		if err := l.checkConfig(c); err != nil {
			return err
		}
	}
	if err := l.Server.Prepare(l.Schedule); err != nil {
		return err
	}
	if err := l.followUsage(); err != nil {
		return err
	}
	if start := l.options.Sending.StartAt; !start.IsZero() && time.Since(start) > live.LateAfter {
		return fmt.Errorf("--start-at %s passed %s ago\n  fix: choose a time by which every shard is running",
			start.Format(time.RFC3339), words.Clock(time.Since(start)))
	}
	return nil
}

// checkConfig finds, before anything is sent, a config for which nothing could be predicted.
func (l *Load) checkConfig(c *config.Config) error {
	if l.Server.Cluster != nil {
		return apiserver.CheckEnforces(c.Name, c.Policy)
	}
	_, err := c.Policy.Bind(l.job.Traffic.Senders)
	return err
}

func (l *Load) caveats() (caveats []limiter.Finding) {
	say := func(rule, format string, args ...any) {
		caveats = append(caveats, limiter.Finding{Rule: rule, Message: fmt.Sprintf(format, args...)})
	}
	if l.hasFaults() {
		say("faults-not-staged", "A load cannot restart a server or switch its limits off, "+
			"so the scenario's faults do not happen, and the prediction leaves them out.")
	}
	if n := l.job.Traffic.Replicas; n > 1 {
		say("replicas-not-staged", "The traffic is meant for %d replicas, but a load sends it all to one address, "+
			"and predicts for one server.", n)
	}
	if l.options.Shard.Partial() {
		say("one-shard", "Shard %s sees only its own requests, so nothing is predicted or expected of it: "+
			"give `ratelab run` every shard's --decisions file.", &l.options.Shard)
	}
	return caveats
}

func (l *Load) hasFaults() bool { return len(l.job.Faults.Restarts)+len(l.job.Faults.Outages) > 0 }

// Describe says what Send will do, for a user to approve.
func (l *Load) Describe() []string {
	size := fmt.Sprintf("%s over %s", words.Count(l.Schedule.Requests, "request"), words.Clock(l.Schedule.Length))
	lines := []string{fmt.Sprintf("Sending %s to %s.", size, l.Server.Address)}
	if start := l.options.Sending.StartAt; !start.IsZero() {
		left := words.Clock(max(0, time.Until(start)))
		lines = append(lines, fmt.Sprintf("The load starts at %s, in %s.", start.Format(time.RFC3339), left))
	}
	if l.Server.Cluster != nil {
		lines = append(l.Server.DescribeCluster("Load:    "+size+", each writing a real Event"),
			"Warning: the cluster's real events may be dropped while this drains the Server bucket.")
	}
	for _, caveat := range l.Caveats {
		lines = append(lines, caveat.Message)
	}
	return lines
}

// Send sets up, and sends until the traffic or the context ends. Server.Close must follow, even after an error.
func (l *Load) Send(ctx context.Context) (*live.Recording, error) {
	l.job.Progress("setting up", 0, 0)
	target, err := l.Server.SetUp(ctx)
	if err != nil {
		return nil, err
	}
	options := l.options.Sending
	options.Progress = func(p live.Progress) {
		counts := fmt.Sprintf("%d admitted, %d rejected, %d failed", p.Admitted, p.Rejected, p.Failed)
		l.job.Progress(counts, p.Admitted+p.Rejected+p.Failed, l.Schedule.Requests)
	}
	recording := live.Send(ctx, l.Schedule, target, options)
	if len(recording.Records) == 0 {
		return nil, ctx.Err()
	}
	return recording, nil
}
