package eventlimit

import (
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

// keyAttributes lists what each type joins into its key, in upstream's order.
var keyAttributes = map[Type][]string{
	Namespace: {"namespace"},
	User:      {"user"},
	SourceAndObject: {
		"source.component", "source.host",
		"object.kind", "object.namespace", "object.name", "object.uid", "object.apiVersion",
	},
}

// fallbacks names the attribute that stands in for one that is unset.
var fallbacks = map[string]string{"object.namespace": "namespace"}

// Attributes lists every attribute that bears on a verdict.
var Attributes = slices.Concat(Namespace.Attributes(), User.Attributes(), SourceAndObject.Attributes(), []string{limiter.APIAttribute})

// Attributes lists what the type's key is made of.
func (t Type) Attributes() []string { return keyAttributes[t] }

// Keys gives each sender its bucket under a limit of this type.
func (t Type) Keys(senders *limiter.Senders) *limiter.Keys {
	return senders.Keys(string(t), func() *limiter.Keys {
		switch attributes := t.Attributes(); len(attributes) {
		case 0:
			return &limiter.Keys{Of: make([]int32, senders.Count), Names: []string{""}}
		case 1:
			return columnKeys(senders.Columns[attributes[0]], senders.Count)
		default:
			return joinedKeys(senders, attributes)
		}
	})
}

// keyTable numbers the distinct keys in the order that they are met.
type keyTable struct {
	limiter.Keys
	ids map[string]int32
}

func newKeyTable(senders, expected int) *keyTable {
	return &keyTable{limiter.Keys{Of: make([]int32, senders)}, make(map[string]int32, expected)}
}

func (t *keyTable) id(key string) int32 {
	id, known := t.ids[key]
	if !known {
		id = int32(len(t.Names))
		t.ids[key] = id
		t.Names = append(t.Names, key)
	}
	return id
}

func (t *keyTable) done() *limiter.Keys { return &limiter.Keys{Of: t.Of, Names: t.Names} }

// columnKeys hashes each value once, however many senders share it.
func columnKeys(column limiter.Column, senders int) *limiter.Keys {
	table := newKeyTable(senders, len(column.Values))
	keyOfValue := slices.Repeat([]int32{-1}, len(column.Values)+1) // the first is for unset
	for sender := range table.Of {
		slot := &keyOfValue[0]
		if column.IDs != nil {
			slot = &keyOfValue[column.IDs[sender]+1]
		}
		if *slot < 0 {
			value, _ := column.Value(int32(sender))
			*slot = table.id(value)
		}
		table.Of[sender] = *slot
	}
	return table.done()
}

// joinedKeys uses no separator, as upstream does, so "ab"+"c" shares a bucket with "a"+"bc".
func joinedKeys(senders *limiter.Senders, attributes []string) *limiter.Keys {
	var columns, standIns []limiter.Column
	for _, name := range attributes {
		columns, standIns = append(columns, senders.Columns[name]), append(standIns, senders.Columns[fallbacks[name]])
	}
	table := newKeyTable(senders.Count, senders.Count)
	parts := make([]string, len(columns))
	for sender := range int32(senders.Count) {
		for i, column := range columns {
			var set bool
			if parts[i], set = column.Value(sender); !set {
				parts[i], _ = standIns[i].Value(sender)
			}
		}
		table.Of[sender] = table.id(strings.Join(parts, ""))
	}
	return table.done()
}
