// Package decisions writes events with their verdicts, as a CSV that can be read back as a trace.
package decisions

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/table"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// Verdicts names one config and its limits. A Batch holds the configs' limits one after another.
type Verdicts struct {
	Config string
	Limits []string
	// LimitsExempt is set for a limiter that decides exempt events like any others.
	LimitsExempt bool
	Labels       []limiter.Label
	// Waits is set for a limiter that may keep a request waiting. Its verdicts depend on latencies.
	Waits   bool
	Details *Details // may be nil
}

// A Writer writes events and their verdicts as the CSV that trace.Read reads.
type Writer struct {
	rows       *rowWriter
	configs    []Verdicts
	cells      map[string][]byte // each verdict's two cells, by the numbers of the limits that rejected
	rejectedBy []byte
}

// NewWriter starts a file with a column for each of the senders' columns and
// for each attribute in unset. A scenario must name there what its limits read
// and it leaves unset, or a replay of the file would leave those limits out.
func NewWriter(w io.Writer, t *sim.Traffic, configs []Verdicts, unset ...string) *Writer {
	var last []string
	taken, latency := map[string]int{}, t.HasTokens || t.HasLatencies
	for _, c := range configs {
		suffix := ""
		if len(configs) > 1 {
			suffix = table.ConfigMark + c.Config
		}
		taken[c.Config]++
		if taken[c.Config] > 1 {
			suffix += "#" + strconv.Itoa(taken[c.Config])
		}
		last = append(last, c.Details.header(suffix)...)
		last = append(last, table.RoleNames[table.Verdict]+suffix, table.RoleNames[table.RejectedBy]+suffix)
		for _, name := range c.extraColumns() {
			last = append(last, name+suffix)
		}
		latency = latency || c.Waits
	}
	return &Writer{rows: newRowWriter(w, t, unset, latency, last), configs: configs, cells: map[string][]byte{}}
}

