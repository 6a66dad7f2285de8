package wrapper

import (
	"slices"
	"strings"
)

// A role is what a key means to the search.
type role uint8

const (
	otherField   role = iota
	eventField        // an audit event's own, which is never searched: a request's body may quote an event
	replicaField      // in replicaFields
	pieceField        // in pieceFields
	exportField       // in exportFields
)

// roleOf also returns the key as a string that outlasts the window, or "" for one that no table has.
func roleOf(parent, key string) (role, string) {
	if key == "" {
		return otherField, ""
	}
	for _, known := range knownKeys[bucketOf(key)] {
		switch {
		case known.key != key:
		case known.role == replicaField && replicaRank(parent, key) < 0:
			return otherField, known.key
		default:
			return known.role, known.key
		}
	}
	return otherField, ""
}

// bucketOf is a hash that costs much less than a map's, since every key of a file is looked up.
func bucketOf(key string) uint8 { return uint8(len(key))*31 + key[0]*7 + key[len(key)-1] }

type knownKey struct {
	key  string
	role role
}

var eventFields = []string{
	"kind", "apiVersion", "level", "auditID", "stage", "requestURI", "verb", "user", "impersonatedUser", "sourceIPs",
	"userAgent", "objectRef", "responseStatus", "requestObject", "responseObject", "requestReceivedTimestamp",
	"stageTimestamp", "annotations",
}

var knownKeys = func() (known [256][]knownKey) {
	add := func(role role, keys ...string) {
		for _, key := range keys {
			bucket := &known[bucketOf(key)]
			*bucket = slices.Insert(*bucket, 0, knownKey{key, role}) // a later role takes the place of an earlier one
		}
	}
	add(otherField, "items", "field", "stream", "total")
	for _, path := range replicaFields {
		parent, _, _ := strings.Cut(path, ".")
		add(otherField, parent)
	}
	for key := range ranksByKey {
		add(replicaField, key)
	}
	add(pieceField, pieceFields...)
	add(exportField, exportFields()...)
	add(eventField, eventFields...)
	return known
}()
