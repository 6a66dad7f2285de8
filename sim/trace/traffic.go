package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/input"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// traffic makes one sequence of all that was read.
func (l *loader) traffic() (*sim.Traffic, error) {
	if err := l.tables.CheckUsed(); err != nil {
		return nil, err
	}
	if l.kept == 0 {
		return nil, l.whyEmpty().InFile(l.name())
	}
	if bad := l.checkSpan(); bad != nil {
		return nil, bad
	}
	for _, family := range l.families() {
		if bad := cmp.Or(family.Finish(), l.checkSenders()); bad != nil {
			return nil, bad.InFile(l.name())
		}
	}
	events := l.Events.Sort()
	t := &sim.Traffic{
		Name: l.name(), Open: sim.Stored(events), RejectedBy: [][]string{nil},
		Estimate: len(l.FilesRead(record.Snapshot)) > 0, RejectedByFairness: l.RejectedByFairness,
	}
	for _, cell := range l.rejectedBy.Texts() {
		t.RejectedBy = append(t.RejectedBy, strings.Split(cell, record.LimitSeparator))
	}
	for i := range events {
		t.HasTokens = t.HasTokens || events[i].Tokens != limiter.NoTokens
		t.HasVerdicts = t.HasVerdicts || events[i].Observed != limiter.Unknown && events[i].Observed != limiter.Exempt
	}
	t.Streams = l.numberStreams(events)
	t.Replicas = l.numberReplicas(events, t.HasVerdicts)
	if t.Replicas > sim.MaxReplicas {
		return nil, record.PastLimit(sim.MaxReplicas, "replica").InFile(t.Name)
	}
	t.Senders, t.HowToRecord = l.unpackSenders(events, l.availableAttributes()), l.howToRecord()
	l.report(t, l.replicaClocks(events))
	l.setOrigin(t, events)
	return t, nil
}

// report gives the traffic its notes on how it was read, and its findings.
func (l *loader) report(t *sim.Traffic, clocks []record.Clock) {
	l.Notes = l.replicaNotes(clocks)
	for _, family := range l.families() {
		family.Report()
	}
	for _, f := range l.FilesRead() {
		l.findDamage(f)
	}
	l.checkQuality(t, clocks)
	all := record.Total(l.FilesRead())
	if first := all.Extent.First.At; first < 0 && !l.Dated() {
		l.Note("The first time is negative, so all were moved %s later.", words.Clock(-first))
	}
	l.Notes = append(l.Notes, record.SkippedNote(l.FilesRead()), failuresNote(all.Failures))
	t.Notes = slices.DeleteFunc(l.Notes, func(note string) bool { return note == "" })
	t.Findings = l.Findings
}

func (l *loader) whyEmpty() *record.Error {
	for _, family := range l.families() {
		if bad := family.WhyEmpty(); bad != nil {
			return bad
		}
	}
	return record.Errorf("no-events", "the trace is empty").WithFix("export or copy it again")
}

// howToRecord says how to get attributes that the trace does not have.
func (l *loader) howToRecord() string {
	for _, family := range l.families() {
		if advice := family.HowToRecord(); advice != "" {
			return advice
		}
	}
	return "An audit log cannot show that: record it in CSV or JSON Lines."
}

func (l *loader) name() string {
	const named = 3
	names := slices.Clone(l.args[:min(named, len(l.args))])
	if i := slices.Index(names, input.StdinPath); i >= 0 {
		names[i] = input.StdinName
	}
	if len(l.args) > named {
		return fmt.Sprintf("%s and %d more", names[0], len(l.args)-1)
	}
	return strings.Join(names, ", ")
}

// setOrigin keeps times that count from 0 as they are, since faults count from there too.
func (l *loader) setOrigin(t *sim.Traffic, events []limiter.Event) {
	if origin := events[0].At; l.Dated() || origin < 0 {
		for i := range events {
			events[i].At -= origin
		}
		if l.Dated() {
			t.Origin = record.WallClock(origin)
		}
	}
	first, last := events[0].At, events[len(events)-1].At
	// A long empty lead-in, as from a clock of uptime, is dropped, but not from our own files.
	if first > max(time.Hour, last-first) && !t.HasVerdicts {
		t.Start = first.Truncate(time.Second)
	}
	t.End = last
	if t.End == t.Start {
		t.End += time.Second
	}
}

