package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim/live/connect"
	"github.com/ratelab/ratelab/sim/probe"
	"github.com/ratelab/ratelab/sim/probe/cluster"
	"github.com/ratelab/ratelab/sim/probe/endpoint"
	"github.com/ratelab/ratelab/sim/report"
)

type probeCommand struct {
	target                  targetFlags
	budget                  probe.Budget
	config, keyHeader, emit string
	format                  report.Format
}

func newProbeCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "probe",
		Short: "Find a live server's rate limits, or confirm that it has those of a config",
		Long: `Find a live server's rate limits, or confirm that it has those of a config.

On a kube-apiserver (--kubeconfig or --context), it measures each EventRateLimit
type that it can reach, in a namespace of its own. That briefly empties the Server
bucket, which all tenants share. With --config it stays below the Server limit.

On any HTTP endpoint (--url), it tells a token bucket from a fixed window, and
measures it. It starts without asking, and every request is a real one.

It exits 1 if a request fails. With --config, it also exits 1 if a limit differs
from the config, or if it could confirm none.`,
		Example: `  ratelab probe --url http://localhost:8080/ --key-header X-Api-Key
  ratelab probe --context staging --config admission.yaml
  ratelab probe --context staging --emit found.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // it is not quoted, since it may be part of a header that lost its quotes
				return errors.New("probe takes only flags\n" +
					"  fix: give an address with --url, limits with --config, and each header in single quotes")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	p := &probeCommand{budget: probe.Budget{Time: 10 * time.Minute}}
	p.target.bind(c)
	flags := c.Flags()
	flags.Var(countFlag(&p.budget.Requests, 100_000), "max-requests", fmt.Sprintf(
		"never send more requests than this (default %d with --url, %d on a kube-apiserver, or what --config needs)",
		endpoint.DefaultRequests, cluster.DefaultRequests))
	flags.Var(durationFlag(&p.budget.Time), "max-duration", "send no request after this long (default 10m)")
	flags.StringVar(&p.keyHeader, "key-header", "",
		"find out whether each value of the header with this `name` has its own allowance")
	flags.StringVar(&p.config, "config", "", "confirm that the kube-apiserver has the limits in this `file`")
	flags.StringVar(&p.emit, "emit", "",
		"write a kube-apiserver's limits to this `file`, unless it is one that ratelab did not write")
	bindFormat(c, &p.format)
	flags.SortFlags = false
	hideInFlagErrors(c)
	for _, flag := range []string{"max-requests", "max-duration", "key-header"} {
		completeWith(c, flag)
	}
	c.RunE = p.run
	return c
}

func (p *probeCommand) run(c *cobra.Command, _ []string) error {
	if p.target.cleanup {
		server, err := connect.Open(p.target.Options)
		if err != nil {
			return err
		}
		return cleanUp(c, server.Cluster)
	}
	search, err := p.open(c)
	if err != nil {
		return err
	}
	for _, line := range search.Describe() {
		c.PrintErrln(words.Printable(line))
	}
	ctx, budget := c.Context(), search.Budget()
	if budget.Requests == 0 {
		return p.deliver(c, search.Run(probe.NewSession(ctx, probe.NewNetwork(nil, 0, nil), budget)))
	}
	return p.target.use(c, search.Server(), func() error {
		target, err := search.Server().SetUp(ctx)
		if err != nil {
			return err
		}
		progress, sent := newProgress(c.ErrOrStderr()), int64(0)
		network := probe.NewNetwork(target, p.target.Timeout, func(requests int) {
			sent += int64(requests)
			progress.show("budget used", sent, int64(budget.Requests))
		})
		result := search.Run(probe.NewSession(ctx, network, budget))
		progress.clear()
		return p.deliver(c, result)
	})
}

// open checks the flags and every file, and sends nothing.
func (p *probeCommand) open(c *cobra.Command) (probe.Search, error) {
	options := probe.Options{Target: p.target.Options, Budget: p.budget}
	switch hasURL := p.target.URL != ""; {
	case hasURL && p.config+p.emit != "":
		return nil, errors.New("--config and --emit are for a kube-apiserver's EventRateLimit\n" +
			"  fix: to save what a probe of --url finds, use -o json; to check a gateway's policy, use `ratelab load`")
	case hasURL:
		return endpoint.Open(c.Context(), options, p.keyHeader)
	case p.keyHeader != "":
		return nil, errors.New("--key-header goes with --url")
	case p.config != "" && p.emit != "":
		return nil, errors.New("give --config to confirm limits, or --emit to write those that are found, not both")
	}
	var toConfirm *config.Config
	if p.config != "" {
		var err error
		toConfirm, err = config.Load(p.config, "", c.InOrStdin())
		if err != nil {
			return nil, err
		}
	}
	search, err := cluster.Open(c.Context(), options, toConfirm)
	if err != nil {
		return nil, err
	}
	return search, search.CheckEmit(p.emit)
}

func (p *probeCommand) deliver(c *cobra.Command, result probe.Result) error {
	results := c.OutOrStdout()
	if output.WritesStdout(p.emit) {
		results = c.ErrOrStderr()
	}
	err := result.Output().Write(results, p.format)
	if found, isCluster := result.(*cluster.Result); isCluster && p.emit != "" {
		err = errors.Join(err, found.Emit(p.emit, c.OutOrStdout(), c.ErrOrStderr()))
	}
	return errors.Join(err, result.Failure())
}
