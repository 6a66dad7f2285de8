package traffic

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// streamKey selects by the stream's name, in place of an attribute.
const streamKey = "stream"

// A Selector picks the events that have all its attributes' values. A * in a value stands for any text.
// A credential and its pseudonym pick the same events.
type Selector map[string]string

var nextTerm = regexp.MustCompile(`,\s*[\w.-]+\s*=`)

// ParseSelector reads "namespace=ci" or "namespace=ci,user=runner".
func ParseSelector(text string) (Selector, error) {
	selector, start := Selector{}, 0
	for _, next := range append(nextTerm.FindAllStringIndex(text, -1), []int{len(text)}) {
		name, value, ok := strings.Cut(text[start:next[0]], "=")
		name = strings.TrimSpace(name)
		if !ok || name == "" {
			return nil, fmt.Errorf("%q is not attribute=value, such as namespace=ci", secret.Text.Hide(text))
		}
		if _, twice := selector[name]; twice {
			return nil, fmt.Errorf("%q names %s twice, and an event has only one; repeat the flag to select both",
				secret.Text.Hide(text), name)
		}
		selector[name], start = strings.TrimSpace(value), next[0]+1
	}
	return selector, nil
}

// String has pseudonyms for credentials.
func (s Selector) String() string {
	var terms []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		terms = append(terms, name+"="+secret.FieldOf(name).Hide(s[name]))
	}
	return strings.Join(terms, ",")
}

// Reads reports whether the selector looks at an attribute.
func (s Selector) Reads(attribute string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(s)), func(name string) bool {
		return strings.EqualFold(name, attribute)
	})
}

// A selection is a Selector worked out for one traffic.
type selection struct{ senders, streams []bool }

func (s *selection) has(event *limiter.Event) bool {
	return s.senders[event.Sender] && s.streams[event.Stream]
}

func (s Selector) bind(t *sim.Traffic) (*selection, error) {
	chosen := &selection{slices.Repeat([]bool{true}, t.Senders.Count), slices.Repeat([]bool{true}, len(t.Streams))}
	attributes := t.Senders.Attributes()
	for _, name := range slices.Sorted(maps.Keys(s)) {
		pattern, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(s[name]), `\*`, ".*") + "$")
		if err != nil {
			return nil, fmt.Errorf("%s is not text", s)
		}
		hasPseudonym := secret.HasPseudonym(s[name])
		hidden := []string{secret.FieldOf(name).Hide(s[name]), secret.Pseudonym(s[name])}
		matches := func(value string, field secret.Field) bool {
			return pattern.MatchString(value) || slices.Contains(hidden, value) ||
				hasPseudonym && pattern.MatchString(field.Hide(value))
		}
		if strings.EqualFold(name, streamKey) {
			for i, stream := range t.Streams {
				chosen.streams[i] = matches(stream, secret.Password)
			}
			continue
		}
		i := slices.IndexFunc(attributes, func(a string) bool { return strings.EqualFold(a, name) })
		if i < 0 {
			known := slices.Concat(attributes, t.Senders.InTrace, []string{streamKey})
			slices.Sort(known)
			return nil, fmt.Errorf("%s matches no event: the traffic has no attribute %q; it has %s",
				s, name, strings.Join(slices.Compact(known), ", "))
		}
		column := t.Senders.Columns[attributes[i]]
		matched := []bool{pattern.MatchString("")} // by id, after the one for unset
		for _, value := range column.Values {
			matched = append(matched, matches(value, column.Field))
		}
		for sender, id := range column.IDs {
			chosen.senders[sender] = chosen.senders[sender] && matched[id+1]
		}
	}
	return chosen, nil
}

// MarkNoisy marks the events that the selector picks. It is an error if there are none.
func MarkNoisy(t *sim.Traffic, s Selector) (*sim.Traffic, error) {
	chosen, err := s.bind(t)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(chosen.senders, true) || !slices.Contains(chosen.streams, true) || !hasEvent(t, chosen.has) {
		return nil, fmt.Errorf("%s matches no event; values are exact, with * for any text", s)
	}
	return t.Edited(func() func([]limiter.Event) {
		return func(events []limiter.Event) {
			for i := range events {
				events[i].Noisy = events[i].Noisy || chosen.has(&events[i])
			}
		}
	}), nil
}

func hasEvent(t *sim.Traffic, wanted func(*limiter.Event) bool) bool {
	for event := range t.Events {
		if wanted(event) {
			return true
		}
	}
	return false
}
