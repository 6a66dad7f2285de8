package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by a release build.
var version string

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ratelab",
		Short: "See what rate limits will do to real traffic before production does",
		Long: `ratelab replays synthetic or recorded events through Kubernetes' EventRateLimit
enforcers, or Kuadrant's policies, and shows what they would refuse.

Exit status: 0 done; 1 a check failed; 2 bad usage or input; 130 interrupted.`,
		Example: `  ratelab run --plot rejections.png
  ratelab scenarios`,
		Version:       currentVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return fmt.Errorf("%w\n`%s --help` lists the flags", err, c.CommandPath())
	})
	root.AddCommand(newRunCommand(), newExplainCommand(), newPlanCommand(), newSweepCommand(), newLintCommand(), newLoadCommand(),
		newProbeCommand(), newScenariosCommand())
	return root
}
