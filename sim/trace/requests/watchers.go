package requests

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// countWatchers adds to each write's sender the watches that were open on its server when it arrived.
func (l *Log) countWatchers(described []limiter.APIRequest) {
	var ending []*watch
	for line := range l.lines.All {
		if line.watch >= 0 {
			w := &l.watches[line.watch]
			w.end, w.replica = max(w.end, line.event.At+1), line.event.Replica
			ending = append(ending, w)
		}
	}
	slices.SortFunc(ending, func(a, b *watch) int { return cmp.Compare(a.end, b.end) })
	var open [sim.MaxReplicas + 1]limiter.Watches
	for replica := range open {
		open[replica] = l.kind.NewWatches()
	}
	withWatchers := map[[2]int32]int32{}
	for line := range l.lines.All {
		event := &line.event
		for ; len(ending) > 0 && ending[0].end <= event.At; ending = ending[1:] {
			open[ending[0].replica].Close(&ending[0].APIRequest)
		}
		if line.watch >= 0 {
			open[event.Replica].Open(&l.watches[line.watch].APIRequest)
		}
		if line.name < 0 {
			continue
		}
		write := &described[event.Sender]
		write.Name = l.names.Text(line.name)
		watchers := open[event.Replica].Count(write)
		key := [2]int32{event.Sender, int32(watchers)}
		if _, known := withWatchers[key]; !known {
			packed := []byte(l.trace.Senders.Text(event.Sender))
			packed = record.Pack(packed, l.attributes[watchersAttribute], strconv.Itoa(watchers))
			withWatchers[key] = l.trace.Senders.ID(string(packed))
		}
		event.Sender = withWatchers[key]
	}
}
