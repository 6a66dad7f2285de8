package wrapper

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

// A tool exports logs, and stops after some number of rows.
type tool struct {
	name   string
	key    string // that its exports have
	limits []int  // its default, and its usual ceilings
	fix    string
}

var tools = [...]tool{
	{"CloudWatch Logs Insights", "@message", []int{1000, 10_000}, "Export with aws logs filter-log-events"},
	{"logcli", "line", []int{30}, "Export again with --limit 0"},
	{"Loki", "resultType", []int{100, 1000, 5000}, "Export with logcli query --limit 0 --output jsonl"},
	{"Elasticsearch", "_source", []int{10, 10_000}, "Fetch every page, with search_after, into one file"},
}

// exportFields are the keys by which an export shows its tool, or says that it is not whole.
func exportFields() []string {
	keys := []string{"recordsMatched", "value", "relation", "timed_out", "status", "nextToken", "NextToken"}
	for _, t := range tools {
		keys = append(keys, t.key)
	}
	return keys
}

// An Export is what a file shows of the query that made it.
type Export struct {
	events     int
	rows       [len(tools)]int // how often each tool's key was seen
	matched    int             // the rows that the query says it matched, or 0
	atLeast    bool            // it stopped counting them
	morePages  bool
	unfinished bool
}

// note takes a member whose key is one of exportFields.
func (e *Export) note(parent, key, value string) {
	switch {
	case key == "recordsMatched", parent == "total" && key == "value":
		matched, _ := strconv.ParseFloat(value, 64)
		e.matched = max(e.matched, int(min(matched, 1e15)))
	case parent == "total" && key == "relation":
		e.atLeast = value == "gte"
	case key == "nextToken", key == "NextToken":
		e.morePages = value != "null" && value != ""
	case key == "timed_out" && value == "true",
		key == "status" && slices.Contains([]string{"Running", "Timeout", "Cancelled"}, value) && e.matched > 0:
		e.unfinished = true
	}
	for i := range tools {
		if tools[i].key == key {
			e.rows[i]++
		}
	}
}

// tool returns the tool that made the export, if that is known, and how many rows it has.
func (e *Export) tool() (_ tool, rows int) {
	for i, t := range tools {
		if e.rows[i] > 0 {
			return t, max(e.events, e.rows[i])
		}
	}
	return tool{fix: "Export again with no limit on the number of rows"}, e.events
}

// Shortfall says why a file's export seems to have stopped early, or returns "".
// The others are the exports that were given with it, which may be its other pages.
func (e *Export) Shortfall(file string, others []Export) string {
	t, rows := e.tool()
	allRows, hasLastPage := rows, false
	for _, other := range others {
		if _, n := other.tool(); other.matched == e.matched {
			allRows += n
		}
		hasLastPage = hasLastPage || !other.morePages
	}
	const missing = "so events are missing"
	switch {
	case e.unfinished:
		return fmt.Sprintf("%s was saved from a query that had not finished, %s. Run the query again.", file, missing)
	case e.morePages && hasLastPage:
		return file + " has a token for a next page. Unless every page was given, events are missing."
	case e.morePages:
		return fmt.Sprintf("%s ends with a token for the next page, %s. %s.", file, missing, t.fix)
	case allRows < e.matched || allRows == e.matched && e.atLeast:
		return fmt.Sprintf("%s holds %s of the %s rows that its query matched, %s. %s.",
			file, humanize.Comma(int64(rows)), e.matchedText(), missing, t.fix)
	case e.matched == 0 && slices.Contains(t.limits, rows):
		return fmt.Sprintf("%s has exactly %s rows, which is a row limit of %s, so ratelab's guess is that "+
			"the export stopped early and events are missing. %s.", file, humanize.Comma(int64(rows)), t.name, t.fix)
	}
	return ""
}

func (e *Export) matchedText() string {
	if e.atLeast {
		return "more than " + humanize.Comma(int64(e.matched))
	}
	return humanize.Comma(int64(e.matched))
}
