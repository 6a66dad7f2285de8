package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/source"
)

// bindConfigOptions adds the flags that some kind of limiter takes beside its config.
func bindConfigOptions(c *cobra.Command, given *[]source.Option) {
	for _, option := range config.Options() {
		c.Flags().Func(option.Name, option.Usage, func(value string) error {
			if value == "" {
				return errors.New("it must not be empty")
			}
			option.Value = value
			*given = slices.DeleteFunc(*given, func(earlier source.Option) bool { return earlier.Name == option.Name })
			*given = append(*given, option)
			return nil
		})
	}
}
