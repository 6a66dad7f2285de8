package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/words"
)

// Stats describes the records of a chunk or a file.
type Stats struct {
	Records  int64
	Kept     int64            // the events
	Skipped  map[string]int64 // the records that are no event, by a plural description
	Failures map[string]int64 // the failed events, by cause

	Extent Extent // of the events
	Clock  Clock  // of the records, in file order
	Dated  bool   // some time is a timestamp

	FirstLine  int
	Unreadable int64
	Lost       int64 // the unreadable records that may have held an event
	FirstLost  int   // the line of the first of those

	lastLine        int
	firstUnreadable []int // the first two lines
	lastUnreadable  int
}

// Count counts a record that could be read, whether it is kept or skipped.
func (s *Stats) Count(line int) {
	if s.Records == 0 {
		s.FirstLine = line
	}
	s.Records++
	s.lastLine = line
}

// Skip says why some records are not events. It is too slow to call for each line of a log.
func (s *Stats) Skip(reason string, n int64) { addCount(&s.Skipped, reason, n) }

// CountFailure counts failed events.
func (s *Stats) CountFailure(cause string, n int64) { addCount(&s.Failures, cause, n) }

func addCount(counts *map[string]int64, name string, n int64) {
	if n == 0 {
		return
	}
	if *counts == nil {
		*counts = map[string]int64{}
	}
	(*counts)[strings.Clone(name)] += n
}

// SkipUnreadable counts a record that cannot be read.
func (s *Stats) SkipUnreadable(line int, mayHoldEvent bool) {
	s.Count(line)
	s.Unreadable++
	s.noteUnreadable(line)
	if mayHoldEvent {
		s.Lost++
		s.FirstLost = cmp.Or(s.FirstLost, line)
	}
}

func (s *Stats) noteUnreadable(line int) {
	s.lastUnreadable = line
	if len(s.firstUnreadable) < 2 {
		s.firstUnreadable = append(s.firstUnreadable, line)
	}
}

// Join adds the stats of what comes next in the file.
func (s *Stats) Join(next *Stats) {
	if s.Records == 0 {
		s.FirstLine = next.FirstLine
	}
	s.Records += next.Records
	s.Kept += next.Kept
	for reason, n := range next.Skipped {
		s.Skip(reason, n)
	}
	for cause, n := range next.Failures {
		s.CountFailure(cause, n)
	}
	s.Extent.Join(next.Extent)
	s.Clock.Join(&next.Clock)
	s.Dated = s.Dated || next.Dated

	s.Unreadable += next.Unreadable
	for _, line := range next.firstUnreadable {
		s.noteUnreadable(line)
	}
	s.lastLine = max(s.lastLine, next.lastLine)
	s.lastUnreadable = max(s.lastUnreadable, next.lastUnreadable)
	s.Lost += next.Lost
	s.FirstLost = cmp.Or(s.FirstLost, next.FirstLost)
}

// Damage tells the unreadable lines at a file's ends, which are merely cut off, from those within it.
func (s *Stats) Damage() (cutOff, within int64, firstWithin int) {
	lines := s.firstUnreadable
	if len(lines) > 0 && lines[0] == s.FirstLine {
		cutOff, lines = 1, lines[1:]
	}
	if len(lines) > 0 && s.lastUnreadable == s.lastLine {
		cutOff++
	}
	within = s.Unreadable - cutOff
	if within > 0 {
		firstWithin = lines[0]
	}
	return cutOff, within, firstWithin
}

// Covers returns the period in which the records were written. A log shows it by all its lines, even skipped ones.
func (s *Stats) Covers() Extent {
	if s.Clock.Set {
		return s.Clock.Extent
	}
	return s.Extent
}

// Total returns the stats of some files together. Its line numbers mean nothing.
func Total(files []*File) *Stats {
	var all Stats
	for _, f := range files {
		all.Join(&f.Stats)
	}
	return &all
}

// SkippedNote says which records of the files are not replayed. It returns "" if all are.
func SkippedNote(files []*File) string {
	total, noun := Total(files), "line"
	for _, f := range files {
		cutOff, within, _ := f.Damage()
		total.Skip("cut off at the start or end of a file", cutOff)
		total.Skip("unreadable", within)
		if f.Format.Kind == Snapshot {
			noun = "record"
		}
	}
	all, parts := ListCounts(total.Skipped)
	if all == 0 {
		return ""
	}
	return fmt.Sprintf("Left out %s: %s.", words.Count(all, noun), strings.Join(parts, ", "))
}

// ListCounts returns the sum of some counts, and each of them in words, largest first.
func ListCounts(counts map[string]int64) (sum int64, parts []string) {
	largestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(counts), largestFirst) {
		sum += counts[name]
		parts = append(parts, fmt.Sprintf("%s (%s)", name, humanize.Comma(counts[name])))
	}
	return sum, parts
}
