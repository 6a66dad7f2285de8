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

// unpackSenders numbers the senders in the order of their first events, and
// makes a column of each available attribute that is read.
func (l *loader) unpackSenders(events []limiter.Event, available map[string]bool) *limiter.Senders {
	numbers := make([]int32, len(l.Senders.Texts())) // plus one
	var packed []string
	for i := range events {
		number := &numbers[events[i].Sender]
		if *number == 0 {
			packed = append(packed, l.Senders.Texts()[events[i].Sender])
			*number = int32(len(packed))
		}
		events[i].Sender = *number - 1
	}
	l.Senders = intern.Table{}

	senders := &limiter.Senders{Count: len(packed), Columns: map[string]limiter.Column{}, FromTrace: true,
		InTrace: slices.Sorted(maps.Keys(available))}
	ids := make([][]int32, len(l.Attributes.Numbers()))
	for name, a := range l.Attributes.Numbers() {
		if available[name] && l.Attributes.KeepsName(name) {
			ids[a] = slices.Repeat([]int32{limiter.Unset}, len(packed))
		}
	}
	values := make([]intern.Table, len(ids))
	for sender, text := range packed {
		for a, value := range record.Unpack(text) {
			if ids[a] != nil {
				ids[a][sender] = values[a].ID(value)
			}
		}
	}
	for name, a := range l.Attributes.Numbers() {
		if values[a].Texts() != nil {
			senders.Columns[name] = limiter.Column{Values: values[a].Texts(), IDs: ids[a]}
		} else if ids[a] != nil {
			senders.Columns[name] = limiter.Column{}
		}
	}
	return senders
}
