package kuadrant

import (
	"fmt"
	"strconv"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
)

// detailColumns are what a decisions file adds for token limits.
var detailColumns = []string{"token_limit", "counter", "window_start", "window_spent", "charged_at"}

// A detailGroup puts a ledger's entries in words.
type detailGroup struct {
	counter.Ledger
	limits []limiter.Limit
	cells  []string
}

// Cells implements limiter.DetailGroup.
func (d *detailGroup) Cells(i int) []string {
	entry := &d.Entries[i]
	if !entry.Checked {
		return nil
	}
	l := &d.limits[entry.Limit]
	d.cells = append(d.cells[:0], l.Name, l.Keys.Names[entry.Key], secondsIf(entry.WindowOpen, entry.WindowStart),
		strconv.FormatInt(entry.Spent, 10), secondsIf(entry.Charged, entry.ChargedAt))
	return d.cells
}

// secondsIf writes a time as the file's time column does.
func secondsIf(known bool, at time.Duration) string {
	if !known {
		return ""
	}
	return fmt.Sprintf("%d.%09d", at/time.Second, at%time.Second)
}
