package trace

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
)

// While a trace is read, a sender is its attributes packed into one text, so
// that an event costs one lookup however many attributes it has.

func pack(sender []byte, a attribute, value string) []byte {
	return append(binary.AppendUvarint(binary.AppendUvarint(sender, uint64(a)), uint64(len(value))), value...)
}

func unpack(sender string) iter.Seq2[attribute, string] {
	return func(yield func(attribute, string) bool) {
		for sender != "" {
			a, rest := cutUvarint(sender)
			length, rest := cutUvarint(rest)
			if sender = rest[length:]; !yield(attribute(a), rest[:length]) {
				return
			}
		}
	}
}

func cutUvarint(text string) (n int, rest string) {
	for i := 0; ; i++ {
		if n |= int(text[i]&0x7f) << (7 * i); text[i] < 0x80 {
			return n, text[i+1:]
		}
	}
}

// attributes numbers attribute names for parsers that run side by side.
type attributes struct {
	mu      sync.Mutex
	reads   func(string) bool
	numbers map[string]attribute
	known   [attrOthers]bool // whether each is read
}

func newAttributes(reads func(string) bool) *attributes {
	if reads == nil {
		reads = func(string) bool { return true }
	}
	as := &attributes{reads: reads, numbers: map[string]attribute{}}
	for i, name := range knownAttributes {
		as.numbers[name], as.known[i] = attribute(i), reads(name)
	}
	return as
}

// number also reports whether anything reads the attribute.
func (as *attributes) number(name string) (a attribute, read bool) {
	as.mu.Lock()
	defer as.mu.Unlock()
	a, numbered := as.numbers[name]
	if !numbered {
		a = attribute(len(as.numbers))
		as.numbers[strings.Clone(name)] = a
	}
	return a, as.reads(name)
}

// pack adds a known attribute to a sender, if it is read and not empty.
func (as *attributes) pack(sender []byte, a attribute, value string) []byte {
	if !as.known[a] || value == "" {
		return sender
	}
	return pack(sender, a, value)
}

func (as *attributes) readsKey() bool { return slices.Contains(as.known[attrComponent:], true) }

// unpackSenders numbers the senders in the order of their first events, and
// makes a column of each recorded attribute that is read.
func (c *collection) unpackSenders(events []limiter.Event, recorded map[string]bool) *limiter.Senders {
	numbers := make([]int32, len(c.senders.Texts())) // plus one
	var packed []string
	for i := range events {
		number := &numbers[events[i].Sender]
		if *number == 0 {
			packed = append(packed, c.senders.Texts()[events[i].Sender])
			*number = int32(len(packed))
		}
		events[i].Sender = *number - 1
	}
	c.senders = intern.Table{}

	senders := &limiter.Senders{Count: len(packed), Columns: map[string]limiter.Column{}, FromTrace: true, InTrace: slices.Sorted(maps.Keys(recorded))}
	ids := make([][]int32, len(c.attributes.numbers))
	for name, a := range c.attributes.numbers {
		if recorded[name] && c.attributes.reads(name) {
			ids[a] = slices.Repeat([]int32{limiter.Unset}, len(packed))
		}
	}
	values := make([]intern.Table, len(ids))
	for sender, text := range packed {
		for a, value := range unpack(text) {
			if ids[a] != nil {
				ids[a][sender] = values[a].ID(value)
			}
		}
	}
	for name, a := range c.attributes.numbers {
		if values[a].Texts() != nil {
			senders.Columns[name] = limiter.Column{Values: values[a].Texts(), IDs: ids[a]}
		} else if ids[a] != nil {
			senders.Columns[name] = limiter.Column{}
		}
	}
	return senders
}
