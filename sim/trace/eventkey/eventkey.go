package trace

import (
	"slices"
	"strings"
)

// A key holds what is known of the attributes that make a SourceAndObject key.
type key struct {
	values [attrOthers]string
	set    [attrOthers]bool
}

// keyFields returns the attributes that a member of an Event holds, and their
// names in it, for either API group.
func keyFields(member string) (first attribute, names []string) {
	switch member {
	case "source", "deprecatedSource":
		return attrComponent, sourceFields
	case "involvedObject", "regarding":
		return attrKind, objectFields
	}
	return 0, nil
}

var (
	sourceFields = []string{"component", "host"}
	objectFields = []string{"kind", "namespace", "name", "uid", "apiVersion"}
)

// field returns where to set one field of a member of an Event, or nil if it is no part of the key.
func (k *key) field(member, name string) *string {
	first, names := keyFields(member)
	i := slices.Index(names, name)
	if i < 0 {
		return nil
	}
	k.set[first+attribute(i)] = true
	return &k.values[first+attribute(i)]
}

// setMember takes a member of an Event, in JSON. A merge keeps the fields that it does not name.
func (k *key) setMember(member, value string, merge bool) {
	if first, names := keyFields(member); !merge || !strings.HasPrefix(value, "{") {
		for a := first; a < first+attribute(len(names)); a++ {
			k.values[a], k.set[a] = "", true
		}
	}
	for w := members(value); w.next(); {
		if field := k.field(member, w.key); field != nil {
			*field = jsonText(w.value)
		}
	}
}

// setEvent takes an Event or a merge patch, and reports whether it says that it is an Event.
func (k *key) setEvent(object string, merge bool) (isEvent bool) {
	const wanted = 3 // the kind, the source and the object
	for w, found := members(object), 0; found < wanted && w.next(); {
		if w.key == "kind" {
			isEvent, found = w.value == `"Event"`, found+1
		} else if _, names := keyFields(w.key); names != nil {
			k.setMember(w.key, w.value, merge)
			found++
		}
	}
	return isEvent
}

// setOperations takes a JSON patch, and reports whether its effect on the key can be told.
func (k *key) setOperations(patch string) bool {
	for w := elements(patch); w.next(); {
		parent, name, nested := strings.Cut(strings.TrimPrefix(jsonText(member(w.value, "path")), "/"), "/")
		if _, names := keyFields(parent); names == nil && parent != "" {
			continue
		}
		switch op, value := jsonText(member(w.value, "op")), member(w.value, "value"); {
		case op == "test":
		case op == "copy" || op == "move" || parent == "":
			return false
		case nested:
			if field := k.field(parent, name); field != nil {
				*field = jsonText(value)
			}
		default:
			k.setMember(parent, value, false)
		}
	}
	return true
}

// setPacked takes the key's attributes from a packed sender.
func (k *key) setPacked(sender string) {
	for a, value := range unpack(sender) {
		k.values[a], k.set[a] = value, true
	}
}

// packWhole adds a complete key to a sender. An object without a namespace
// keeps its empty one, because an unset one would stand for the event's own.
func (k *key) packWhole(sender []byte, as *attributes) []byte {
	for a := attrComponent; a < attrOthers; a++ {
		if as.known[a] && (k.values[a] != "" || a == attrObjectNamespace) {
			sender = pack(sender, a, k.values[a])
		}
	}
	return sender
}

// packChanges adds what a patch sets, even to empty.
func (k *key) packChanges(sender []byte) []byte {
	for a := attrComponent; a < attrOthers; a++ {
		if k.set[a] {
			sender = pack(sender, a, k.values[a])
		}
	}
	return sender
}
