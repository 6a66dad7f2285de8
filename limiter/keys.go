package limiter

import (
	"slices"

	"github.com/ratelab/ratelab/internal/intern"
)

// The entries of Keys.Of that are no key.
const (
	NotCovered = -1 // the limit does not apply to the sender
	Unmetered  = -2 // it might, but an expression failed, so the sender passes uncounted
)

// Keys maps senders to the dense keys of one limit: its buckets or counters.
type Keys struct {
	Of    []int32  // by sender: an index into Names, NotCovered or Unmetered
	Names []string // distinct
}

// OneKey puts all senders under one key, which has no name.
func OneKey(senders int) *Keys { return &Keys{Of: make([]int32, senders), Names: []string{""}} }

// A KeyTable builds Keys, numbering them in the order that they are met.
type KeyTable struct {
	*Keys
	names intern.Table
}

// NewKeyTable returns a table with room for the expected number of keys.
func NewKeyTable(senders, expected int) *KeyTable {
	t := &KeyTable{Keys: &Keys{Of: make([]int32, senders)}}
	t.names.Grow(expected)
	return t
}

// ID returns the number of a key, which it adds if it is new.
func (t *KeyTable) ID(name string) int32 {
	id := t.names.ID(name)
	t.Names = t.names.Texts()
	return id
}

// KeysBy keys senders on one attribute. An unset one is the empty string.
func (s *Senders) KeysBy(attribute string) *Keys {
	column := s.Columns[attribute]
	if column.IDs == nil {
		return OneKey(s.Count)
	}
	// Each value is hashed once, however many senders share it.
	table := NewKeyTable(s.Count, len(column.Values))
	keyOfValue := slices.Repeat([]int32{-1}, len(column.Values)+1) // the first is for unset
	for sender, id := range column.IDs {
		if keyOfValue[id+1] < 0 {
			value, _ := column.Value(int32(sender))
			keyOfValue[id+1] = table.ID(value)
		}
		table.Of[sender] = keyOfValue[id+1]
	}
	return table.Keys
}
