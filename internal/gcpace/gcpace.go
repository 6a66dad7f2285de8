// Package gcpace keeps a large heap from doubling between garbage collections.
//
// Go lets the heap double so that collections cost little. But most of a large heap here is events, which hold no
// pointers and so cost nothing to collect around. Only the part that holds pointers needs that much room.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// leastRoom spares a short run most of its collections.
const leastRoom = 16 << 20

// Start sets the collector's pace, now and after each collection, unless the user has set GOGC.
// It affects the whole process, so only a main package may call it.
func Start() {
	if os.Getenv("GOGC") == "" {
		adjust(0)
	}
}

func adjust(int) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	debug.SetGCPercent(percent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	// The next collection frees this, and so calls adjust again.
	runtime.AddCleanup(new(*int), adjust, 0)
}

// percent returns how far the heap may grow, as GOGC counts it.
func percent(live, withPointers uint64) int {
	live = max(live, leastRoom/4)
	return int(100 * max(leastRoom, min(withPointers, live), live/10) / live)
}
