package trace

import "strings"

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

// setField takes one field of a member of an Event.
func (k *key) setField(member, field, value string) {
	first, names := keyFields(member)
	for i, name := range names {
		if name == field {
			k.values[first+attribute(i)], k.set[first+attribute(i)] = value, true
		}
	}
}

// setMember takes a member of an Event, in JSON. A merge keeps the fields that it does not name.
func (k *key) setMember(member, value string, merge bool) {
	_, names := keyFields(member)
	if names == nil {
		return
	}
	if !merge || !strings.HasPrefix(value, "{") {
		for _, name := range names {
			k.setField(member, name, "")
		}
	}
	for w := members(value); w.next(); {
		k.setField(member, w.key, jsonText(w.value))
	}
}

// setEvent takes an Event or a merge patch, and reports whether it says that it is an Event.
func (k *key) setEvent(object string, merge bool) (isEvent bool) {
	for w := members(object); w.next(); {
		isEvent = isEvent || w.key == "kind" && w.value == `"Event"`
		k.setMember(w.key, w.value, merge)
	}
	return isEvent
}

// setOperations takes a JSON patch, and reports whether its effect on the key can be told.
func (k *key) setOperations(patch string) bool {
	for w := elements(patch); w.next(); {
		parent, field, nested := strings.Cut(strings.TrimPrefix(jsonText(member(w.value, "path")), "/"), "/")
		if _, names := keyFields(parent); names == nil && parent != "" {
			continue
		}
		switch op, value := jsonText(member(w.value, "op")), member(w.value, "value"); {
		case op == "test":
		case op == "copy" || op == "move" || parent == "":
			return false
		case nested:
			k.setField(parent, field, jsonText(value))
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
