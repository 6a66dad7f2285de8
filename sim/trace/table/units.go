package table

import (
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// checkTimeUnits looks for times that a spreadsheet rounded.
func (t *Tables) checkTimeUnits() {
	var events, ties int
	var previous time.Duration
	hasFractions := false
	for event := range t.trace.Events.All {
		if event.At%time.Second != 0 {
			hasFractions = true
			break
		}
		if events > 0 && event.At == previous {
			ties++
		}
		events++
		previous = event.At
	}
	if t.trace.Dated() && !hasFractions && 2*ties > events {
		t.trace.Warn("coarse-times", "No time has a fraction of a second, so events that share one arrive at once, "+
			"and a small burst rejects too many. Export milliseconds if you can.")
	}
}

// checkNotDays refuses times that may be days. A spreadsheet counts those from 1900, and shows that count in a cell
// that has lost its format. Our own files and scenarios mean seconds.
func (f *tableFile) checkNotDays(file *record.File) *record.Error {
	const year2015, year2050 = 42005 * time.Second, 54789 * time.Second
	extent := file.Extent
	looksLikeDays := extent.First.At >= year2015 && extent.Last.At < year2050 && extent.Length() < time.Minute
	hasFractions := extent.First.At%time.Second != 0 || extent.Last.At%time.Second != 0
	isOurs := f.has(Stream) && f.has(Noisy)
	knowsUnit := file.Dated || isOurs || !f.tables.options.AskUnits || f.columns.statesUnit(Time)
	if !looksLikeDays || !hasFractions || knowsUnit {
		return nil
	}
	return record.Errorf("day-numbers", "the times may be seconds, or a spreadsheet's numbers of days").
		AtLine(extent.First.Line).
		WithFix("if they are days, format the column as yyyy-mm-dd hh:mm:ss.000 and save it again; "+
			"if they are seconds, add --column time=%s:s", words.Printable(f.columns.timeName()))
}

// checkLatencyUnits looks for latencies in milliseconds.
func (t *Tables) checkLatencyUnits() {
	var events, slow int
	for event := range t.trace.Events.All {
		if event.Latency%time.Second != 0 {
			return
		}
		events++
		if event.Latency >= 2*time.Minute {
			slow++
		}
	}
	if 2*slow > events {
		t.trace.Warn("latency-units", "Latencies are whole numbers, and as seconds most are over 2 minutes. "+
			"If they are milliseconds, add --column latency=latency:ms.")
	}
}
