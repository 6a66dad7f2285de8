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

// clearMember empties the fields of a member of an Event.
func (k *Key) clearMember(parent string) {
	first, names := keyFields(parent)
	for a := first; a < first+record.Attribute(len(names)); a++ {
		k.values[a], k.set[a] = "", true
	}
}

// A Body is what an Event in JSON, or a merge patch for one, says of the key. All of it is as written.
type Body struct {
	members [len(memberNames)]string
	values  [record.KnownCount]string
}

var memberNames = [...]string{"source", "deprecatedSource", "involvedObject", "regarding"}

// Fields returns those that fill the Body.
func (b *Body) Fields() (fields []jsonscan.Field) {
	for i, parent := range memberNames {
		member := jsonscan.Field{Key: parent, Value: &b.members[i]}
		first, names := keyFields(parent)
		for j, name := range names {
			member.Fields = append(member.Fields, jsonscan.Field{Key: name, Value: &b.values[int(first)+j]})
		}
		fields = append(fields, member)
	}
	return fields
}

// SetBody takes an Event or a merge patch. A merge keeps the fields that it does not name.
func (k *Key) SetBody(b *Body, merge bool) {
	for i := range b.members {
		if member := b.members[i]; member != "" && (!merge || member[0] != '{') {
			k.clearMember(memberNames[i])
		}
	}
	for a := record.SourceComponent; a < record.KnownCount; a++ {
		if b.values[a] != "" {
			k.values[a], k.set[a] = jsonscan.Text(b.values[a]), true
		}
	}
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
			k.setField(parent, name, value)
		default:
			k.clearMember(parent)
			for fields := jsonscan.Members(value); fields.Next(); {
				k.setField(parent, fields.Key, fields.Value)
			}
		}
	}
	return true
}

func (k *Key) setField(parent, name, value string) {
	if field := k.Field(parent, name); field != nil {
		*field = jsonscan.Text(value)
	}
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
