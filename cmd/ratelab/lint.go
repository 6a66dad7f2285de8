package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim/lint"
)

func newLintCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "lint FILE...",
		Short: "Say what the real server would make of a config",
		Long: `lint finds the limits in an admission file, an installer's file, a Kuadrant
policy, or FlowSchemas and priority levels. It says whether the server accepts
them and what they then allow.
It reads YAML, JSON, Markdown's fenced blocks, shell scripts and Terraform.

An error stops the server, or is a file with no limits. A warning is a file that
may not do what it says. Nothing outside the limits is printed.
A FILE of - is standard input, and a.yaml,b.yaml is one config in two files. Give
the server's flags that way, and lint follows them to the file that they name.`,
		Example: `  ratelab lint cluster.yml
  ratelab lint --strict kubeadm.yaml,admission.yaml
  ratelab lint --strict --ignore rke-custom cluster.yml
  cat cluster.yml | ratelab lint -o json -`,
	}
	var o lint.Options
	bindFormat(c, &o.Format)
	c.Flags().BoolVar(&o.Strict, "strict", false, "exit 1 for a warning too")
	c.Flags().StringSliceVar(&o.Ignore, "ignore", nil, "leave out the warnings of this `rule`; may be repeated")
	bindConfigOptions(c, &o.ConfigOptions)
	completeWith(c, "ignore", config.Rules()...)
	c.RunE = func(c *cobra.Command, files []string) error {
		if len(files) == 0 {
			return errors.New("name a file to check, or - for standard input")
		}
		o.Files, o.Stdin, o.Stdout = files, c.InOrStdin(), c.OutOrStdout()
		return lint.Files(o)
	}
	return c
}
