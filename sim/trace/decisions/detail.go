package decisions

import (
	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// Details fills the columns that a kind of limiter adds to show what each verdict rested on.
type Details struct {
	columns  []string
	group    limiter.DetailGroup
	decide   sim.Sink
	rejected []bitset.Bits // the group's own verdicts
}

// NewDetails returns nil for a binding that adds no columns.
func NewDetails(t *sim.Traffic, faults limiter.Faults, binding *limiter.Binding) *Details {
	if binding.Detail == nil {
		return nil
	}
	d := &Details{
		columns: binding.Detail.Columns, group: binding.Detail.New(t.Replicas),
		rejected: sim.NewBatch(len(binding.Limits)).Rejected,
	}
	d.decide = sim.DecideStage(d.group, sim.NewFaultClock(faults, binding.Limits, t.Replicas), 0)
	if !binding.Kind.HasExemption() {
		d.decide = sim.SinkWithoutExemptions(d.decide)
	}
	return d
}

// header returns the names of the columns, each with a suffix. Like the other methods, it does nothing for nil.
func (d *Details) header(suffix string) []string {
	if d == nil {
		return nil
	}
	var names []string
	for _, column := range d.columns {
		names = append(names, column+suffix)
	}
	return names
}

// read decides a batch again, to see the limiter's state at each event.
func (d *Details) read(b *sim.Batch) error {
	if d == nil {
		return nil
	}
	return d.decide(&sim.Batch{Events: b.Events, Rejected: d.rejected, Warmup: b.Warmup})
}

// appendCells adds those of one event of the batch that was read last.
func (d *Details) appendCells(row []byte, event int) []byte {
	if d == nil {
		return row
	}
	cells := d.group.Cells(event)
	for _, cell := range cells {
		row = appendOptional(row, cell)
	}
	for range len(d.columns) - len(cells) {
		row = append(row, ',')
	}
	return row
}
