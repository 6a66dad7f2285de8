package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim/report"
)

func newScenariosCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "scenarios [NAME]",
		Short: "List the built-in scenarios, or print one to start from",
		Example: `  ratelab scenarios
  ratelab scenarios noisy-namespace
  ratelab scenarios --schema`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: scenarios.Names(),
	}
	var format report.Format
	bindFormat(c, &format)
	schema := c.Flags().Bool("schema", false, "print the JSON Schema of the scenario format, for editors")
	c.RunE = func(c *cobra.Command, args []string) (err error) {
		text := scenarios.Schema
		switch {
		case *schema:
		case len(args) == 0:
			entries, err := scenarios.Catalog()
			if err != nil {
				return err
			}
			return report.Scenarios(entries).Write(c.OutOrStdout(), format)
		default:
			text, err = scenarios.Text(args[0])
			if err != nil {
				nearest, _ := diag.Nearest(args[0], scenarios.Names())
				return fmt.Errorf("there is no built-in scenario %q; the nearest is %s, "+
					"and `ratelab scenarios` lists them", args[0], nearest)
			}
		}
		_, err = c.OutOrStdout().Write(text)
		return err
	}
	return c
}
