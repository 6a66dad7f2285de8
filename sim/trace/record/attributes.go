package record

import (
	"encoding/binary"
	"iter"
	"strings"
	"sync"

	"github.com/ratelab/ratelab/limiter"
)

// An Attribute is numbered by its position in KnownNames. Others follow as they are met.
type Attribute int

// The attributes that Kubernetes events have.
const (
	Namespace Attribute = iota
	User
	API
	SourceComponent // this and the rest describe an Event's source and involved object
	SourceHost
	ObjectKind
	ObjectNamespace
	ObjectName
	ObjectUID
	ObjectAPIVersion
	KnownCount
)

// KnownNames are their names.
var KnownNames = [KnownCount]string{
	"namespace", "user", limiter.APIAttribute, "source.component", "source.host",
	"object.kind", "object.namespace", "object.name", "object.uid", "object.apiVersion",
}

// Pack adds an attribute to a sender. While a trace is read, a sender is its attributes packed
// into one string, so that an event costs one lookup however many attributes it has.
func Pack(sender []byte, a Attribute, value string) []byte {
	sender = binary.AppendUvarint(sender, uint64(a))
	sender = binary.AppendUvarint(sender, uint64(len(value)))
	return append(sender, value...)
}

// Unpack yields the attributes of a packed sender.
func Unpack(sender string) iter.Seq2[Attribute, string] {
	return func(yield func(Attribute, string) bool) {
		for sender != "" {
			a, rest := cutUvarint(sender)
			length, rest := cutUvarint(rest)
			sender = rest[length:]
			if !yield(Attribute(a), rest[:length]) {
				return
			}
		}
	}
}

func cutUvarint(text string) (n int, rest string) {
	for i := 0; ; i++ {
		n |= int(text[i]&0x7f) << (7 * i)
		if text[i] < 0x80 {
			return n, text[i+1:]
		}
	}
}

// Attributes numbers attribute names for parsers that run side by side.
type Attributes struct {
	mu      sync.Mutex
	reads   func(string) bool
	numbers map[string]Attribute
	known   [KnownCount]bool // whether each is read
}

// NewAttributes keeps the attributes that reads picks, or all if it is nil.
func NewAttributes(reads func(string) bool) *Attributes {
	if reads == nil {
		reads = func(string) bool { return true }
	}
	as := &Attributes{reads: reads, numbers: map[string]Attribute{}}
	for i, name := range KnownNames {
		as.numbers[name], as.known[i] = Attribute(i), reads(name)
	}
	return as
}

// Number returns an attribute's number, and whether it is kept.
func (as *Attributes) Number(name string) (a Attribute, read bool) {
	as.mu.Lock()
	defer as.mu.Unlock()
	a, numbered := as.numbers[name]
	if !numbered {
		a = Attribute(len(as.numbers))
		as.numbers[strings.Clone(name)] = a
	}
	return a, as.reads(name)
}

// Pack adds a known attribute to a sender, if it is kept and not empty.
func (as *Attributes) Pack(sender []byte, a Attribute, value string) []byte {
	if !as.known[a] || value == "" {
		return sender
	}
	return Pack(sender, a, value)
}

// Keeps reports whether a known attribute is kept.
func (as *Attributes) Keeps(a Attribute) bool { return as.known[a] }

// KeepsName reports whether any attribute is kept.
func (as *Attributes) KeepsName(name string) bool { return as.reads(name) }

// Numbers returns every attribute that has been met. No parser may be running.
func (as *Attributes) Numbers() map[string]Attribute { return as.numbers }
