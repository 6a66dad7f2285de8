package traffic

import (
	"index/suffixarray"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// unindexedSelectors is how many selectors are tried on every sender before an index is worth building.
const unindexedSelectors = 16

// A senderIndex finds the senders of many selectors without trying each selector on each
// sender. It only narrows the search: Selector.bind decides what matches.
type senderIndex struct {
	traffic *sim.Traffic
	asked   int
	columns map[string]*valueIndex // by attribute, built on first use
}

func newSenderIndex(t *sim.Traffic) *senderIndex {
	return &senderIndex{traffic: t, columns: map[string]*valueIndex{}}
}

// find returns the senders that a selector picks, and whether it picks each of the traffic's streams.
func (x *senderIndex) find(s Selector) (senders []int32, streams []bool, err error) {
	x.asked++
	searched := x.traffic
	candidates, narrowed := x.candidates(s)
	if narrowed {
		searched = &sim.Traffic{Senders: subset(x.traffic.Senders, candidates), Streams: x.traffic.Streams}
	}
	chosen, err := s.bind(searched)
	if err != nil {
		return nil, nil, err
	}
	for i, picked := range chosen.senders {
		if picked && narrowed {
			senders = append(senders, candidates[i])
		} else if picked {
			senders = append(senders, int32(i))
		}
	}
	return senders, chosen.streams, nil
}

// candidates returns the senders whose value holds the rarest piece of the selector's text.
func (x *senderIndex) candidates(s Selector) (senders []int32, narrowed bool) {
	if x.asked <= unindexedSelectors {
		return nil, false
	}
	// A growing bound keeps a common piece from costing more than the rarest.
	for most := 4; most < x.traffic.Senders.Count; most *= 4 {
		for name, pattern := range s {
			values := x.column(name)
			if values == nil {
				continue
			}
			for piece := range strings.SplitSeq(valueEdge+pattern+valueEdge, "*") {
				// A trace may hold a credential's pseudonym where the selector has the credential.
				senders, few := values.holding(most, piece,
					valueEdge+secret.FieldOf(name).Hide(pattern)+valueEdge,
					valueEdge+secret.Pseudonym(pattern)+valueEdge)
				if few && piece != "" {
					return senders, true
				}
			}
		}
	}
	return nil, false
}

// column returns nil for a name that is not an attribute's.
func (x *senderIndex) column(name string) *valueIndex {
	attributes := x.traffic.Senders.Attributes()
	i := slices.IndexFunc(attributes, func(a string) bool { return strings.EqualFold(a, name) })
	if i < 0 || strings.EqualFold(name, streamKey) {
		return nil
	}
	if x.columns[attributes[i]] == nil {
		x.columns[attributes[i]] = newValueIndex(x.traffic.Senders.Columns[attributes[i]])
	}
	return x.columns[attributes[i]]
}

// subset returns the given senders alone, numbered from 0.
func subset(all *limiter.Senders, senders []int32) *limiter.Senders {
	some := &limiter.Senders{Count: len(senders), Columns: map[string]limiter.Column{}, InTrace: all.InTrace}
	for name, column := range all.Columns {
		kept := limiter.Column{Field: column.Field, IDs: slices.Repeat([]int32{limiter.Unset}, len(senders))}
		for i, sender := range senders {
			if column.IDs != nil && column.IDs[sender] != limiter.Unset {
				kept.IDs[i] = int32(len(kept.Values))
				kept.Values = append(kept.Values, column.Values[column.IDs[sender]])
			}
		}
		some.Columns[name] = kept
	}
	return some
}

// valueEdge surrounds each value in a valueIndex, so that a search can ask for a value's start or end.
const valueEdge = "\x00"

// A valueIndex finds senders by any piece of one attribute's value.
type valueIndex struct {
	text    *suffixarray.Index
	starts  []int     // of each value in the text; the first is the empty one of senders that have none
	senders [][]int32 // by value, as in starts
}

func newValueIndex(column limiter.Column) *valueIndex {
	v := &valueIndex{senders: make([][]int32, len(column.Values)+1)}
	var text []byte
	for _, value := range slices.Concat([]string{""}, column.Values) {
		v.starts = append(v.starts, len(text))
		text = append(text, valueEdge+value+valueEdge...)
		if hidden := column.Field.Hide(value); hidden != value { // a selector may give the pseudonym
			text = append(text, hidden+valueEdge...)
		}
	}
	v.text = suffixarray.New(text)
	for sender, id := range column.IDs {
		v.senders[id+1] = append(v.senders[id+1], int32(sender))
	}
	return v
}

// holding returns the senders whose value holds any of the pieces, unless that takes more than most.
func (v *valueIndex) holding(most int, pieces ...string) (senders []int32, few bool) {
	for _, piece := range slices.Compact(pieces) {
		offsets := v.text.Lookup([]byte(piece), most+1)
		if len(offsets) > most {
			return nil, false
		}
		for _, offset := range offsets {
			after, _ := slices.BinarySearch(v.starts, offset+1)
			if len(senders)+len(v.senders[after-1]) > most {
				return nil, false
			}
			senders = append(senders, v.senders[after-1]...)
		}
	}
	slices.Sort(senders)
	return slices.Compact(senders), true
}
