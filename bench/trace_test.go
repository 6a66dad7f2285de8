package bench

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/ratelab/ratelab/bench/traces"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/tally"
	"github.com/ratelab/ratelab/sim/trace"
	"github.com/ratelab/ratelab/sim/trace/decisions"
)

const (
	traceRows = 500_000
	dumpItems = 50_000
)

// BenchmarkReadTrace goes from bytes to sorted traffic, with every attribute kept.
// For gzip, MB/s counts the compressed bytes.
func BenchmarkReadTrace(b *testing.B) {
	for _, input := range []struct {
		name string
		make func(*testing.B) []byte
	}{
		{"audit", func(b *testing.B) []byte { return auditLog(b, 0.15) }},
		{"audit-events-only", func(b *testing.B) []byte { return auditLog(b, 1) }},
		{"audit-gzip", func(b *testing.B) []byte { return gzipped(b, auditLog(b, 0.15)) }},
		{"csv", func(*testing.B) []byte { return traces.CSV(traceRows) }},
		{"csv-quoted", func(*testing.B) []byte { return quoted(traces.CSV(traceRows)) }},
		{"csv-shuffled", func(*testing.B) []byte { return shuffled(traces.CSV(traceRows)) }},
		{"jsonl", func(*testing.B) []byte { return traces.JSONLines(traceRows) }},
		{"dump-json", func(*testing.B) []byte { return traces.JSONDump(dumpItems) }},
		{"dump-yaml", func(*testing.B) []byte { return traces.YAMLDump(dumpItems) }},
	} {
		b.Run(input.name, func(b *testing.B) {
			data, events := input.make(b), 0
			for range mustReadTrace(b, data).Events {
				events++
			}
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				mustReadTrace(b, data)
			}
			reportPerEvent(b, events)
		})
	}
}

// BenchmarkWriteDecisions replays a trace and writes each event's row.
func BenchmarkWriteDecisions(b *testing.B) {
	traffic := mustReadTrace(b, traces.CSV(traceRows))
	candidate, err := tally.Bind(traffic, "limits", eventlimit.Policy{{Type: eventlimit.Server, QPS: 1000, Burst: 100}})
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		w := decisions.NewWriter(io.Discard, traffic, []decisions.Verdicts{{Limits: []string{"Server"}}})
		if _, err := sim.Replay(b.Context(), traffic, limiter.Faults{}, candidate.Binding.Groups, w.Write); err != nil {
			b.Fatal(err)
		}
		if err := w.Close(); err != nil {
			b.Fatal(err)
		}
	}
	reportPerEvent(b, traceRows)
}

func mustReadTrace(b *testing.B, data []byte) *sim.Traffic {
	traffic, err := trace.Read(b.Context(), []string{"-"}, trace.Options{Stdin: bytes.NewReader(data)})
	if err != nil {
		b.Fatal(err)
	}
	return traffic
}

func auditLog(b *testing.B, eventShare float64) []byte {
	var log bytes.Buffer
	if _, err := traces.Audit(&log, 64<<20, eventShare); err != nil {
		b.Fatal(err)
	}
	return log.Bytes()
}

func gzipped(b *testing.B, data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(data); err != nil || w.Close() != nil {
		b.Fatal("compressing failed")
	}
	return packed.Bytes()
}

func quoted(csv []byte) []byte {
	csv = bytes.ReplaceAll(bytes.ReplaceAll(bytes.TrimSpace(csv), []byte(","), []byte(`","`)), []byte("\n"),
		[]byte("\"\n\""))
	return slices.Concat([]byte(`"`), csv, []byte("\"\n"))
}

func shuffled(csv []byte) []byte {
	lines := slices.Collect(bytes.Lines(csv))
	rows := lines[1:]
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return bytes.Join(lines, nil)
}
