package eventlimit

import (
	"slices"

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
var Attributes = slices.Concat(Namespace.Attributes(), User.Attributes(), SourceAndObject.Attributes(),
	[]string{limiter.APIAttribute})

// Attributes lists what the type's key is made of.
func (t Type) Attributes() []string { return keyAttributes[t] }

// Keys gives each sender its bucket under a limit of this type.
func (t Type) Keys(senders *limiter.Senders) *limiter.Keys {
	return senders.Keys(string(t), func() *limiter.Keys {
		switch attributes := t.Attributes(); len(attributes) {
		case 0:
			return limiter.OneKey(senders.Count)
		case 1:
			return senders.KeysBy(attributes[0])
		default:
			return joinedKeys(senders, attributes)
		}
	})
}

// joinedKeys uses no separator, as upstream does, so "ab"+"c" shares a bucket with "a"+"bc".
func joinedKeys(senders *limiter.Senders, attributes []string) *limiter.Keys {
	var columns, standIns []limiter.Column
	for _, name := range attributes {
		columns, standIns = append(columns, senders.Columns[name]), append(standIns, senders.Columns[fallbacks[name]])
	}
	table := limiter.NewKeyTable(senders.Count, senders.Count)
	var joined []byte
	for sender := range int32(senders.Count) {
		joined = joined[:0]
		for i := range columns {
			part, set := columns[i].Value(sender)
			if !set {
				part, _ = standIns[i].Value(sender)
			}
			joined = append(joined, part...)
		}
		table.Of[sender] = table.ID(string(joined))
	}
	return table.Keys
}
