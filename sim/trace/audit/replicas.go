package audit

import (
	"cmp"
	"slices"

	"github.com/ratelab/ratelab/internal/chunked"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/wrapper"
)

// A source is one name that a wrapper gives an API server. A replica may have several, one after another:
// EKS starts a new log stream from time to time, and a pod that is replaced has a new name.
type source struct {
	wrapper.Replica
	number  int32 // in the order that sources are met
	group   int
	file    *record.File  // the first that has it
	extent  record.Extent // of all its lines
	replica uint8
}

type sourceKey struct {
	name  string
	group int
}

// sources are those of all the wrapped logs.
type sources struct {
	byName   map[sourceKey]*source
	inOrder  []*source
	runs     chunked.Slice[sourceRun]
	replicas [][]*source
}

// A sourceRun starts at a write, and lasts until the next run or the end of the file.
type sourceRun struct {
	firstWrite int32
	source     int32 // its number
}

func (l *Logs) sourceOf(replica wrapper.Replica, group int, file *record.File) *source {
	file.NamesServers = file.NamesServers || replica.Name != ""
	key := sourceKey{replica.Name, group}
	if known := l.sources.byName[key]; known != nil {
		return known
	}
	if l.sources.byName == nil {
		l.sources.byName = map[sourceKey]*source{}
	}
	s := &source{Replica: replica, number: int32(len(l.sources.inOrder)), group: group, file: file}
	l.sources.byName[key], l.sources.inOrder = s, append(l.sources.inOrder, s)
	l.noteProvider(replica.Name)
	return s
}

func (l *Logs) noteSource(write int, s *source) {
	if runs := &l.sources.runs; runs.Len() == 0 || runs.At(runs.Len()-1).source != s.number {
		runs.Add(sourceRun{int32(write), s.number})
	}
}

// follows reports whether a source starts after another has ended. Lines are a little out of order at a change of name.
func (s *source) follows(before *source) bool {
	slack := min(record.ClockJitter, s.extent.Length()/10, before.extent.Length()/10)
	return s.group == before.group && s.extent.First.At > before.extent.Last.At-slack
}

// chain joins the sources into as few replicas as possible. Each follows the one that ended last before it began.
func (s *sources) chain() *record.Error {
	slices.SortStableFunc(s.inOrder, func(a, b *source) int {
		return cmp.Compare(a.extent.First.At, b.extent.First.At)
	})
	for _, next := range s.inOrder {
		if !next.extent.Set {
			continue
		}
		best := -1
		last := func(replica int) *source { return s.replicas[replica][len(s.replicas[replica])-1] }
		for i := range s.replicas {
			if next.follows(last(i)) && (best < 0 || last(i).extent.Last.At > last(best).extent.Last.At) {
				best = i
			}
		}
		switch {
		case best >= 0:
			s.replicas[best] = append(s.replicas[best], next)
		case len(s.replicas) == sim.MaxReplicas:
			return record.PastLimit(sim.MaxReplicas, "replica").
				WithFix("each name in %s is a replica; export the logs of one cluster", next.Field)
		default:
			s.replicas = append(s.replicas, []*source{next})
		}
	}
	return nil
}

// finishWrapped gives the writes of wrapped logs their replicas, and the order that they had in the server's own log.
func (l *Logs) finishWrapped() *record.Error {
	if bad := l.sources.chain(); bad != nil {
		return bad
	}
	inGroup := map[int]int{}
	for _, names := range l.sources.replicas {
		inGroup[names[0].group]++
	}
	for _, names := range l.sources.replicas {
		name := names[0].Name
		if inGroup[names[0].group] == 1 {
			name = "" // so that it is one server with any logs that name none
		}
		replica := uint8(l.trace.ServerNumber(names[0].file, name))
		for _, s := range names {
			s.replica = replica
		}
	}
	runs, run := &l.sources.runs, 0
	replicas := make([]uint8, len(l.sources.inOrder)) // by source
	for _, s := range l.sources.inOrder {
		replicas[s.number] = s.replica
	}
	for _, f := range l.wrapped {
		for i := f.firstWrite; i < f.endWrite; i++ {
			if run+1 < runs.Len() && int(runs.At(run+1).firstWrite) == i {
				run++
			}
			l.writes.setReplica(l.writes.At(i), replicas[runs.At(run).source])
		}
		isNewestFirst := 2*f.file.Clock.Late > f.file.Clock.Readings
		for i, j := f.firstWrite, f.endWrite-1; isNewestFirst && i < j; i, j = i+1, j-1 {
			*l.writes.At(i), *l.writes.At(j) = *l.writes.At(j), *l.writes.At(i)
		}
		f.file.IsUnordered = isNewestFirst || f.file.NamesServers
	}
	*runs = chunked.Slice[sourceRun]{}
	return nil
}

// noteReplicas says where the replicas came from.
func (l *Logs) noteReplicas() {
	var fields []string
	for _, names := range l.sources.replicas {
		var all []string
		for _, s := range names {
			if s.Name != "" {
				all = append(all, s.Name)
			}
			if s.Name != "" && !slices.Contains(fields, s.Field) {
				fields = append(fields, s.Field)
			}
		}
		if len(all) > 1 {
			l.trace.Note("These names never overlap in time, so they were replayed as one replica: %s.",
				record.ListSome(all))
		}
	}
	switch {
	case fields != nil:
		l.trace.Note("Found %s, by the names in %s.",
			words.Count(int64(len(l.sources.replicas)), "replica"), record.ListSome(fields))
	case len(l.wrapped) > 0 && !slices.ContainsFunc(l.sources.inOrder, func(s *source) bool { return s.group > 0 }):
		l.trace.Note("The wrapper does not name the API server, so its lines were replayed as one replica's. " +
			"If there were several, keep their names in the export, or give a file for each with --per-server.")
	}
}
