package summary

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

const latencyNote = "Latency counts from when a request was planned to be sent, so it includes any delay in sending."

// loadJSON is what a load adds to a run's JSON.
type loadJSON struct {
	Server string `json:"server"`
	live.Stats
	Streams []tally.StreamResult `json:"streams"` // as observed
	Limits  []observedLimit      `json:"limits"`  // those that the server named
	Keys    []observedKey        `json:"keys"`
}

type observedKey struct {
	By       string `json:"by"`
	Key      string `json:"key"`
	Events   int64  `json:"events"`
	Rejected int64  `json:"rejected"`
}

type observedLimit struct {
	Name     string `json:"name"`
	Rejected int64  `json:"rejected"`
}

// Load shows what a real server did. It is Run's report on the observed
// traffic, with the observed counts and the load's own stats.
func Load(title, server string, stats live.Stats, observed *tally.Result, runs []*tally.Result) report.Output {
	answer := slices.Concat([]string{outcome(observed)}, failures(observed, topCauses(stats)), admittedRate(stats),
		predictions(runs), upFront(observed, tally.SkippedRule))
	sections := []report.Section{
		{
			Heading: "Timing (observed)", Lines: []string{sendingRate(server, stats), latencyNote},
			Table: timingTable(stats),
		},
		{Heading: "Failures (observed)", Table: causeTable(stats)},
	}
	replayed := runSections(runs, observed)
	if !runs[0].Profile() {
		comparison, streams := replayed[0], report.Section{Label: "By stream", Table: streamComparison(observed, runs)}
		sections = slices.Insert(sections, 0, comparison, streams, keySection([]*tally.Result{observed}))
		replayed = replayed[1:]
	}
	sections = report.Filled(append(sections, replayed...))
	added := loadJSON{server, stats, observed.Streams, namedLimits(observed), observedKeys(observed)}
	return report.Output{
		Document: report.Document{
			Title: title, Answer: append(answer, Overview(observed)), Leads: len(answer), Sections: sections,
		},
		CSV: loadCSV(stats, runs),
		JSON: report.AsJSON(struct {
			Version int             `json:"version"`
			Runs    []*tally.Result `json:"runs"`
			Load    loadJSON        `json:"load"`
		}{report.JSONVersion, runs, added}),
	}
}

// topCauses names the most common causes of failure.
func topCauses(f live.Stats) (causes []string) {
	const named = 3
	for _, c := range f.Causes[:min(named, len(f.Causes))] {
		causes = append(causes, fmt.Sprintf("%s (%s)", c.Cause, report.Int(c.Requests).Text))
	}
	if len(f.Causes) > named {
		causes = append(causes, words.Count(int64(len(f.Causes)-named), "other cause"))
	}
	return causes
}

// observedKeys lists the keys that lost the most.
func observedKeys(observed *tally.Result) []observedKey {
	keys := []observedKey{}
	for _, k := range keysByLoss(observed) {
		keys = append(keys, observedKey{k.limit, k.Key.Key, k.Events, k.Lost})
	}
	return keys
}

// namedLimits leaves out the rejections of a server that gives no names.
func namedLimits(observed *tally.Result) []observedLimit {
	limits := []observedLimit{}
	for _, l := range observed.Limits {
		if l.Rejected > 0 && l.Name != tally.Unnamed {
			limits = append(limits, observedLimit{l.Name, l.Rejected})
		}
	}
	return limits
}

// streamComparison has the observed rejections of each stream, and each config's beside them.
func streamComparison(observed *tally.Result, runs []*tally.Result) *report.Table {
	table := &report.Table{Columns: []string{"rejections of stream", "observed"}, Screen: screenRows}
	for _, r := range runs {
		table.Columns = append(table.Columns, r.Config+": predicted")
	}
	if len(runs) == 1 {
		table.Columns[2] = "predicted"
	}
	for _, i := range streamOrder(observed) {
		row := []report.Cell{report.Text(observed.Streams[i].Name), report.Int(observed.Streams[i].Rejected)}
		for _, r := range runs {
			row = append(row, report.Int(r.Streams[i].Rejected))
		}
		table.Add(row...)
	}
	return table
}

func sendingRate(server string, f live.Stats) string {
	line := fmt.Sprintf("Sent %s to %s", words.Count(f.Ended, "request"), server)
	if f.PlannedRate > 0 {
		line += fmt.Sprintf(" at %s/s (planned: %s/s)", words.Decimal(f.SentRate, 1), words.Decimal(f.PlannedRate, 1))
	}
	return line + "."
}

// admittedRate is the figure that a load on an unknown server is usually run for.
func admittedRate(f live.Stats) []string {
	if f.SentRate == 0 {
		return nil
	}
	return []string{fmt.Sprintf("It admitted %s requests a second on average, of the %s a second that were sent.",
		words.Decimal(f.AdmittedRate, 2), words.Decimal(f.SentRate, 2))}
}

// A timing is one row of the timing table. Each counts from when a request was planned to be sent.
type timing struct {
	name, label string // for programs, and for people
	live.Percentiles
}

// timings leaves out the rows that no request belongs to.
func timings(f live.Stats) []timing {
	return slices.DeleteFunc([]timing{
		{"sent", "delay in sending", f.Lag},
		{"admitted", "latency of admitted requests", f.Admitted},
		{"rejected", "latency of rejected requests", f.Rejected},
	}, func(t timing) bool { return t.Count == 0 })
}

func timingTable(f live.Stats) *report.Table {
	table := &report.Table{Columns: []string{"timing", "requests", "p50", "p90", "p99", "max"}}
	for _, t := range timings(f) {
		row := []report.Cell{report.Text(t.label), report.Int(t.Count)}
		for _, seconds := range []sim.Seconds{t.P50, t.P90, t.P99, t.Max} {
			d := time.Duration(seconds)
			row = append(row, report.Number(d.Seconds(), words.Clock(d.Round(10*time.Microsecond))))
		}
		table.Add(row...)
	}
	return table
}

func causeTable(f live.Stats) *report.Table {
	table := &report.Table{Columns: []string{"cause of failure", "requests", "share"}}
	for _, c := range f.Causes {
		table.Add(report.Text(c.Cause), report.Int(c.Requests), report.Share(c.Requests, f.Ended))
	}
	return table
}

// loadCSV adds a row for each cause of failure, and for each line of the timing table.
func loadCSV(f live.Stats, runs []*tally.Result) *report.Table {
	table := runCSV(runs)
	add := func(scope string, name, events report.Cell, note string) {
		row := make([]report.Cell, len(table.Columns))
		for column, cell := range map[string]report.Cell{
			"scope": report.Text(scope), "basis": report.Text(string(tally.Observed)),
			"name": name, "events": events, "note": report.Text(note),
		} {
			row[slices.Index(table.Columns, column)] = cell
		}
		table.Add(row...)
	}
	for _, c := range f.Causes {
		add("failed", report.Text(c.Cause), report.Int(c.Requests), "")
	}
	shown := timingTable(f)
	for n, t := range timings(f) {
		row := shown.Rows[n]
		var seconds []string
		for i := 2; i < len(row); i++ {
			seconds = append(seconds, shown.Columns[i]+"="+row[i].Plain())
		}
		add("latency", report.Text(t.name), report.Int(t.Count), strings.Join(seconds, " "))
	}
	return table
}
