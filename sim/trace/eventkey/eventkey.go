// Package eventkey reads the source and involved object of a Kubernetes Event, on which a limit may be keyed.
package eventkey

import (
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// A Key holds what is known of an Event's source and involved object.
type Key struct {
	values [record.KnownCount]string
	set    [record.KnownCount]bool
}

// IsSet reports whether anything has set an attribute, even to the empty string.
func (k *Key) IsSet(a record.Attribute) bool { return k.set[a] }

// IsEmpty reports whether no attribute is set.
func (k *Key) IsEmpty() bool { return !slices.Contains(k.set[:], true) }

// IsIn reports whether a member of an Event, such as source, holds a part of the key.
func IsIn(parent string) bool {
	_, names := keyFields(parent)
	return names != nil
}

// keyFields returns the attributes that a member of an Event holds, and their
// names in it, for either API group.
func keyFields(parent string) (first record.Attribute, names []string) {
	switch parent {
	case "source", "deprecatedSource":
		return record.SourceComponent, sourceFields
	case "involvedObject", "regarding":
		return record.ObjectKind, objectFields
	}
	return 0, nil
}

var (
	sourceFields = []string{"component", "host"}
	objectFields = []string{"kind", "namespace", "name", "uid", "apiVersion"}
)

// Field returns where to set one field of a member of an Event, or nil if it is no part of the key.
func (k *Key) Field(parent, name string) *string {
	first, names := keyFields(parent)
	i := slices.Index(names, name)
	if i < 0 {
		return nil
	}
	k.set[first+record.Attribute(i)] = true
	return &k.values[first+record.Attribute(i)]
}

// setMember takes a member of an Event, in JSON. A merge keeps the fields that it does not name.
func (k *Key) setMember(parent, value string, merge bool) {
	if first, names := keyFields(parent); !merge || !strings.HasPrefix(value, "{") {
		for a := first; a < first+record.Attribute(len(names)); a++ {
			k.values[a], k.set[a] = "", true
		}
	}
	for w := jsonscan.Members(value); w.Next(); {
		if field := k.Field(parent, w.Key); field != nil {
			*field = jsonscan.Text(w.Value)
		}
	}
}

// SetEvent takes an Event or a merge patch, and reports whether its kind is Event.
func (k *Key) SetEvent(object string, merge bool) (isEvent bool) {
	const wanted = 3 // the kind, the source and the object
	for w, found := jsonscan.Members(object), 0; found < wanted && w.Next(); {
		if w.Key == "kind" {
			isEvent, found = w.Value == `"Event"`, found+1
		} else if _, names := keyFields(w.Key); names != nil {
			k.setMember(w.Key, w.Value, merge)
			found++
		}
	}
	return isEvent
}

// SetOperations takes a JSON patch, and reports whether its effect on the key can be told.
func (k *Key) SetOperations(patch string) bool {
	for w := jsonscan.Elements(patch); w.Next(); {
		parent, name, nested := strings.Cut(strings.TrimPrefix(jsonscan.Text(jsonscan.Member(w.Value, "path")), "/"),
			"/")
		if _, names := keyFields(parent); names == nil && parent != "" {
			continue
		}
		switch op, value := jsonscan.Text(jsonscan.Member(w.Value, "op")), jsonscan.Member(w.Value, "value"); {
		case op == "test":
		case op == "copy" || op == "move" || parent == "":
			return false
		case nested:
			if field := k.Field(parent, name); field != nil {
				*field = jsonscan.Text(value)
			}
		default:
			k.setMember(parent, value, false)
		}
	}
	return true
}

// SetPacked takes the key's attributes from a packed sender.
func (k *Key) SetPacked(sender string) {
	for a, value := range record.Unpack(sender) {
		k.values[a], k.set[a] = value, true
	}
}

// PackWhole adds a complete key to a sender. An object without a namespace
// keeps its empty one, because an unset one would stand for the event's own.
func (k *Key) PackWhole(sender []byte, attributes *record.Attributes) []byte {
	for a := record.SourceComponent; a < record.KnownCount; a++ {
		if attributes.Keeps(a) && (k.values[a] != "" || a == record.ObjectNamespace) {
			sender = record.Pack(sender, a, k.values[a])
		}
	}
	return sender
}

// PackChanges adds what a patch sets, even to empty.
func (k *Key) PackChanges(sender []byte) []byte {
	for a := record.SourceComponent; a < record.KnownCount; a++ {
		if k.set[a] {
			sender = record.Pack(sender, a, k.values[a])
		}
	}
	return sender
}
