package trace

import (
	"maps"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// availableAttributes returns the attributes that the trace has. If any file has no column for a key,
// the whole trace is treated as missing it, since that file's events would otherwise all share a bucket.
func (l *loader) availableAttributes() map[string]bool {
	files := slices.DeleteFunc(l.FilesRead(), func(f *record.File) bool { return f.Kept == 0 })
	available := map[string]bool{}
	for _, f := range files {
		for _, name := range f.Attributes {
			available[name] = true
		}
	}
	for _, group := range l.options.Keys {
		has := func(f *record.File) bool {
			return slices.ContainsFunc(f.Attributes, func(name string) bool { return slices.Contains(group, name) })
		}
		without := slices.IndexFunc(files, func(f *record.File) bool { return !has(f) })
		if without < 0 || !slices.ContainsFunc(files, has) {
			continue
		}
		for _, name := range group {
			delete(available, name)
		}
		if slices.ContainsFunc(group, l.Attributes.KeepsName) {
			l.Warn("files-differ", "%s has no %s, so the other files' cannot be used either.", files[without].Name,
				strings.Join(group, ", "))
		}
	}
	return available
}

// unpackSenders makes a column of each available attribute that is kept. The senders get the given order.
func (l *loader) unpackSenders(order []int32, available map[string]bool) *limiter.Senders {
	packed := l.Senders.Texts()
	l.Senders = intern.Table{}
	columns := make([]*columnBuilder, len(l.Attributes.Numbers())) // by attribute
	for name, a := range l.Attributes.Numbers() {
		if available[name] && l.Attributes.KeepsName(name) {
			columns[a] = &columnBuilder{name: name}
		}
	}
	for sender, old := range order {
		for a, value := range record.Unpack(packed[old]) {
			if columns[a] != nil {
				columns[a].set(sender, len(order), value)
			}
		}
	}
	senders := &limiter.Senders{
		Count: len(order), Columns: map[string]limiter.Column{},
		FromTrace: true, InTrace: slices.Sorted(maps.Keys(available)),
	}
	for _, c := range columns {
		if c != nil {
			senders.Columns[c.name] = limiter.Column{Values: c.values.Texts(), IDs: c.ids}
		}
	}
	return senders
}

// A columnBuilder makes a limiter.Column.
type columnBuilder struct {
	name   string
	values intern.Table
	ids    []int32 // nil until some sender has a value
	lastID int32   // many attributes have the same value in sender after sender
}

func (c *columnBuilder) set(sender, senders int, value string) {
	if c.ids == nil {
		c.ids = slices.Repeat([]int32{limiter.Unset}, senders)
		c.lastID = c.values.Copy(value)
	}
	if c.values.Text(c.lastID) != value {
		c.lastID = c.values.Copy(value)
	}
	c.ids[sender] = c.lastID
}
