package config

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/source"
)

// CheckOptionsUsed returns an error for an option that the kinds of the policies do not take.
func CheckOptionsUsed(given []source.Option, policies []limiter.Policy) error {
	for _, k := range Kinds {
		if slices.ContainsFunc(policies, func(p limiter.Policy) bool { return p.Kind() == k.Kind }) {
			continue
		}
		for _, option := range given {
			if slices.ContainsFunc(k.Reader.Options, func(own source.Option) bool { return own.Name == option.Name }) {
				return fmt.Errorf("--%s goes with a config of %s, and there is none", option.Name, k.Name)
			}
		}
	}
	return nil
}
