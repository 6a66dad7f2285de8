package table

import (
	"time"

	"github.com/ratelab/ratelab/sim/trace/record"
)

// checkTimeUnits looks for times that a spreadsheet rounded, or wrote as numbers of days.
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

	// A spreadsheet counts days from 1900, and shows that count in a cell that has lost its format.
	const year2015, year2050 = 42005 * time.Second, 54789 * time.Second
	extent := record.Total(t.trace.FilesRead()).Extent
	looksLikeDays := extent.First.At >= year2015 && extent.Last.At < year2050 && extent.Length() < time.Minute
	if !t.trace.Dated() && hasFractions && looksLikeDays {
		t.trace.Warn("day-numbers", "The times were read as seconds, but look like a spreadsheet's day numbers. "+
			"If they are, format the column as yyyy-mm-dd hh:mm:ss.000 and save it again.")
	}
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
			"If they are milliseconds, divide them by 1000.")
	}
}
