package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// keyList names as many of the top keys as fit a cell.
func keyList(keys []tally.Key, count func(tally.Key) int64) report.Cell {
	const width = 44
	var parts []string
	for _, k := range keys {
		if count(k) == 0 || len(keys) == 1 && k.Key == "" {
			break
		}
		part := fmt.Sprintf("%s (%s)", report.ShortenTo(keyName(k.Key), width-10), report.Int(count(k)).Text)
		if len(parts) > 0 && len(strings.Join(parts, ", ")+part) > width {
			break
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return report.Dash
	}
	return report.Ranked(float64(count(keys[0])), strings.Join(parts, ", "))
}

func keyName(key string) string { return cmp.Or(key, `""`) }

// A limitKey is one key of one limit.
type limitKey struct {
	limit string
	tally.Key
}

// keysByLoss lists each limit's top keys, with those that lost the most first.
func keysByLoss(r *tally.Result) (keys []limitKey) {
	for _, l := range r.Limits {
		own := slices.Concat(l.MostLost, l.Top)
		for i, k := range own {
			if (l.Keys > 1 || k.Key != "") && !slices.Contains(own[:i], k) {
				keys = append(keys, limitKey{l.Name, k})
			}
		}
	}
	slices.SortStableFunc(keys, func(a, b limitKey) int { return cmp.Compare(b.Lost, a.Lost) })
	return keys
}

// namesLimits is false for observed rejections that do not say which limit made them.
func namesLimits(r *tally.Result) bool {
	return !r.Profile() || r.Comparison != nil && r.Comparison.Unnamed < r.Rejected
}

// keySection belongs on a screen if the table of limits does not say what the keys lost in all.
func keySection(runs []*tally.Result) report.Section {
	onScreen := slices.ContainsFunc(runs, func(r *tally.Result) bool {
		return slices.ContainsFunc(keysByLoss(r), func(k limitKey) bool {
			return k.Lost > k.Rejected || r.Profile() && k.Lost > 0
		})
	})
	return report.Section{Heading: heading("Top keys", runs[0]), Table: keyTable(runs), Detail: !onScreen}
}

// keyTable says what each top key lost to any limit, and how much of that to the limit whose key it is.
func keyTable(runs []*tally.Result) *report.Table {
	const screenKeys, inAll, byOwn = 8, "rejected in all", "by its own limit"
	columns := []string{"key", "of limit", runs[0].Noun() + "s", inAll, "share", byOwn}
	table := byConfig(runs, columns, func(r *tally.Result, add func(...report.Cell)) {
		if r.HasDetails() {
			return
		}
		decided := r.Basis != ""
		for _, k := range keysByLoss(r) {
			add(report.Text(keyName(k.Key.Key)), report.Text(k.limit), report.Int(k.Events),
				report.When(decided, report.Int(k.Lost)),
				report.When(decided, report.Share(k.Lost, k.Events)),
				report.When(namesLimits(r), report.Int(k.Rejected)))
		}
	})
	// A screen should show each config's worst losses, and not only the first's.
	lost := slices.Index(table.Columns, inAll)
	slices.SortStableFunc(table.Rows, func(a, b []report.Cell) int { return cmp.Compare(b[lost].Value, a[lost].Value) })
	table.Screen = screenKeys * len(runs)
	if runs[0].Profile() {
		table.Columns[1] = "kind of key"
	}
	return table.Without(inAll, "share", byOwn)
}
