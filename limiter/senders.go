package limiter

import (
	"maps"
	"slices"
	"sync"

	"github.com/ratelab/ratelab/internal/secret"
)

// The attribute, and its value, that makes an event exempt from EventRateLimit.
const (
	APIAttribute = "api"
	ExemptAPI    = "events.k8s.io"
)

// Unset is the Column id of a sender that lacks the attribute.
const Unset = -1

// A Column holds one attribute of every sender.
type Column struct {
	Values []string     // as they really are, credentials and all, so never for output; they may repeat
	IDs    []int32      // by sender: an index into Values, or Unset
	Field  secret.Field // how Value finds the credentials in them
}

// Value returns a sender's value, with pseudonyms for credentials, and whether it is set.
// The zero Column is unset for all.
func (c Column) Value(sender int32) (string, bool) {
	if c.IDs == nil || c.IDs[sender] == Unset {
		return "", false
	}
	return c.Field.Hide(c.Values[c.IDs[sender]]), true
}

// Senders holds the attributes behind events, by Event.Sender.
type Senders struct {
	Count   int
	Columns map[string]Column // only the attributes that something reads

	// A recording cannot tell what it did not record, whereas a scenario's
	// absent attribute is simply unset.
	FromTrace bool
	InTrace   []string // every attribute that the recording has, read or not

	Saved bool // they may be written to a decisions file, with their pseudonyms

	mu   sync.Mutex
	keys map[string]*Keys
}

// Attributes returns the names of the columns, sorted.
func (s *Senders) Attributes() []string { return slices.Sorted(maps.Keys(s.Columns)) }

// HasNoColumnFor reports whether the senders come from a recording with none of the attributes.
func (s *Senders) HasNoColumnFor(attributes ...string) bool {
	return s.FromTrace && len(attributes) > 0 &&
		!slices.ContainsFunc(attributes, func(a string) bool { return slices.Contains(s.InTrace, a) })
}

// Keys returns the keys remembered under name, building them on first use, so
// that the many bindings of a sweep share one table.
func (s *Senders) Keys(name string, build func() *Keys) *Keys {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keys[name] == nil {
		if s.keys == nil {
			s.keys = map[string]*Keys{}
		}
		s.keys[name] = build()
	}
	return s.keys[name]
}

// WithField returns the same senders, with one attribute's credentials found as in the given field at least.
func (s *Senders) WithField(attribute string, field secret.Field) *Senders {
	changed := &Senders{
		Count: s.Count, Columns: maps.Clone(s.Columns), FromTrace: s.FromTrace, InTrace: s.InTrace, Saved: s.Saved,
	}
	column := s.Columns[attribute]
	column.Field = max(column.Field, field)
	changed.Columns[attribute] = column
	return changed
}

// Concat returns the senders of s followed by those of more.
func (s *Senders) Concat(more *Senders) *Senders {
	all := &Senders{Count: s.Count + more.Count, Columns: map[string]Column{}, FromTrace: s.FromTrace,
		InTrace: s.InTrace}
	for _, name := range slices.Concat(s.Attributes(), more.Attributes()) {
		head, tail := s.Columns[name], more.Columns[name]
		joined := Column{
			Values: slices.Concat(head.Values, tail.Values), IDs: slices.Repeat([]int32{Unset}, all.Count),
			Field: max(head.Field, tail.Field),
		}
		copy(joined.IDs, head.IDs)
		for sender, id := range tail.IDs {
			if id != Unset {
				joined.IDs[s.Count+sender] = id + int32(len(head.Values))
			}
		}
		all.Columns[name] = joined
	}
	return all
}
