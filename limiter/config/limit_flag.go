package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
)

// Limits holds the values of --limit, as read by each kind that understands them all. It is empty for no values.
type Limits []limiter.Policy

// ParseLimits reads the values of --limit. If no kind understands them, the error is the first kind's.
func ParseLimits(values []string) (Limits, error) {
	if len(values) == 0 {
		return nil, nil
	}
	var limits Limits
	var firstError error
	for _, k := range Kinds {
		if k.Reader.ParseLimits == nil {
			continue
		}
		if policy, err := k.Reader.ParseLimits(values); err == nil {
			limits = append(limits, policy)
		} else {
			firstError = cmp.Or(firstError, err)
		}
	}
	if limits == nil {
		return nil, firstError
	}
	return limits, nil
}

// Override returns the config with the limits laid over it. On a nil Config, it makes one that is named by its limits.
func (c *Config) Override(limits Limits) (*Config, error) {
	if len(limits) == 0 {
		return c, nil
	}
	if c == nil {
		return &Config{Name: readerOf(limits[0]).FormatLimits(limits[0]), Policy: limits[0]}, nil
	}
	changed := *c
	if c.Policy == nil { // a file that has no limits yet
		changed.Policy = limits[0]
		return &changed, nil
	}
	reader := readerOf(c.Policy)
	i := slices.IndexFunc(limits, func(p limiter.Policy) bool { return readerOf(p) == reader })
	if i < 0 {
		return nil, fmt.Errorf("--limit sets %s, but %s holds %s; edit the file, or use sweep --vary",
			readerOf(limits[0]).Contents, words.Printable(c.Name), reader.Contents)
	}
	changed.Policy = reader.Override(c.Policy, limits[i])
	return &changed, nil
}
