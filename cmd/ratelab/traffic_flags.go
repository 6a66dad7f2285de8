package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/plan"
	"github.com/ratelab/ratelab/sim/traffic"
)

// bindTraffic adds the flags that choose traffic and limits.
func bindTraffic(c *cobra.Command, o *job.Options) {
	flags := c.Flags()
	flags.StringArrayVar(&o.Configs, "config", nil,
		"the `file` of limits, in place of the scenario's; repeat to compare; a,b is one config in two files")
	bindConfigOptions(c, &o.ConfigOptions)
	flags.StringArrayVar(&o.Limits, "limit", nil, "replace or add a `limit`, as Namespace=QPS/BURST[/CACHESIZE]")
	flags.Var(parsedFlag{"number", func(text string) error {
		seed, err := strconv.ParseInt(text, 10, 64)
		o.Seed = &seed
		if err != nil {
			return errors.New("it must be a whole number")
		}
		return nil
	}}, "seed", "the seed of every random choice")
	flags.Var(durationFlag(&o.Duration), "duration", "how long the traffic runs, such as 90s or 7d")
	flags.Var(countFlag(&o.Replicas, sim.MaxReplicas), "replicas",
		"how many servers share the traffic, each with its own buckets")
	flags.Var(positiveFlag(&o.Scale), "scale", "multiply every rate; a trace's times are divided")
	o.Params, o.Columns = map[string]float64{}, map[string]string{}
	flags.Var(parsedFlag{"name=number", func(text string) error {
		for setting := range strings.SplitSeq(text, ",") {
			name, value, err := scenarios.ParseParam(setting)
			if err != nil || !strings.Contains(setting, "=") {
				return errors.New("write a param's name and a number, such as nodes=500")
			}
			o.Params[name] = value
		}
		return nil
	}}, "set", "replace a scenario's param, such as nodes=500")
	flags.Var(parsedFlag{"selector", func(text string) error {
		selector, err := traffic.ParseSelector(text)
		o.Noisy = append(o.Noisy, selector)
		return err
	}}, "noisy", "mark traffic that is meant to be refused, such as namespace=ci; repeats add up")
	flags.BoolVar(&o.PerServer, "per-server", false, "each trace argument is a replica of its own")
	bindTraceFormat(c, o)
	flags.StringVar(&o.From, "from", "", "count from this `time`, a timestamp or an offset; "+
		"what came before warms the buckets")
	flags.StringVar(&o.To, "to", "", "stop before this `time`")
	flags.BoolVar(&o.ShowSecrets, "show-secrets", false,
		"write API keys and other credentials as they are, not as pseudonyms")
	flags.SortFlags = false
	hideInFlagErrors(c)

	c.ValidArgsFunction = completeTraffic
	completeWith(c, "limit", suffixed(plan.Types, "=")...)
	completeWith(c, "noisy", suffixed(append([]string{"stream"}, config.AnyKind().Attributes...), "=")...)
	completeWith(c, "column", suffixed([]string{"time", "stream", "server", "tokens", "latency", "verdict", "namespace",
		"user"}, "=")...)
	cobra.CheckErr(c.RegisterFlagCompletionFunc("set", completeParams))
	for _, flag := range []string{"seed", "duration", "replicas", "scale", "from", "to"} {
		completeWith(c, flag)
	}
}

func suffixed[T ~string](words []T, suffix string) []string {
	all := make([]string, len(words))
	for i, word := range words {
		all[i] = string(word) + suffix
	}
	return all
}

// completeTraffic offers built-in scenarios. Shells fall back on files when none fits.
func completeTraffic(_ *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	for _, name := range scenarios.Names() {
		if len(args) == 0 && strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

func completeParams(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return suffixed(job.ParamNames(args), "="), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
