package trace

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// checkQuality warns of whatever in the input could distort an answer. It takes each replica's sorted times.
func (l *loader) checkQuality(t *sim.Traffic, clocks []record.Clock) {
	l.findLookAlikes(t.Senders.Columns[record.KnownNames[record.Namespace]].Values)
	for _, f := range l.FilesRead() {
		l.findStepBack(f)
	}
	for replica, s := range l.servers {
		if s.name != "" {
			continue // the file itself says which server is which
		}
		files := slices.DeleteFunc(l.filesOf(s.argument), func(f *record.File) bool {
			return f.Format.Kind == record.Snapshot || !f.Covers().Set
		})
		slices.SortStableFunc(files, func(a, b *record.File) int {
			return cmp.Compare(a.Covers().First.At, b.Covers().First.At)
		})
		l.findOverlap(files)
		l.findGap(files, &clocks[replica])
	}
	if l.options.PerServer {
		l.findReplicasApart()
	}
}

func (l *loader) findDamage(f *record.File) {
	_, within, line := f.Damage()
	if within == 0 {
		line = f.FirstLost
	}
	if n := max(within, f.Lost); n > 0 {
		l.Warn("unreadable-lines", "%s has %s that could not be read, the first at line %d. "+
			"Any events there are missing.", f.Name, words.Count(n, "line"), line)
	}
}

// findLookAlikes finds a namespace that was also typed in a way that no real one can be.
func (l *loader) findLookAlikes(namespaces []string) {
	typed := map[string]string{}
	for _, name := range namespaces {
		if valid := strings.TrimRight(strings.ToLower(norm.NFKC.String(name)), "."); valid != name {
			typed[valid] = name
		}
	}
	if i := slices.IndexFunc(namespaces, func(name string) bool { return typed[name] != "" }); i >= 0 {
		l.Warn("look-alikes", "The namespaces %s and %s look like one, but each got its own bucket. "+
			"Spell them alike if they are.", record.Excerpt(namespaces[i]), record.Excerpt(typed[namespaces[i]]))
	}
}

func (l *loader) findStepBack(f *record.File) {
	// Rows may come in any order, so only a rare step in rows that are otherwise sorted means anything.
	const sortedRun = 20
	clock := &f.Clock
	isUnordered := clock.Late > 2 || clock.Readings < sortedRun || f.NamesServers || f.IsLoad
	if clock.StepsBack == 0 || f.IsUnordered || f.Format.Kind == record.Table && isUnordered {
		return
	}
	l.Warn("clock-stepped-back", "The clock steps back by %s at %s:%d (%s in all). Events were sorted by time, "+
		"so if the clock was reset, "+
		"or the logs of several servers were joined, traffic that never met is replayed together.",
		words.Clock(clock.Back.Length()), f.Name, clock.Back.To.Line, words.Count(clock.StepsBack, "step"))
}

// overlap returns what two stretches share, and whether that is more than the jitter where a log was rotated.
func overlap(a, b record.Extent) (shared time.Duration, concurrent bool) {
	shared = min(a.Last.At, b.Last.At) - max(a.First.At, b.First.At)
	isMostOfOne := shared > record.ClockJitter/10 && 2*shared > min(a.Length(), b.Length())
	return shared, shared > 5*record.ClockJitter || isMostOfOne
}

// findOverlap takes one replica's files, in the order of their starts.
func (l *loader) findOverlap(files []*record.File) {
	for i, a := range files {
		for _, b := range files[i+1:] {
			shared, concurrent := overlap(a.Covers(), b.Covers())
			// The shards of a load overlap by design, and so do copies of one log.
			if concurrent && !a.IsLoad && !a.NamesServers && !l.ShareEvents(a, b) && a.Kept > 0 && b.Kept > 0 {
				l.Warn("files-overlap", "%s and %s overlap by %s, like the logs of separate servers, "+
					"but were merged as one server's, which rejects more. "+
					"If they are separate, pass each server's file or folder as an argument, with --per-server.",
					a.Name, b.Name, words.Clock(shared))
				return
			}
		}
	}
}

func (l *loader) findReplicasApart() {
	covered := make([]record.Extent, len(l.args))
	for argument, arg := range l.args {
		files := l.filesOf(argument)
		for _, f := range files {
			covered[argument].Join(f.Covers())
		}
		if record.Total(files).Kept == 0 {
			l.Warn("replica-empty", "%s adds no events, so its replica is idle. It may be a copy of another, "+
				"or have another audit policy.", arg)
		}
	}
	for i, a := range covered {
		for j, b := range covered[:i] {
			shared, concurrent := overlap(a, b)
			if a.Set && b.Set && !concurrent && 2*shared < min(a.Length(), b.Length()) {
				l.Warn("replicas-apart", "%s and %s do not overlap in time, like one server's rotated files, "+
					"but were replayed as separate replicas, each with fresh buckets. "+
					"If they are one server's, drop --per-server, or pass a folder for each server.", l.args[j],
					l.args[i])
				return
			}
		}
	}
}

// quietSpacings is how many mean spacings make a silence that chance does not explain.
const quietSpacings = 30

// findGap takes one replica's files in the order of their starts, and the clock of its sorted events.
func (l *loader) findGap(files []*record.File, sorted *record.Clock) {
	if len(files) == 0 {
		return
	}
	var length, usualSilence time.Duration
	var readings int64
	for _, f := range files {
		length, readings = length+f.Covers().Length(), readings+max(f.Clock.Readings, f.Kept)
		if f.Clock.StepsBack == 0 && !f.IsUnordered {
			usualSilence = max(usualSilence, f.Clock.Ahead.Length())
		}
	}
	least := max(2*record.ClockJitter, 2*usualSilence, length/time.Duration(max(1, readings))*quietSpacings)
	before := files[0]
	for _, f := range files[1:] {
		if from, to := before.Covers().Last.At, f.Covers().First.At; to-from > least {
			l.Warn("gap", "There is a gap %s, between %s and %s. If a file is missing, so are its events, "+
				"and the buckets refilled meanwhile.", l.Period(from, to), before.Name, f.Name)
			return
		}
		if f.Covers().Last.At > before.Covers().Last.At {
			before = f
		}
	}
	// An audit log's other lines tell a quiet cluster from a hole in the log.
	for _, f := range files {
		clock := sorted
		if f.Format.Kind == record.Log && f.Clock.Set && f.Clock.StepsBack == 0 && !f.IsUnordered {
			clock = &f.Clock
		}
		gap := clock.Ahead
		spacing := (clock.Length() - gap.Length()) / time.Duration(max(1, clock.Readings-2))
		standsOut := gap.Length() >= min(clock.Length()/10, 5*clock.NextAhead)
		if clock.Readings > 5 && standsOut && gap.Length() >= max(time.Minute, spacing*quietSpacings) {
			l.Warn("gap", "There is a gap %s, with nothing recorded. If the recording paused, events are missing, "+
				"and the buckets refilled meanwhile.", l.Period(gap.From.At, gap.To.At))
			return
		}
	}
}