// onlyStream names the events of a trace that does not name them itself.
const onlyStream = "trace"

// numberStreams numbers the streams in the order of their first events.
func (l *loader) numberStreams(events []limiter.Event) (names []string) {
	numbers := slices.Repeat([]int{-1}, 1+len(l.streams.Texts()))
	ordered := intern.Table{}
	for i := range events {
		number := &numbers[events[i].Stream]
		if *number < 0 {
			name := cmp.Or(l.streams.Name(int(events[i].Stream)), onlyStream)
			*number = int(ordered.ID(name))
		}
		events[i].Stream = uint16(*number)
	}
	return ordered.Texts()
}

// numberReplicas puts the servers in the order of their arguments and names, and returns how many there are.
func (l *loader) numberReplicas(events []limiter.Event, hasVerdicts bool) int {
	ordered := slices.Clone(l.servers)
	for _, f := range l.Files {
		if !slices.ContainsFunc(ordered, func(s server) bool { return s.argument == l.argumentOf(f) }) {
			ordered = append(ordered, server{argument: f.Argument})
		}
	}
	slices.SortFunc(ordered, func(a, b server) int {
		return cmp.Or(a.argument-b.argument, len(a.name)-len(b.name), cmp.Compare(a.name, b.name))
	})
	// Our own files number replicas from 0, and a fault must find each under its
	// number even if one before it took no events.
	if !slices.ContainsFunc(ordered, func(s server) bool { return !s.numbered() }) &&
		(hasVerdicts || ordered[0].name == "0") {
		highest, _ := strconv.Atoi(ordered[len(ordered)-1].name)
		ordered = make([]server, highest+1)
		for i := range ordered {
			ordered[i].name = strconv.Itoa(i)
		}
	}
	var numbers [sim.MaxReplicas]uint8
	for i, s := range l.servers {
		numbers[i] = uint8(slices.Index(ordered, s))
	}
	for i := range events {
		events[i].Replica = numbers[events[i].Replica]
	}
	l.servers = ordered
	return len(ordered)
}

func (s server) numbered() bool {
	n, err := strconv.Atoi(s.name)
	return err == nil && s.argument == 0 && n >= 0 && n < sim.MaxReplicas && strconv.Itoa(n) == s.name
}

// checkSpan finds the one time that would stretch a trace over decades.
func (l *loader) checkSpan() *record.Error {
	files := slices.DeleteFunc(l.FilesRead(), func(f *record.File) bool { return !f.Extent.Set })
	early := slices.MinFunc(files, func(a, b *record.File) int {
		return cmp.Compare(a.Extent.First.At, b.Extent.First.At)
	})
	late := slices.MaxFunc(files, func(a, b *record.File) int {
		return cmp.Compare(a.Extent.Last.At, b.Extent.Last.At)
	})
	first, last := early.Extent.First, late.Extent.Last
	other := fmt.Sprintf("%s:%d", late.Name, last.Line)
	switch {
	case last.At-sim.MaxDuration <= first.At:
		return nil
	case first.At < record.EpochEra && (early.Dated || late.Dated || last.At > 3*record.EpochEra):
		return record.Errorf("stray-time", "this time is in 1970, or counts seconds from 0, but %s is in %d", other,
			record.WallClock(last.At).Year()).
			InFile(early.Name).AtLine(first.Line).
			WithFix("correct or remove this line; times must all be timestamps, or all count from the same 0")
	case !early.Dated && !late.Dated:
		return record.Errorf("past-limit", "as seconds, this time is over 10 years before the one at %s, "+
			"which is the limit; they may be milliseconds", other).
			InFile(early.Name).AtLine(first.Line).WithFix("give times in seconds, and correct or remove a stray one")
	}
	return record.Errorf("past-limit", "this time is in %d and the one at %s in %d: a trace spans at most 10 years",
		record.WallClock(first.At).Year(), other, record.WallClock(last.At).Year()).
		InFile(early.Name).AtLine(first.Line).WithFix("correct or remove the stray one")
}