// Write adds a row for each event. It is a sim.Sink.
func (w *Writer) Write(b *sim.Batch) error {
	for _, config := range w.configs {
		if err := config.Details.read(b); err != nil {
			return err
		}
	}
	for i := range b.Events {
		event := &b.Events[i]
		row, first := w.rows.begin(event), 0
		for _, config := range w.configs {
			w.rejectedBy = w.rejectedBy[:0]
			for limit, bits := range b.Rejected[first:][:len(config.Limits)] {
				if bits.Has(i) {
					w.rejectedBy = append(append(w.rejectedBy, record.LimitSeparator...), config.Limits[limit]...)
				}
			}
			row = config.Details.appendCells(row, i)
			row = config.appendExtras(w.appendVerdict(row, event, config.LimitsExempt), b, first, i)
			first += len(config.Limits)
		}
		if err := w.rows.end(row); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) appendVerdict(row []byte, event *limiter.Event, limitsExempt bool) []byte {
	if !event.Reaches() && (event.Observed != limiter.Exempt || !limitsExempt) {
		return appendNotRejected(row, event.Observed)
	}
	if len(w.rejectedBy) == 0 {
		return appendNotRejected(row, limiter.Admitted)
	}
	cells, known := w.cells[string(w.rejectedBy)]
	if !known {
		cells = value.AppendCell(value.AppendCell(nil, limiter.Rejected.String()),
			string(w.rejectedBy[len(record.LimitSeparator):]))
		w.cells[string(w.rejectedBy)] = cells
	}
	return append(row, cells...)
}

func appendNotRejected(row []byte, verdict limiter.Verdict) []byte {
	return append(append(append(row, ','), verdict.String()...), ',')
}

// Close writes what is still held. It leaves the underlying writer open.
func (w *Writer) Close() error { return w.rows.flush() }

// An Answer is what a real server made of one event.
type Answer struct {
	Event      limiter.Event // At is when it was sent, and Observed is the verdict
	Planned    time.Duration // when it was due
	RejectedBy []string
	Cause      string // why it failed
}

// An AnswerWriter writes a real server's answers as the CSV that trace.Read reads.
type AnswerWriter struct{ rows *rowWriter }

// NewAnswerWriter is NewWriter for a load. The file has a tokens column if t.HasTokens.
func NewAnswerWriter(w io.Writer, t *sim.Traffic, unset ...string) *AnswerWriter {
	return &AnswerWriter{newRowWriter(w, t, unset, true, table.RoleNames[table.Verdict:])}
}

// Write adds a row.
func (w *AnswerWriter) Write(a Answer) error {
	row := append(append(w.rows.begin(&a.Event), ','), a.Event.Observed.String()...)
	row = appendOptional(row, strings.Join(a.RejectedBy, record.LimitSeparator))
	return w.rows.end(appendOptional(appendSeconds(append(row, ','), a.Planned), a.Cause))
}

// Close writes what is still held. It leaves the underlying writer open.
func (w *AnswerWriter) Close() error { return w.rows.flush() }

func appendOptional(row []byte, text string) []byte {
	if text == "" {
		return append(row, ',')
	}
	return value.AppendCell(row, text)
}

// A rowWriter writes the cells that describe an event, whatever became of it.
type rowWriter struct {
	out                     io.Writer
	held                    []byte
	columns                 []limiter.Column
	streams                 [][]byte
	senders                 [][]byte // each sender's cells, made on first use
	server, tokens, latency bool
}

const flushSize = 256 << 10

func newRowWriter(out io.Writer, t *sim.Traffic, unset []string, latency bool, last []string) *rowWriter {
	w := &rowWriter{
		out: out, senders: make([][]byte, t.Senders.Count),
		server: t.Replicas > 1, tokens: t.HasTokens, latency: latency,
	}
	for _, name := range t.Streams {
		w.streams = append(w.streams, value.AppendCell(nil, name))
	}
	header := []string{table.RoleNames[table.Stream], table.RoleNames[table.Noisy]}
	if w.server {
		header = append(header, table.RoleNames[table.Server])
	}
	for _, name := range InUsualOrder(slices.Concat(t.Senders.Attributes(), unset)) {
		w.columns = append(w.columns, t.Senders.Columns[name])
		if r, read := table.Meaning(name); r != table.Attribute || read != name {
			name = table.AttributeMark + name
		}
		header = append(header, name)
	}
	if w.tokens {
		header = append(header, table.RoleNames[table.Tokens])
	}
	if w.latency {
		header = append(header, table.RoleNames[table.Latency])
	}
	w.held = append(w.held, table.RoleNames[table.Time]...)
	for _, name := range append(header, last...) {
		w.held = value.AppendCell(w.held, name)
	}
	w.held = append(w.held, '\n')
	return w
}

// InUsualOrder puts the known attributes first, sorts the rest, and drops repeats.
func InUsualOrder(names []string) []string {
	isAbsent := func(name string) bool { return !slices.Contains(names, name) }
	known := slices.DeleteFunc(slices.Clone(record.KnownNames[:]), isAbsent)
	others := slices.DeleteFunc(names, func(a string) bool { return slices.Contains(known, a) })
	slices.Sort(others)
	return append(known, slices.Compact(others)...)
}

// begin returns the held bytes with the start of the event's row after them.
func (w *rowWriter) begin(event *limiter.Event) []byte {
	row := append(appendSeconds(w.held, event.At), w.streams[event.Stream]...)
	row = strconv.AppendBool(append(row, ','), event.Noisy)
	if w.server {
		row = strconv.AppendUint(append(row, ','), uint64(event.Replica), 10)
	}
	if cells := w.senders[event.Sender]; cells != nil {
		row = append(row, cells...)
	} else {
		start := len(row)
		row = w.appendSender(row, event.Sender)
		w.senders[event.Sender] = slices.Clone(row[start:])
	}
	if w.tokens {
		row = append(row, ',')
		if event.Tokens != limiter.NoTokens {
			row = strconv.AppendInt(row, int64(event.Tokens), 10)
		}
	}
	if w.latency {
		row = appendSeconds(append(row, ','), event.Latency)
	}
	return row
}

func (w *rowWriter) appendSender(row []byte, sender int32) []byte {
	for _, column := range w.columns {
		if text, set := column.Value(sender); set {
			row = value.AppendCell(row, text)
		} else {
			row = append(row, ',')
		}
	}
	return row
}

func (w *rowWriter) end(row []byte) error {
	row = append(row, '\n')
	w.held = row
	if len(w.held) < flushSize {
		return nil
	}
	return w.flush()
}

func (w *rowWriter) flush() error {
	_, err := w.out.Write(w.held)
	w.held = w.held[:0]
	return err
}

// appendSeconds writes a time that is not negative, with nine decimals.
func appendSeconds(row []byte, d time.Duration) []byte {
	row = strconv.AppendUint(row, uint64(d/time.Second), 10)
	point := len(row)
	row = strconv.AppendUint(row, uint64(time.Second+d%time.Second), 10) // the leading 1 keeps the zeros
	row[point] = '.'
	return row
}
