package trace

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// findSkews says what about the input would skew an answer.
func (c *collection) findSkews(t *sim.Traffic, events []limiter.Event) {
	if t.Estimate {
		c.say("estimate", "This result is an estimate. A dump has counts but no arrival times, so each event's repeats were spread evenly between first and last seen. "+
			"It also counts repeats that clients never sent, and lacks events that expired or were refused.")
	}
	if t.Estimate && len(c.filesRead(kindAudit)) > 0 {
		c.say("dump-and-log", "A dump and an audit log were merged, so an event that both hold counts twice. Replay the log alone.")
	}
	c.findLostKeys()
	c.findMissing()
	c.findLookAlikes(t.Senders.Columns[knownAttributes[attrNamespace]].Values)
	for _, f := range c.filesRead() {
		c.findStepBack(f)
	}
	clocks := c.replicaClocks(events)
	for replica, s := range c.servers {
		if s.name != "" {
			continue // the file itself says which server is which
		}
		files := slices.DeleteFunc(c.filesOf(s.argument), func(f *file) bool { return f.format.kind == kindDump || !f.covers().set })
		slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(a.covers().first.at, b.covers().first.at) })
		c.findOverlap(files)
		c.findGap(files, &clocks[replica])
	}
	if c.options.PerServer {
		c.findReplicasApart()
	}
	if len(c.filesRead(kindRows)) > 0 {
		c.findOddUnits(events)
	}
}

func (c *collection) findLostKeys() {
	if k := c.keys; k.lost > 0 {
		c.say("lost-keys", "The log does not show the source and object of %s (%s), mostly patches of events created before it starts. "+
			"Each of the %s got a SourceAndObject bucket of its own, so a real server may refuse more. Level RequestResponse shows more of them.",
			words.Count(k.lostWrites, "write"), words.Share(k.lostWrites, k.writes), words.Count(k.lost, "lost key"))
	}
}

// findLookAlikes finds a namespace that was also typed in a way that no real one can be.
func (c *collection) findLookAlikes(namespaces []string) {
	typed := map[string]string{}
	for _, name := range namespaces {
		if valid := strings.TrimRight(strings.ToLower(norm.NFKC.String(name)), "."); valid != name {
			typed[valid] = name
		}
	}
	if i := slices.IndexFunc(namespaces, func(name string) bool { return typed[name] != "" }); i >= 0 {
		c.say("look-alikes", "The namespaces %s and %s look like one, but each got its own bucket. Spell them alike if they are.", excerpt(namespaces[i]), excerpt(typed[namespaces[i]]))
	}
}

// covers returns the stretch that a file was written over. An audit log shows it by all its lines.
func (f *file) covers() extent {
	if f.clock.set {
		return f.clock.extent
	}
	return f.extent
}

func (f *file) has(r role) bool {
	return f.format.columns != nil && f.format.columns.source(roleNames[r]) != ""
}

func (c *collection) findStepBack(f *file) {
	// Rows may come in any order, so only a rare step in rows that are otherwise sorted means anything.
	const sortedRun = 20
	clock := &f.clock
	if clock.stepsBack == 0 || f.format.kind == kindRows && (clock.late > 2 || clock.readings < sortedRun || f.has(roleServer) || f.has(rolePlanned)) {
		return
	}
	c.say("clock-stepped-back", "The clock steps back by %s at %s:%d (%s in all). Events were sorted by time, so if the clock was reset, "+
		"or the logs of several servers were joined, traffic that never met is replayed together.",
		words.Clock(clock.back.length()), f.name, clock.back.to.line, words.Count(clock.stepsBack, "step"))
}

// overlap returns what two stretches share, and whether that is more than the jitter where a log was rotated.
func overlap(a, b extent) (shared time.Duration, concurrent bool) {
	shared = min(a.last.at, b.last.at) - max(a.first.at, b.first.at)
	return shared, shared > 5*clockJitter || shared > clockJitter/10 && 2*shared > min(a.length(), b.length())
}

// findOverlap takes one replica's files, in the order of their starts.
func (c *collection) findOverlap(files []*file) {
	for i, a := range files {
		for _, b := range files[i+1:] {
			shared, concurrent := overlap(a.covers(), b.covers())
			// The shards of a load overlap by design, and so do copies of one log.
			if concurrent && !a.has(rolePlanned) && !c.copies[[2]*file{a, b}] && !c.copies[[2]*file{b, a}] && a.kept > 0 && b.kept > 0 {
				c.say("files-overlap", "%s and %s overlap by %s, like the logs of separate servers, but were merged as one server's, which refuses more. "+
					"If they are separate, pass each server's file or folder as an argument, with --per-server.", a.name, b.name, words.Clock(shared))
				return
			}
		}
	}
}

