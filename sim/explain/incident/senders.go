package incident

import (
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

// Senders tells who is behind events, by one or two attributes.
type Senders struct {
	attributes []string
	keys       []*limiter.Keys // for each attribute
}

// An identity has a key for each of the attributes, or anyone.
type identity [2]int32

// anyone stands in an identity for an attribute that does not matter.
const anyone = -1

// Senders names senders by the first two of the attributes that the log has.
func (l *Log) Senders(attributes ...string) *Senders {
	s, all := &Senders{}, l.Traffic.Senders
	for _, name := range attributes {
		if all.Columns[name].IDs != nil && len(s.keys) < len(identity{}) {
			s.attributes, s.keys = append(s.attributes, name), append(s.keys, all.KeysBy(name))
		}
	}
	return s
}

func (s *Senders) identify(sender int32) identity {
	id := identity{anyone, anyone}
	for i, keys := range s.keys {
		id[i] = keys.Of[sender]
	}
	return id
}

func (id identity) covers(other identity) bool {
	return (id[0] == anyone || id[0] == other[0]) && (id[1] == anyone || id[1] == other[1])
}

// A Sender is named by its attributes, with pseudonyms for credentials.
type Sender struct {
	Attributes map[string]string `json:",inline"`

	id  identity
	all *Senders
}

func (s *Senders) named(id identity) Sender {
	sender := Sender{Attributes: map[string]string{}, id: id, all: s}
	for i, keys := range s.keys {
		if id[i] != anyone {
			sender.Attributes[s.attributes[i]] = keys.Names[id[i]]
		}
	}
	return sender
}

// Sent reports whether an event is this sender's.
func (s *Sender) Sent(event *limiter.Event) bool { return s.id.covers(s.all.identify(event.Sender)) }

// String writes "namespace ci (user runner)".
func (s Sender) String() string {
	var parts []string
	for _, name := range s.all.attributes {
		if value := s.Attributes[name]; value != "" {
			parts = append(parts, name+" "+value)
		}
	}
	switch len(parts) {
	case 0:
		return "senders with no name"
	case 1:
		return parts[0]
	}
	return parts[0] + " (" + parts[1] + ")"
}

// Selector writes the sender as --noisy takes it.
func (s Sender) Selector() string {
	var parts []string
	for _, name := range s.all.attributes {
		if value, set := s.Attributes[name]; set {
			parts = append(parts, name+"="+value)
		}
	}
	return strings.Join(parts, ",")
}

// CulpritsOf returns, by Event.Sender, whether it is the culprit of any of the incidents.
func (s *Senders) CulpritsOf(incidents []*Incident, senders int) []bool {
	culprits := map[identity]bool{}
	for _, in := range incidents {
		if in.Culprit != nil {
			culprits[in.Culprit.id] = true
		}
	}
	guilty := make([]bool, senders)
	for sender := range guilty {
		id := s.identify(int32(sender))
		guilty[sender] = culprits[id] || culprits[identity{id[0], anyone}] || culprits[identity{anyone, id[1]}]
	}
	return guilty
}
