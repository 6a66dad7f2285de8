package summary

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// screenClients is how many streams' client tables a screen gets.
const screenClients = 6

// clientOutcomes says, for each config, what the streams that have clients lost on the whole way.
// It says nothing unless clients dropped or retried something, since the losses are then just the rejections.
func clientOutcomes(runs []*tally.Result) (lines []string) {
	if !slices.ContainsFunc(runs, func(r *tally.Result) bool {
		total := r.ClientTotal()
		return total.Dropped() > 0 || total.Retried()
	}) {
		return nil
	}
	for _, r := range runs {
		total := r.ClientTotal()
		who, whose, lose := "The streams with clients", "their", "would lose"
		if streams := r.ClientStreams(); len(streams) == 1 {
			who, whose = "The stream "+report.Shorten(r.Streams[streams[0]].Name), "its"
		}
		if r.Basis == tally.Observed {
			lose = "lost"
		}
		line := fmt.Sprintf("%s %s %s of %s %ss (%s of %s)", who, lose, words.Share(total.Lost, total.Emitted), whose,
			total.Noun(), report.Int(total.Lost).Text, report.Int(total.Emitted).Text)
		switch {
		case total.Lost == 0:
			line = fmt.Sprintf("%s %s none of %s %s", who, lose, whose, words.Count(total.Emitted, total.Noun()))
		case r.Basis == "":
			line += " in the client, before any limit"
		case total.Dropped() > 0:
			line += fmt.Sprintf(": %s dropped by the client, and %s rejected by the server",
				report.Int(total.Dropped()).Text, countOrNone(total.Failed))
		}
		if total.Retried() {
			line += ", after retries that bring the attempts to " + report.Int(total.Attempts).Text
		}
		line += "."
		if len(runs) > 1 {
			line = r.Config + ": " + line
		}
		lines = append(lines, line)
	}
	return lines
}

func countOrNone(n int64) string {
	if n == 0 {
		return "none"
	}
	return report.Int(n).Text
}

// clientSections has a table for each stream that has a client or workers, with the configs side by side.
func clientSections(runs []*tally.Result) (sections []report.Section) {
	streams := runs[0].ClientStreams()
	for i, stream := range streams {
		s := runs[0].Streams[stream]
		sections = append(sections, report.Section{
			Heading: heading(fmt.Sprintf("The stream %s, through %s", s.Name, describeClient(s.Client)), runs[0]),
			Table:   clientTable(runs, stream), Detail: i >= screenClients,
		})
	}
	if more := int64(len(streams) - screenClients); more > 0 {
		line := fmt.Sprintf("The JSON and HTML reports follow %s, which lost no more than these.",
			words.Count(more, "more stream"))
		sections = slices.Insert(sections, screenClients, report.Section{Lines: []string{line}})
	}
	return sections
}

func describeClient(c *tally.ClientResult) string {
	var parts []string
	if c.Workers > 0 {
		parts = append(parts, words.Count(int64(c.Workers), "worker"))
	}
	if c.Settings == nil {
		return parts[0]
	}
	name := "a custom client"
	switch {
	case c.Settings.Recorder && c.Settings.Preset != "":
		name = "the " + c.Settings.Preset + " recorder"
	case c.Settings.Recorder:
		name = "a core recorder"
	case c.Settings.Preset != "":
		name = "the " + c.Settings.Preset + " client"
	}
	if c.Settings.QPS > 0 {
		name += fmt.Sprintf(" at %g/s, burst %s", c.Settings.QPS, report.Int(c.Settings.Burst).Text)
	}
	return strings.Join(append(parts, name), " and ")
}

func clientTable(runs []*tally.Result, stream int) *report.Table {
	first := runs[0].Streams[stream].Client
	table := &report.Table{Columns: []string{"stage", first.Noun() + "s"}, Uncut: true}
	if len(runs) > 1 {
		table.Columns = table.Columns[:1]
		for _, r := range runs {
			table.Columns = append(table.Columns, r.Config)
		}
	}
	add := func(stage string, cell func(*tally.ClientResult) report.Cell) {
		row := []report.Cell{report.Text(stage)}
		for _, r := range runs {
			row = append(row, cell(r.Streams[stream].Client))
		}
		table.Add(row...)
	}
	addPart := func(stage string, count func(*tally.ClientResult) int64) {
		add(stage, func(c *tally.ClientResult) report.Cell {
			return report.Number(float64(count(c)), fmt.Sprintf("%s (%s)",
				report.Int(count(c)).Text, words.Share(count(c), c.Emitted)))
		})
	}
	add("emitted by the program", func(c *tally.ClientResult) report.Cell { return report.Int(c.Emitted) })
	if first.IsRecorder() {
		addPart("dropped by the client's full queue", func(c *tally.ClientResult) int64 { return c.Overflowed })
		addPart("dropped by the client's spam filter", func(c *tally.ClientResult) int64 { return c.Filtered })
	}
	delivered := "sent to the server"
	if runs[0].Basis != "" {
		delivered = first.DeliveredWord()
		addPart("rejected by the server, and given up", func(c *tally.ClientResult) int64 { return c.Failed })
	}
	addPart(delivered, func(c *tally.ClientResult) int64 { return c.Delivered })
	if !first.IsRecorder() {
		add("attempts in all", func(c *tally.ClientResult) report.Cell { return report.Int(c.Attempts) })
		add("attempts for each request", attemptsCell)
	}
	add("median wait", func(c *tally.ClientResult) report.Cell { return waitCell(c.Wait.P50) })
	add("99th percentile wait", func(c *tally.ClientResult) report.Cell { return waitCell(c.Wait.P99) })
	add("longest wait", func(c *tally.ClientResult) report.Cell { return waitCell(c.Wait.Max) })
	return table
}

func attemptsCell(c *tally.ClientResult) report.Cell {
	mean := float64(c.Attempts) / float64(max(1, c.Emitted))
	return report.Number(mean, fmt.Sprintf("%s (at most %d)", words.Decimal(mean, 2), c.MostAttempts))
}

func waitCell(wait sim.Seconds) report.Cell {
	return report.Number(time.Duration(wait).Seconds(), wait.String())
}

// clientNote has a stream's client figures for the note of a CSV row.
func clientNote(c *tally.ClientResult) string {
	if c == nil {
		return ""
	}
	return fmt.Sprintf("emitted=%d overflowed=%d filtered=%d failed=%d lost=%d",
		c.Emitted, c.Overflowed, c.Filtered, c.Failed, c.Lost)
}
