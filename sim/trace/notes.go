package trace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
)

// notes say how the input was read.
func (c *collection) notes(events []limiter.Event) []string {
	files := c.filesRead()
	notes := c.replicaNotes(events)
	for _, f := range c.filesRead(kindRows) {
		if note := f.format.columns.describe(); !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	var late int64
	for _, f := range c.filesRead(kindRows) {
		late += f.clock.late
	}
	if late > 0 {
		notes = append(notes, fmt.Sprintf("Sorted by time: %s came after a later one.", words.Count(late, "row")))
	}
	if events[0].At < 0 && !c.dated() {
		notes = append(notes, fmt.Sprintf("The first time is negative, so all were moved %s later.", words.Clock(-events[0].At)))
	}
	if n := total(files).triedTwice; n > 0 {
		notes = append(notes, fmt.Sprintf("Counted twice: %s too large for etcd. "+
			"kube-apiserver tries such a write twice, and each try spends a token.", words.Count(n, "write")))
	}
	notes = append(notes, skippedNote(files), failuresNote(total(files).causes))
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

func (c *collection) replicaNotes(events []limiter.Event) (notes []string) {
	noun := "write" // not "event", which elsewhere leaves out the exempt ones
	if len(c.filesRead(kindRows)) > 0 {
		noun = "row"
	}
	for replica, clock := range c.replicaClocks(events) {
		s := c.servers[replica]
		var names, formats []string
		for _, f := range c.filesOf(s.argument) {
			names = append(names, f.name)
			if !slices.Contains(formats, f.format.name) {
				formats = append(formats, f.format.name)
			}
		}
		note := "Read"
		if len(c.servers) > 1 {
			note = fmt.Sprintf("Replica %d is", replica)
		}
		if s.name != "" {
			note += fmt.Sprintf(" server %s in", excerpt(s.name))
		}
		if names == nil {
			names, formats = c.args[s.argument:][:1], []string{"empty"}
		}
		note += fmt.Sprintf(" %s (%s): %s", fewOf(names), strings.Join(formats, ", "), words.Count(clock.readings, noun))
		if clock.set {
			note += " " + c.stretch(clock.first.at, clock.last.at)
		}
		notes = append(notes, note+".")
	}
	return notes
}

// replicaClocks follows each replica's sorted events.
func (c *collection) replicaClocks(events []limiter.Event) []clock {
	clocks := make([]clock, len(c.servers))
	for i := range events {
		clocks[events[i].Replica].read(instant{at: events[i].At})
	}
	return clocks
}

func (c *collection) filesOf(argument int) []*file {
	return slices.DeleteFunc(c.filesRead(), func(f *file) bool { return c.argumentOf(f) != argument })
}

// stretch writes two times, which still count from 1970 if they are dated.
func (c *collection) stretch(from, to time.Duration) string {
	if !c.dated() {
		return fmt.Sprintf("from %s to %s", words.Clock(from), words.Clock(to))
	}
	first, last := wallClock(from).Format(time.DateTime), wallClock(to).Format(time.DateTime)
	last = strings.TrimPrefix(last, first[:len(time.DateOnly)+1])
	return fmt.Sprintf("from %s to %s UTC (%s)", first, last, words.Clock(to-from))
}

func skippedNote(files []*file) string {
	var parts []string
	var all, cutOff, damaged int64
	add := func(n int64, why string) {
		if all += n; n > 0 {
			parts = append(parts, fmt.Sprintf("%s (%s)", why, humanize.Comma(n)))
		}
	}
	for why, n := range total(files).skipped {
		add(n, reasonTexts[why])
	}
	noun := "line"
	for _, f := range files {
		ends, within, _ := f.damage()
		if cutOff, damaged = cutOff+ends, damaged+within; f.format.kind == kindDump {
			noun = "record"
		}
	}
	add(cutOff, "cut off at the start or end of a file")
	add(damaged, "unreadable")
	if all == 0 {
		return ""
	}
	return fmt.Sprintf("Left out %s: %s.", words.Count(all, noun), strings.Join(parts, ", "))
}

func failuresNote(causes map[string]int64) string {
	var parts []string
	var all int64
	for _, cause := range slices.SortedFunc(maps.Keys(causes), func(a, b string) int { return cmp.Or(cmp.Compare(causes[b], causes[a]), cmp.Compare(a, b)) }) {
		all, parts = all+causes[cause], append(parts, fmt.Sprintf("%s (%s)", cause, humanize.Comma(causes[cause])))
	}
	if all == 0 {
		return ""
	}
	return fmt.Sprintf("Counted but not replayed, %s: %s.", words.Count(all, "failed request"), fewOf(parts))
}
