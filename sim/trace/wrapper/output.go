package wrapper

import (
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/words"
)

const (
	batchSize = 512 << 10
	// maxHeld is how much of a row may come before the name of its replica. CloudWatch's batches are smaller.
	maxHeld = 8 << 20
)

// An output gathers the events of a file, from every layer of it.
type output struct {
	batch   *Batch
	swap    func(*Batch) (*Batch, error)
	flushed int // events in earlier batches
	err     error

	rows   []row // that are open, from the outermost in
	names  map[string]string
	pieces map[pieceSource]*pieces
	export Export
}

// A row is a line, or an element of an array. A replica that it names is that of every event within it.
type row struct {
	firstEvent int
	replica    Replica
	rank       int // of the field that named the replica
}

func newOutput(swap func(*Batch) (*Batch, error)) *output {
	return &output{batch: new(Batch), swap: swap, names: map[string]string{}, pieces: map[pieceSource]*pieces{}}
}

func (o *output) count() int { return o.flushed + len(o.batch.Events) }

func (o *output) add(text string, line int, bare bool) *Event {
	from := len(o.batch.Text)
	if from+len(text) > cap(o.batch.Text) {
		o.batch.Text = slices.Grow(o.batch.Text, from+len(text)) // append alone would grow it in many small steps
	}
	o.batch.Text = append(o.batch.Text, strings.TrimSpace(text)...)
	o.batch.Events = append(o.batch.Events, Event{From: from, To: len(o.batch.Text), Line: line, bare: bare})
	return &o.batch.Events[len(o.batch.Events)-1]
}

// addDamaged marks a record that may have held an event.
func (o *output) addDamaged(line int) { o.add("", line, false) }

func (o *output) openRow() { o.rows = append(o.rows, row{firstEvent: o.count()}) }

func (o *output) closeRow() {
	last := len(o.rows) - 1
	o.assignReplica(o.rows[last])
	o.rows = o.rows[:last]
	size := len(o.batch.Text) + 64*len(o.batch.Events)
	if size < batchSize {
		return
	}
	mayBeNamedLater := o.batch.Events[len(o.batch.Events)-1].Replica.Name == "" &&
		slices.ContainsFunc(o.rows, func(r row) bool { return r.firstEvent >= o.flushed })
	if !mayBeNamedLater || size >= maxHeld {
		o.flush()
	}
}

// name gives an open row a replica, unless a better field has. Row 0 is the innermost.
func (o *output) name(outward int, name string, rank, line int) {
	r := &o.rows[max(0, len(o.rows)-1-outward)]
	if name == "" || r.replica.Name != "" && r.rank <= rank {
		return
	}
	kept, known := o.names[name]
	if !known && len(o.names) == MaxNames {
		o.err = &Error{
			Line: line, PastLimit: true, Fix: "export a shorter time, or only the API servers' logs",
			Message: "the file has more than " + words.Count(MaxNames, "name") + " of replicas, which is the limit",
		}
		return
	}
	if !known {
		kept = strings.Clone(name)
		o.names[kept] = kept
	}
	r.replica, r.rank = Replica{Name: kept, Field: replicaFields[rank]}, rank
}

func (o *output) assignReplica(r row) {
	if r.replica.Name == "" {
		return
	}
	events := o.batch.Events[max(0, r.firstEvent-o.flushed):]
	for i := range events {
		if events[i].Replica.Name == "" {
			events[i].Replica = r.replica
		}
	}
}

func (o *output) flush() {
	for _, r := range slices.Backward(o.rows) {
		o.assignReplica(r)
	}
	o.flushed = o.count()
	if o.err == nil && len(o.batch.Events) > 0 {
		next, err := o.swap(o.batch)
		if err != nil {
			o.err, next = err, new(Batch)
		}
		o.batch = next
	}
	o.batch.Text, o.batch.Events = o.batch.Text[:0], o.batch.Events[:0]
}
