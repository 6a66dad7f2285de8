package decisions

import (
	"github.com/ratelab/ratelab/sim"
)

// waitColumn has the seconds for which a limiter kept a request waiting before it decided.
const waitColumn = "wait"

// extraColumns names those that follow a config's verdict.
func (v *Verdicts) extraColumns() (names []string) {
	for _, label := range v.Labels {
		names = append(names, label.Column)
	}
	if v.Waits {
		names = append(names, waitColumn)
	}
	return names
}

// appendExtras adds the cells of the extraColumns.
func (v *Verdicts) appendExtras(row []byte, b *sim.Batch, firstLimit, i int) []byte {
	event := &b.Events[i]
	for _, label := range v.Labels {
		row = appendOptional(row, label.Of(event.Sender))
	}
	if v.Waits {
		row = appendSeconds(append(row, ','), b.Decisions[firstLimit][i].At-event.At)
	}
	return row
}
