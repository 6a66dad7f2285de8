package sizing

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

var (
	// rateColumn is a column's name that can only be that of a rate, such as "events/s" or a PromQL query.
	rateColumn = regexp.MustCompile(
		`(?i)/ ?(s|sec|second|m|min|minute)\b|per[ _-]?(sec|min)|` +
			`\b(i?rate|increase|sum)( ?\(| by\b)|^(rate|qps|rps|eps)$`)
	// amountColumn may be that of an amount for each interval, but a list of events can have one too.
	amountColumn = regexp.MustCompile(
		`(?i)(^|[^a-z])(value|count|total|sum|avg|mean|rate|qps|rps|events|requests)($|[^a-z])`)
)

// CheckEvidence refuses traffic that has lost the arrival times of its events, or was never logged in full.
func CheckEvidence(t *sim.Traffic, kind *limiter.Kind) error {
	if t.Estimate {
		return fmt.Errorf("%s comes from a dump of stored events, "+
			"which has lost their arrival times and so their bursts: "+
			"limits sized on it would be too low\n"+
			"  fix: plan on an audit log, or on a model: ratelab plan cluster --set nodes=100", t.Name)
	}
	if omission := sim.NotLogged(t.Findings); omission != "" {
		return fmt.Errorf("limits sized on %s would be too low. %s\n"+
			"  fix: plan on a model: ratelab plan cluster --set nodes=100", t.Name, omission)
	}
	return checkNotSamples(t, kind.CanRead)
}

// checkNotSamples refuses a table of samples, such as a dashboard exports. Each
// of its rows stands for many events, but would be replayed as one.
func checkNotSamples(t *sim.Traffic, canRead func(attribute string) bool) error {
	if !t.Senders.FromTrace || t.HasVerdicts {
		return nil
	}
	unread := slices.DeleteFunc(slices.Clone(t.Senders.InTrace), canRead)
	if len(unread) == 0 {
		return nil
	}
	step, instants, even := sampleStep(t)
	rate, amount := slices.IndexFunc(unread, rateColumn.MatchString), slices.IndexFunc(unread, amountColumn.MatchString)
	// With no name to go by, it takes a long and perfectly regular table to tell.
	const manyInstants, longStep = 20, 5 * time.Second
	var sign string
	switch {
	case rate >= 0:
		sign = fmt.Sprintf("the column %q holds a rate", unread[rate])
	case amount >= 0 && step > 0:
		sign = fmt.Sprintf("they come every %s, with an amount in the column %q", sim.Seconds(step), unread[amount])
	case even && instants >= manyInstants && step >= longStep && !t.HasTokens:
		sign = fmt.Sprintf("they come exactly every %s, with a value in the column %q", sim.Seconds(step), unread[0])
	default:
		return nil
	}
	return fmt.Errorf("the rows of %s are samples, not events: %s. Limits sized on them would be far too low\n"+
		"  fix: plan on a log with a row for each event or request, such as an audit log, "+
		"or write the rates as a scenario; "+
		"if each row is one event, remove that column", t.Name, sign)
}

// sampleStep returns the interval at which rows come, or 0 if they keep to none.
// A sample may be missing. They are even if none is, and every instant has as many rows.
func sampleStep(t *sim.Traffic) (step time.Duration, instants int, even bool) {
	const shortest, fewest = time.Second, 3
	var last time.Duration
	var gaps []time.Duration
	var rows []int // by instant
	for e := range t.Events {
		if len(rows) > 0 && e.At == last {
			rows[len(rows)-1]++
			continue
		}
		if len(rows) > 0 {
			if e.At-last < shortest-shortest/10 {
				return 0, 0, false
			}
			gaps = append(gaps, (e.At - last).Round(shortest))
		}
		last, rows = e.At, append(rows, 1)
	}
	if len(rows) < fewest {
		return 0, 0, false
	}
	step = slices.Min(gaps)
	onTime := 0
	for _, gap := range gaps {
		if gap%step != 0 {
			return 0, 0, false
		}
		if gap == step {
			onTime++
		}
	}
	if 4*onTime < 3*len(gaps) {
		return 0, 0, false
	}
	return step, len(rows), onTime == len(gaps) && slices.Min(rows) == slices.Max(rows)
}
