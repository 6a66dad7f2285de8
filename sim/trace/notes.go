package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// replicaNotes says which files make up each replica.
func (l *loader) replicaNotes(clocks []record.Clock) (notes []string) {
	noun := "write" // not "event", which elsewhere leaves out the exempt ones
	if l.options.AllRequests != nil {
		noun = "request"
	}
	if len(l.FilesRead(record.Table)) > 0 {
		noun = "row"
	}
	for replica, clock := range clocks {
		s := l.servers[replica]
		var names, formats []string
		for _, f := range l.filesOf(s.argument) {
			names = append(names, f.Name)
			if !slices.Contains(formats, f.Format.Name) {
				formats = append(formats, f.Format.Name)
			}
		}
		note := "Read"
		if len(l.servers) > 1 {
			note = fmt.Sprintf("Replica %d is", replica)
		}
		if s.name != "" {
			note += fmt.Sprintf(" server %s in", record.Excerpt(s.name))
		}
		if names == nil {
			names, formats = l.args[s.argument:][:1], []string{"empty"}
		}
		note += fmt.Sprintf(" %s (%s): %s",
			record.ListSome(names), strings.Join(formats, ", "), words.Count(clock.Readings, noun))
		if clock.Set {
			note += " " + l.Period(clock.First.At, clock.Last.At)
		}
		notes = append(notes, note+".")
	}
	return notes
}

func (l *loader) filesOf(argument int) []*record.File {
	return slices.DeleteFunc(l.FilesRead(), func(f *record.File) bool { return l.argumentOf(f) != argument })
}

func failuresNote(causes map[string]int64) string {
	all, parts := record.ListCounts(causes)
	if all == 0 {
		return ""
	}
	return fmt.Sprintf("Counted but not replayed, %s: %s.", words.Count(all, "failed request"), record.ListSome(parts))
}
