package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// ParseLimits reads the values of --limit, such as "Namespace=50/100/2000".
func ParseLimits(flags []string) ([]eventlimit.Limit, error) {
	var limits []eventlimit.Limit
	for _, flag := range flags {
		l, err := parseLimit(flag)
		if err == nil && slices.ContainsFunc(limits, ofType(l.Type)) {
			err = fmt.Errorf("%s is named twice; give each type once", l.Type)
		}
		if err != nil {
			return nil, fmt.Errorf("--limit %s: %w", words.Printable(flag), err)
		}
		limits = append(limits, l)
	}
	return limits, nil
}

func parseLimit(flag string) (eventlimit.Limit, error) {
	name, terms, _ := strings.Cut(flag, "=")
	name = strings.TrimSpace(name)
	parts := strings.Split(terms, "/")
	if len(parts) < 2 || len(parts) > 3 {
		return eventlimit.Limit{}, errors.New("write TYPE=QPS/BURST or TYPE=QPS/BURST/CACHESIZE, such as Namespace=50/100")
	}
	nearest, likely := diag.Nearest(name, typeNames())
	l := eventlimit.Limit{Type: eventlimit.Type(nearest)}
	if !strings.EqualFold(name, nearest) {
		hint := ""
		if likely {
			hint = "; did you mean " + nearest + "?"
		}
		return l, fmt.Errorf("the type must be one of %s%s", strings.Join(typeNames(), ", "), hint)
	}
	for i, field := range []*int32{&l.QPS, &l.Burst, &l.CacheSize}[:len(parts)] {
		n, err := strconv.ParseInt(strings.TrimSpace(parts[i]), 10, 32)
		if err != nil {
			return l, fmt.Errorf("%s must be a whole number of at most %d, not %q", numberKeys[i], math.MaxInt32, parts[i])
		}
		*field = int32(n)
	}
	if l.Type == eventlimit.Server && l.CacheSize != 0 {
		return l, errors.New("a Server limit has one bucket and no cache; write Server=QPS/BURST")
	}
	return l, l.Validate()
}

// Override returns a config in which each limit replaces all of its type, or
// is added. On a nil Config, it makes one that is named by its limits.
func (c *Config) Override(limits []eventlimit.Limit) (*Config, error) {
	if len(limits) == 0 {
		return c, nil
	}
	if c == nil {
		return &Config{Name: spell(limits), Policy: eventlimit.Policy(slices.Clone(limits))}, nil
	}
	old, ok := c.Policy.(eventlimit.Policy)
	if !ok {
		return nil, fmt.Errorf("--limit sets EventRateLimit limits, but %s holds Kuadrant policies; edit the policy, or use sweep --vary NAME.limit",
			words.Printable(c.Name))
	}
	var policy eventlimit.Policy
	for _, l := range slices.Concat(old, limits) {
		if i := slices.IndexFunc(limits, ofType(l.Type)); i < 0 {
			policy = append(policy, l)
		} else if !slices.ContainsFunc(policy, ofType(l.Type)) {
			policy = append(policy, limits[i])
		}
	}
	changed := *c
	changed.Policy = policy
	return &changed, nil
}

func ofType(t eventlimit.Type) func(eventlimit.Limit) bool {
	return func(l eventlimit.Limit) bool { return l.Type == t }
}

func typeNames() []string {
	names := make([]string, len(eventlimit.Types))
	for i, t := range eventlimit.Types {
		names[i] = string(t)
	}
	return names
}

// spell writes limits as --limit takes them.
func spell(limits []eventlimit.Limit) string {
	words := make([]string, len(limits))
	for i, l := range limits {
		words[i] = fmt.Sprintf("%s=%d/%d", l.Type, l.QPS, l.Burst)
		if l.Type != eventlimit.Server && l.CacheSize != 0 {
			words[i] += fmt.Sprintf("/%d", l.CacheSize)
		}
	}
	return strings.Join(words, " ")
}