func (c *collection) findReplicasApart() {
	covered := make([]extent, len(c.args))
	for argument, arg := range c.args {
		files := c.filesOf(argument)
		for _, f := range files {
			covered[argument].join(f.covers())
		}
		if total(files).kept == 0 {
			c.say("replica-empty", "%s adds no events, so its replica is idle. It may be a copy of another, or have another audit policy.", arg)
		}
	}
	for i, a := range covered {
		for j, b := range covered[:i] {
			if shared, concurrent := overlap(a, b); a.set && b.set && !concurrent && 2*shared < min(a.length(), b.length()) {
				c.say("replicas-apart", "%s and %s do not overlap in time, like one server's rotated files, but were replayed as separate replicas, each with fresh buckets. "+
					"If they are one server's, drop --per-server, or pass a folder for each server.", c.args[j], c.args[i])
				return
			}
		}
	}
}

// quietSpacings is how many mean spacings make a silence that chance does not explain.
const quietSpacings = 30

// findGap takes one replica's files in the order of their starts, and the clock of its sorted events.
func (c *collection) findGap(files []*file, sorted *clock) {
	if len(files) == 0 {
		return
	}
	var length, usualSilence time.Duration
	var readings int64
	for _, f := range files {
		length, readings = length+f.covers().length(), readings+max(f.clock.readings, f.kept)
		if f.clock.stepsBack == 0 {
			usualSilence = max(usualSilence, f.clock.ahead.length())
		}
	}
	least := max(2*clockJitter, 2*usualSilence, length/time.Duration(max(1, readings))*quietSpacings)
	before := files[0]
	for _, f := range files[1:] {
		if from, to := before.covers().last.at, f.covers().first.at; to-from > least {
			c.say("gap", "There is a gap %s, between %s and %s. If a file is missing, so are its events, and the buckets refilled meanwhile.", c.stretch(from, to), before.name, f.name)
			return
		}
		if f.covers().last.at > before.covers().last.at {
			before = f
		}
	}
	// An audit log's other lines tell a quiet cluster from a hole in the log.
	for _, f := range files {
		clock := sorted
		if f.format.kind == kindAudit && f.clock.set && f.clock.stepsBack == 0 {
			clock = &f.clock
		}
		gap := clock.ahead
		spacing := (clock.length() - gap.length()) / time.Duration(max(1, clock.readings-2))
		standsOut := gap.length() >= min(clock.length()/10, 5*clock.nextAhead)
		if clock.readings > 5 && standsOut && gap.length() >= max(time.Minute, spacing*quietSpacings) {
			c.say("gap", "There is a gap %s, with nothing recorded. If the recording paused, events are missing, and the buckets refilled meanwhile.", c.stretch(gap.from.at, gap.to.at))
			return
		}
	}
}

// findOddUnits looks for times that a spreadsheet rounded, and latencies in the wrong unit.
func (c *collection) findOddUnits(events []limiter.Event) {
	var fractions, latencyFractions bool
	var ties, slow int
	for i := range events {
		event := &events[i]
		fractions, latencyFractions = fractions || event.At%time.Second != 0, latencyFractions || event.Latency%time.Second != 0
		if i > 0 && event.At == events[i-1].At {
			ties++
		}
		if event.Latency >= 2*time.Minute {
			slow++
		}
	}
	if c.dated() && !fractions && 2*ties > len(events) {
		c.say("coarse-times", "No time has a fraction of a second, so events that share one arrive at once, and a small burst refuses too many. Export milliseconds if you can.")
	}
	// A spreadsheet counts days from 1900, and shows that count in a cell that has lost its format.
	const year2015, year2050 = 42005 * time.Second, 54789 * time.Second
	if first, last := events[0].At, events[len(events)-1].At; !c.dated() && fractions && first >= year2015 && last < min(year2050, first+time.Minute) {
		c.say("day-numbers", "The times were read as seconds, but look like a spreadsheet's day numbers. If they are, format the column as yyyy-mm-dd hh:mm:ss.000 and save it again.")
	}
	if !latencyFractions && 2*slow > len(events) {
		c.say("latency-units", "Latencies are whole numbers, and as seconds most are over 2 minutes. If they are milliseconds, divide them by 1000.")
	}
}
