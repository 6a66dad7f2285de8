package trace

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/input"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/store"
)

// manySenders is how many it takes for their tables to need more memory than the program itself.
const manySenders = 100_000

// traffic makes one sequence of all that was read.
func (l *loader) traffic() (*sim.Traffic, error) {
	if err := l.tables.CheckUsed(); err != nil {
		return nil, err
	}
	if l.capacity.events == 0 {
		return nil, l.whyEmpty().InFile(l.name())
	}
	if bad := l.checkSpan(); bad != nil {
		return nil, bad
	}
	for _, family := range l.families() {
		if bad := cmp.Or(family.Finish(), l.checkCapacity()); bad != nil {
			return nil, bad.InFile(l.name())
		}
	}
	if l.Senders.Len() > manySenders {
		runtime.GC() // what follows can then reuse the memory of the parsers' caches
	}
	l.Events.Sort()
	found := l.summarize()
	events := new(store.Events) // the traffic must not keep the loader in memory
	t := &sim.Traffic{
		Name: l.name(), Open: events.Open, RejectedBy: [][]string{nil},
		HasTokens: found.hasTokens, HasVerdicts: found.hasVerdicts,
		Estimate: len(l.FilesRead(record.Snapshot)) > 0, RejectedByFairness: l.RejectedByFairness,
	}
	for _, f := range l.FilesRead() {
		t.HasTokens = t.HasTokens || f.HasTokens
		t.HasLatencies = t.HasLatencies || f.HasLatencies
		t.FromGateway = t.FromGateway || f.FromGateway
	}
	for _, cell := range l.rejectedBy.Texts() {
		t.RejectedBy = append(t.RejectedBy, strings.Split(cell, record.LimitSeparator))
	}
	replicas := l.numberReplicas(t.HasVerdicts)
	t.Replicas = len(l.servers)
	if t.Replicas > sim.MaxReplicas {
		return nil, record.PastLimit(sim.MaxReplicas, "replica").InFile(t.Name)
	}
	clocks := make([]record.Clock, t.Replicas)
	for old, clock := range found.clocks {
		clocks[replicas[old]] = clock
	}
	available := l.availableAttributes()
	t.HowToRecord = l.howToRecord()
	l.reportFiles(clocks)

	var streams []uint16
	t.Streams, streams = l.nameStreams(found.streams)
	origin := l.setTimes(t, found.first, found.last)
	var renumbered sync.WaitGroup
	renumbered.Go(func() {
		l.Events.Renumber(&store.Renumbering{
			Senders: found.senders.newNumbers, Streams: streams, Replicas: replicas, Origin: origin,
		})
	})
	t.Senders = l.unpackSenders(found.senders.oldNumbers, available)
	l.report(t, clocks)
	renumbered.Wait()
	*events = l.Events
	return t, nil
}

// reportFiles makes the notes and findings that need the events as they were read.
func (l *loader) reportFiles(clocks []record.Clock) {
	l.Notes = l.replicaNotes(clocks)
	for _, family := range l.families() {
		family.Report()
	}
	for _, f := range l.FilesRead() {
		l.findDamage(f)
	}
}

// report gives the traffic its notes on how it was read, and its findings.
func (l *loader) report(t *sim.Traffic, clocks []record.Clock) {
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

// setTimes sets the traffic's start and end, and returns the time that becomes its 0.
// Times that count from 0 stay as they are, since faults count from there too.
func (l *loader) setTimes(t *sim.Traffic, first, last time.Duration) (origin time.Duration) {
	if l.Dated() || first < 0 {
		origin = first
	}
	if l.Dated() {
		t.Origin = record.WallClock(origin)
	}
	first, last = first-origin, last-origin
	// A long empty lead-in, as from a clock of uptime, is dropped, but not from our own files.
	if first > max(time.Hour, last-first) && !t.HasVerdicts {
		t.Start = first.Truncate(time.Second)
	}
	t.End = last
	if t.End == t.Start {
		t.End += time.Second
	}
	return origin
}

// numberReplicas puts the servers in the order of their arguments and names, and returns the new number of each.
func (l *loader) numberReplicas(hasVerdicts bool) []uint8 {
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
	numbers := make([]uint8, len(l.servers))
	for i, s := range l.servers {
		numbers[i] = uint8(slices.Index(ordered, s))
	}
	l.servers = ordered
	return numbers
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
