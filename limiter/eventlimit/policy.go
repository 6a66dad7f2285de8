package eventlimit

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/limiter"
)

// Policy is a valid configuration's limits, in file order, as a limiter.Policy.
type Policy []Limit

// Settings implements limiter.Policy. A repeated type is named Type#2.
func (p Policy) Settings() []limiter.Setting {
	settings := make([]limiter.Setting, len(p))
	seen := map[Type]int{}
	for i, l := range p {
		name := string(l.Type)
		seen[l.Type]++
		if seen[l.Type] > 1 {
			name = fmt.Sprintf("%s#%d", name, seen[l.Type])
		}
		l.CacheSize = l.Buckets()
		settings[i] = limiter.Setting{
			Name: name, Terms: l.terms(), Variables: l.Type.variables(name), JSON: limiter.MustJSON(l),
		}
	}
	return settings
}

// Summary implements limiter.Policy with the most that the limits let in.
func (p Policy) Summary() []string {
	second, hour := int64(math.MaxInt64), int64(math.MaxInt64)
	for _, l := range p {
		if l.Type == Server {
			second = min(second, int64(l.Burst)+int64(l.Rate()))
			hour = min(hour, int64(l.Burst)+int64(l.Rate())*3600)
		}
	}
	if second == math.MaxInt64 {
		return []string{"Nothing bounds the total: there is no Server limit, and each new key gets a full bucket."}
	}
	return []string{fmt.Sprintf("Each API server lets in at most %s events in any one second, "+
		"and %s in any hour (the burst, then qps).",
		humanize.Comma(second), humanize.Comma(hour))}
}

// Reads implements limiter.Policy.
func (p Policy) Reads(attribute string) bool {
	return attribute == limiter.APIAttribute || slices.ContainsFunc(p, func(l Limit) bool {
		return slices.ContainsFunc(l.Type.Attributes(), func(a string) bool {
			return a == attribute || fallbacks[a] == attribute
		})
	})
}

// Kind implements limiter.Policy.
func (Policy) Kind() *limiter.Kind { return Kind }

// Attributes implements limiter.Policy.
func (Policy) Attributes() []string { return Attributes }

// With implements limiter.Policy for the fields qps, burst and cacheSize.
func (p Policy) With(path string, value int64) (limiter.Policy, error) {
	name, field, _ := strings.Cut(path, ".")
	var names []string
	for _, s := range p.Settings() {
		names = append(names, s.Name)
	}
	i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
	if i < 0 {
		return nil, fmt.Errorf("there is no limit %q: the limits are %s; add one with --limit",
			name, strings.Join(names, ", "))
	}
	if value != int64(int32(value)) {
		return nil, fmt.Errorf("%s cannot be %d: kube-apiserver takes at most %d", path, value, math.MaxInt32)
	}
	changed := slices.Clone(p)
	switch l := &changed[i]; strings.ToLower(field) {
	case "qps":
		l.QPS = int32(value)
	case "burst":
		l.Burst = int32(value)
	case "cachesize":
		if l.Type == Server {
			return nil, fmt.Errorf("%s has one bucket and no cache; vary its qps or burst", names[i])
		}
		l.CacheSize = int32(value)
	default:
		return nil, fmt.Errorf("a limit has no field %q: use qps, burst or cacheSize", field)
	}
	return changed, changed[i].Validate()
}

// Bind implements limiter.Policy. Each limit is a group of its own, since it
// spends its token whatever the others say.
func (p Policy) Bind(senders *limiter.Senders) (*limiter.Binding, error) {
	binding := &limiter.Binding{Kind: Kind}
	for i, setting := range p.Settings() {
		l := p[i]
		if err := l.Validate(); err != nil {
			return nil, err
		}
		attributes := l.Type.Attributes()
		if senders.HasNoColumnFor(attributes...) {
			binding.Skipped = append(binding.Skipped, limiter.Skipped{Name: setting.Name, Needs: attributes})
			continue
		}
		if len(attributes) > 0 && !l.Type.isSetIn(senders) {
			binding.Findings = append(binding.Findings, unsetKey(setting.Name, l.Type, senders.FromTrace))
		}
		bound := limiter.Limit{
			Setting: setting, Keys: l.Type.Keys(senders), Total: l.Type == Server, PerSecond: l.Rate(),
			Capacity: float64(l.Burst),
		}
		binding.Limits = append(binding.Limits, bound)
		binding.Groups = append(binding.Groups, limiter.GroupSpec{
			ID:     fmt.Sprintf("%s %d/%d/%d", setting.Name, l.QPS, l.Burst, l.Buckets()),
			Limits: []limiter.Limit{bound},
			New:    func(replicas int) limiter.Group { return newGroup(setting.Name, l, bound.Keys, replicas) },
		})
	}
	return binding, nil
}

func unsetKey(name string, t Type, recorded bool) limiter.Finding {
	what, who := t.Attributes()[0], "all events share"
	if t == SourceAndObject {
		what, who = "any source.* or object.* attribute", "all of a namespace's events share"
	}
	format := "No stream sets %s, so %s one %s bucket. Set it under the streams' attributes."
	if recorded {
		format = "No row of the trace sets %s, so %s one %s bucket. If the values were lost, remove the empty column."
	}
	return limiter.Finding{Rule: "key-unset", Message: fmt.Sprintf(format, what, who, name)}
}
