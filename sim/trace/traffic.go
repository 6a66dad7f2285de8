package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// traffic makes one sequence of all that was read.
func (c *collection) traffic() (*sim.Traffic, error) {
	if len(c.renames) > 0 && len(c.filesRead()) > 0 && len(c.filesRead(kindRows)) == 0 {
		return nil, errors.New("--column applies to CSV and JSON Lines, and this trace is neither")
	}
	if c.kept == 0 {
		return nil, c.whyEmpty().in(c.name())
	}
	if f := c.checkSpan(); f != nil {
		return nil, f
	}
	events, f := c.events()
	if f != nil {
		return nil, f.in(c.name())
	}
	t := &sim.Traffic{Name: c.name(), Estimate: len(c.filesRead(kindDump)) > 0, Open: sim.Stored(events), RejectedBy: [][]string{nil}}
	for _, cell := range c.refusals.Texts() {
		t.RejectedBy = append(t.RejectedBy, strings.Split(cell, limitJoint))
	}
	for i := range events {
		t.HasTokens = t.HasTokens || events[i].Tokens != limiter.NoTokens
		t.HasVerdicts = t.HasVerdicts || events[i].Observed != limiter.Unknown && events[i].Observed != limiter.Exempt
	}
	t.RejectedByFairness = c.rejectedByFairness()
	t.Streams = c.numberStreams(events)
	if t.Replicas = c.numberReplicas(events, t.HasVerdicts); t.Replicas > sim.MaxReplicas {
		return nil, pastLimit(sim.MaxReplicas, "replica").in(t.Name)
	}
	t.Senders, t.HowToRecord = c.unpackSenders(events, c.recorded()), c.howToRecord()
	c.findSkews(t, events)
	t.Notes, t.Findings = c.notes(events), c.findings
	c.setOrigin(t, events)
	return t, nil
}

func (c *collection) name() string {
	const named = 3
	names := slices.Clone(c.args[:min(named, len(c.args))])
	if i := slices.Index(names, stdinPath); i >= 0 {
		names[i] = stdinName
	}
	if len(c.args) > named {
		return fmt.Sprintf("%s and %d more", names[0], len(c.args)-1)
	}
	return strings.Join(names, ", ")
}

// events returns all the events in time order.
func (c *collection) events() ([]limiter.Event, *fault) {
	if f := c.spreadDumps(); f != nil {
		return nil, f
	}
	c.countUnfinished()
	audited := c.auditedEvents()
	if f := c.checkSenders(); f != nil || c.rows.length == 0 {
		return audited, f
	}
	for _, event := range audited {
		c.rows.add(event)
	}
	events := make([]limiter.Event, c.rows.length)
	for i, from := range c.rows.timeOrder(func(e *limiter.Event) time.Duration { return e.At }) {
		events[i] = *c.rows.at(int(from))
	}
	c.rows = pile[limiter.Event]{}
	return events, nil
}

// dated reports whether times count from 1970, as timestamps and Unix seconds do.
func (c *collection) dated() bool {
	return slices.ContainsFunc(c.files, func(f *file) bool { return f.dated || f.extent.last.at > epochEra })
}

// setOrigin keeps times that count from 0 as they are, since faults count from there too.
func (c *collection) setOrigin(t *sim.Traffic, events []limiter.Event) {
	if origin := events[0].At; c.dated() || origin < 0 {
		for i := range events {
			events[i].At -= origin
		}
		if c.dated() {
			t.Origin = wallClock(origin)
		}
	}
	first, last := events[0].At, events[len(events)-1].At
	// A long empty lead-in, as from a clock of uptime, is dropped, but not from our own files.
	if first > max(time.Hour, last-first) && !t.HasVerdicts {
		t.Start = first.Truncate(time.Second)
	}
	if t.End = last; t.End == t.Start {
		t.End += time.Second
	}
}

// numberStreams numbers the streams in the order of their first events.
func (c *collection) numberStreams(events []limiter.Event) (names []string) {
	numbers := slices.Repeat([]int{-1}, 1+len(c.streams.Texts()))
	ordered := intern.Table{}
	for i := range events {
		number := &numbers[events[i].Stream]
		if *number < 0 {
			name := cmp.Or(c.streams.name(int(events[i].Stream)), onlyStream)
			*number = int(ordered.ID(name))
		}
		events[i].Stream = uint16(*number)
	}
	return ordered.Texts()
}

// numberReplicas puts the servers in the order of their arguments and names, and returns how many there are.
func (c *collection) numberReplicas(events []limiter.Event, hasVerdicts bool) int {
	ordered := slices.Clone(c.servers)
	for _, f := range c.files {
		if !slices.ContainsFunc(ordered, func(s server) bool { return s.argument == c.argumentOf(f) }) {
			ordered = append(ordered, server{argument: f.argument})
		}
	}
	slices.SortFunc(ordered, func(a, b server) int {
		return cmp.Or(a.argument-b.argument, len(a.name)-len(b.name), cmp.Compare(a.name, b.name))
	})
	// Our own files number replicas from 0, and a fault must find each under its
	// number even if one before it took no events.
	if !slices.ContainsFunc(ordered, func(s server) bool { return !s.numbered() }) && (hasVerdicts || ordered[0].name == "0") {
		highest, _ := strconv.Atoi(ordered[len(ordered)-1].name)
		ordered = make([]server, highest+1)
		for i := range ordered {
			ordered[i].name = strconv.Itoa(i)
		}
	}
	var numbers [sim.MaxReplicas]uint8
	for i, s := range c.servers {
		numbers[i] = uint8(slices.Index(ordered, s))
	}
	for i := range events {
		events[i].Replica = numbers[events[i].Replica]
	}
	c.servers = ordered
	return len(ordered)
}

func (s server) numbered() bool {
	n, err := strconv.Atoi(s.name)
	return err == nil && s.argument == 0 && n >= 0 && n < sim.MaxReplicas && strconv.Itoa(n) == s.name
}

// checkSpan finds the one time that would stretch a trace over decades.
func (c *collection) checkSpan() *fault {
	files := slices.DeleteFunc(c.filesRead(), func(f *file) bool { return !f.extent.set })
	early := slices.MinFunc(files, func(a, b *file) int { return cmp.Compare(a.extent.first.at, b.extent.first.at) })
	late := slices.MaxFunc(files, func(a, b *file) int { return cmp.Compare(a.extent.last.at, b.extent.last.at) })
	first, last := early.extent.first, late.extent.last
	other := fmt.Sprintf("%s:%d", late.name, last.line)
	switch {
	case last.at-sim.MaxDuration <= first.at:
		return nil
	case first.at < epochEra && (early.dated || late.dated || last.at > 3*epochEra):
		return newFault("stray-time", "this time is in 1970, or counts seconds from 0, but %s is in %d", other, wallClock(last.at).Year()).
			in(early.name).at(first.line).fix("correct or remove this line; times must all be timestamps, or all count from the same 0")
	case !early.dated && !late.dated:
		return newFault("past-limit", "as seconds, this time is over 10 years before the one at %s, which is the limit; they may be milliseconds", other).
			in(early.name).at(first.line).fix("give times in seconds, and correct or remove a stray one")
	}
	return newFault("past-limit", "this time is in %d and the one at %s in %d: a trace spans at most 10 years", wallClock(first.at).Year(), other, wallClock(last.at).Year()).
		in(early.name).at(first.line).fix("correct or remove the stray one")
}
