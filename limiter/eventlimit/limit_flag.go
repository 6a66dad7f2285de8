package eventlimit

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
)

// ParseLimits reads the values of --limit, such as "Namespace=50/100/2000".
func ParseLimits(flags []string) (Policy, error) {
	var limits Policy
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

func parseLimit(flag string) (Limit, error) {
	name, terms, _ := strings.Cut(flag, "=")
	name = strings.TrimSpace(name)
	parts := strings.Split(terms, "/")
	if len(parts) < 2 || len(parts) > 3 {
		return Limit{}, errors.New("write TYPE=QPS/BURST or TYPE=QPS/BURST/CACHESIZE, such as Namespace=50/100")
	}
	nearest, likely := diag.Nearest(name, TypeNames())
	l := Limit{Type: Type(nearest)}
	if !strings.EqualFold(name, nearest) {
		hint := ""
		if likely {
			hint = "; did you mean " + nearest + "?"
		}
		return l, fmt.Errorf("the type must be one of %s%s", strings.Join(TypeNames(), ", "), hint)
	}
	for i, field := range []*int32{&l.QPS, &l.Burst, &l.CacheSize}[:len(parts)] {
		n, err := strconv.ParseInt(strings.TrimSpace(parts[i]), 10, 32)
		if err != nil {
			return l, fmt.Errorf("%s must be a whole number of at most %d, not %q",
				[]string{"qps", "burst", "cacheSize"}[i], math.MaxInt32, parts[i])
		}
		*field = int32(n)
	}
	if l.Type == Server && l.CacheSize != 0 {
		return l, errors.New("a Server limit has one bucket and no cache; write Server=QPS/BURST")
	}
	return l, l.Validate()
}

// Override returns a policy in which each of the limits replaces all of its type, or is added.
func (p Policy) Override(limits Policy) Policy {
	var changed Policy
	for _, l := range slices.Concat(p, limits) {
		if i := slices.IndexFunc(limits, ofType(l.Type)); i < 0 {
			changed = append(changed, l)
		} else if !slices.ContainsFunc(changed, ofType(l.Type)) {
			changed = append(changed, limits[i])
		}
	}
	return changed
}

func ofType(t Type) func(Limit) bool {
	return func(l Limit) bool { return l.Type == t }
}

// TypeNames lists Types as strings.
func TypeNames() []string {
	names := make([]string, len(Types))
	for i, t := range Types {
		names[i] = string(t)
	}
	return names
}

// FormatLimits writes limits as --limit takes them.
func FormatLimits(limits Policy) string {
	values := make([]string, len(limits))
	for i, l := range limits {
		values[i] = fmt.Sprintf("%s=%d/%d", l.Type, l.QPS, l.Burst)
		if l.Type != Server && l.CacheSize != 0 {
			values[i] += fmt.Sprintf("/%d", l.CacheSize)
		}
	}
	return strings.Join(values, " ")
}
