// Package load tries a job on a real server.
package load

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/client-go/util/cert"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/apiserver"
	"github.com/ratelab/ratelab/sim/live/endpoint"
)

// Options say where a load goes, and how.
type Options struct {
	Kubeconfig, Context string

	URL, Method string
	Headers     []string
	Body        string // or @FILE
	CACert      string
	Insecure    bool
	Shard       live.Shard

	Sending live.Options
}

// A Load sends a job's traffic to a real server: a kube-apiserver, or any endpoint.
type Load struct {
	Server  string
	Cluster *apiserver.Cluster // nil for an endpoint
	Inputs  []string           // the files that it reads, besides the job's

	// Plan sets these.
	Schedule *live.Schedule
	Sandbox  *apiserver.Sandbox // nil for an endpoint
	Caveats  []limiter.Finding  // what the scenario asks for and a load cannot do

	options  Options
	request  *endpoint.Request
	endpoint *endpoint.Endpoint
	job      *job.Job
}

// Open checks the options and reads the files that they name. It sends nothing.
func Open(o Options) (*Load, error) {
	needsURL := o.Method+o.Body+o.CACert != "" || o.Insecure || len(o.Headers) > 0 ||
		o.Shard.Count > 0 || !o.Sending.StartAt.IsZero()
	switch {
	case o.URL == "" && needsURL:
		return nil, errors.New("--method, --header, --body, --cacert, --insecure, --shard and --start-at go with --url")
	case o.URL == "":
		return openClusterLoad(o)
	case o.Kubeconfig+o.Context != "":
		return nil, errors.New("a load has one target: give --url, or --kubeconfig and --context, not both")
	case o.Shard.Partial() && o.Sending.StartAt.IsZero():
		return nil, errors.New("--shard needs --start-at, the same for every shard, so that their traces share a clock")
	}
	return openEndpointLoad(o)
}

func openClusterLoad(o Options) (*Load, error) {
	cluster, err := apiserver.Connect(o.Kubeconfig, o.Context)
	if err != nil {
		return nil, err
	}
	return &Load{Server: cluster.Server, Cluster: cluster, Inputs: cluster.Files, options: o}, nil
}

func openEndpointLoad(o Options) (l *Load, err error) {
	l = &Load{options: o}
	if len(o.Body) > 1 && o.Body[0] == '@' {
		l.Inputs = []string{o.Body[1:]}
		o.Body, err = readBody(l.Inputs[0])
		if err != nil {
			return nil, fmt.Errorf("--body: %w", err)
		}
	}
	l.request, err = endpoint.ParseRequest(o.Method, o.URL, o.Headers, o.Body)
	if err != nil {
		return nil, err
	}
	l.request.TLS = &tls.Config{InsecureSkipVerify: o.Insecure}
	if o.CACert != "" {
		l.Inputs = append(l.Inputs, o.CACert)
		l.request.TLS.RootCAs, err = cert.NewPool(o.CACert)
		if err != nil {
			return nil, fmt.Errorf("--cacert: %w", err)
		}
	}
	return l, nil
}

// readBody gives a file's text without the byte order mark that an editor may have added.
func readBody(path string) (string, error) {
	data, err := config.ReadFile(path, nil)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return string(data), err
}

// Reads reports whether the requests are filled in from an attribute.
func (l *Load) Reads(attribute string) bool { return l.request != nil && l.request.Reads(attribute) }

// Plan works out what is to be sent for a loaded job. It sends nothing.
func (l *Load) Plan(ctx context.Context, j *job.Job) (err error) {
	l.job = j
	if j.Options.Replicas > 1 {
		return errors.New("--replicas: a load cannot choose which server takes a request, so it predicts for one\n" +
			"  fix: leave it out, and point the load at a single server")
	}
	l.Schedule, err = live.NewSchedule(ctx, j.Traffic, l.options.Shard)
	if err != nil {
		return err
	}
	l.Caveats = l.caveats()
	if l.Cluster != nil {
		for _, c := range j.Configs {
			if err := apiserver.CheckEnforces(c.Name, c.Policy); err != nil {
				return err
			}
		}
		l.Sandbox, err = apiserver.NewSandbox(l.Cluster, l.Schedule)
		return err
	}
	for _, c := range j.Configs { // a policy that cannot be bound must not be found out after the load
		if _, err := c.Policy.Bind(j.Traffic.Senders); err != nil {
			return err
		}
	}
	l.endpoint, err = endpoint.New(l.request, l.Schedule, l.options.Sending.Timeout)
	if err != nil {
		return err
	}
	l.Server = l.endpoint.Server
	if start := l.options.Sending.StartAt; !start.IsZero() && time.Since(start) > live.LateAfter {
		return fmt.Errorf("--start-at %s passed %s ago\n  fix: choose a time by which every shard is running",
			start.Format(time.RFC3339), words.Clock(time.Since(start)))
	}
	return nil
}

func (l *Load) caveats() (caveats []limiter.Finding) {
	say := func(rule, format string, args ...any) {
		caveats = append(caveats, limiter.Finding{Rule: rule, Message: fmt.Sprintf(format, args...)})
	}
	if l.hasFaults() {
		say("faults-not-staged", "A load cannot restart a server or switch its limits off, "+
			"so the scenario's faults are neither staged nor predicted.")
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
	lines := []string{fmt.Sprintf("Sending %s to %s.", size, l.Server)}
	if start := l.options.Sending.StartAt; !start.IsZero() {
		left := words.Clock(max(0, time.Until(start)))
		lines = append(lines, fmt.Sprintf("The load starts at %s, in %s.", start.Format(time.RFC3339), left))
	}
	if l.Cluster != nil {
		lines = []string{
			fmt.Sprintf("Server:  %s (context %s)", l.Server, l.Cluster.Context),
			fmt.Sprintf("Load:    %s, each writing a real Event", size),
			fmt.Sprintf("Makes:   %s named %s-N, removed afterwards",
				words.Count(int64(l.Sandbox.Namespaces), "namespace"), l.Sandbox.Name),
			"Warning: the cluster's real events may be dropped while this drains the Server bucket.",
		}
	}
	for _, caveat := range l.Caveats {
		lines = append(lines, caveat.Message)
	}
	return lines
}

// Send sets up, and sends until the traffic or the context ends. Close must follow, even after an error.
func (l *Load) Send(ctx context.Context) (*live.Recording, error) {
	var target live.Target = l.endpoint
	if l.Sandbox != nil {
		l.job.Progress("setting up", 0, 0)
		if err := l.Sandbox.Build(ctx); err != nil {
			return nil, err
		}
		target = l.Sandbox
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

// Close removes all that Send made, even though the context has ended.
func (l *Load) Close(ctx context.Context) error {
	if l.Sandbox == nil {
		l.endpoint.Close()
		return nil
	}
	if err := l.Sandbox.Remove(context.WithoutCancel(ctx)); err != nil {
		return diag.Failure(fmt.Sprintf("the namespaces %s-N may still be there: %v\n"+
			"  fix: run `ratelab load --cleanup` with the same --kubeconfig and --context", l.Sandbox.Name, err))
	}
	return nil
}
