package bench

import (
	"strings"
	"testing"

	"github.com/ratelab/ratelab/bench/traces"
	"github.com/ratelab/ratelab/sim/trace/wrapper/wrappertest"
)

// BenchmarkReadWrapped reads one audit log raw, and in each wrapper. Compare their MB/s.
// For lambda, which is gzipped, that counts the compressed bytes.
func BenchmarkReadWrapped(b *testing.B) {
	var log strings.Builder
	if _, err := traces.Audit(&log, 64<<20, 0.15); err != nil {
		b.Fatal(err)
	}
	read := func(b *testing.B, file string) {
		data := []byte(file)
		b.SetBytes(int64(len(data)))
		b.ReportAllocs()
		for b.Loop() {
			mustReadTrace(b, data)
		}
	}
	b.Run("raw", func(b *testing.B) { read(b, log.String()) })
	for _, shape := range wrappertest.Shapes {
		b.Run(shape.Name, func(b *testing.B) { read(b, shape.Wrap(log.String())) })
	}
}
