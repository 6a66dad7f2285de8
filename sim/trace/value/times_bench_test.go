package value

import (
	"testing"
	"time"
)

// BenchmarkTimestamp shows what remembering the minute saves on each line of an audit log.
func BenchmarkTimestamp(b *testing.B) {
	const text = "2026-03-14T09:26:53.123456Z"
	b.Run("TimeParser", func(b *testing.B) {
		var parser TimeParser
		for b.Loop() {
			if _, bad := parser.Timestamp(text); bad != nil {
				b.Fatal(bad)
			}
		}
	})
	b.Run("time.Parse", func(b *testing.B) {
		for b.Loop() {
			if _, err := time.Parse(time.RFC3339, text); err != nil {
				b.Fatal(err)
			}
		}
	})
}
