package gcpace

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestOnlyPointersEarnRoom(t *testing.T) {
	const gigabyte = 1 << 30
	for _, c := range []struct {
		live, withPointers uint64
		want               int
	}{
		{0, 0, 400}, {leastRoom, 0, 100},
		{gigabyte, gigabyte, 100}, {gigabyte, gigabyte / 2, 50}, {10 * gigabyte, 0, 10},
	} {
		if got := percent(c.live, c.withPointers); got != c.want {
			t.Errorf("%+v gives %d", c, got)
		}
	}
}

func TestThePaceFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	Start()
	events := make([]byte, 20*leastRoom)
	setting := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 1000 {
		runtime.GC()
		metrics.Read(setting)
		if setting[0].Value.Uint64() <= 10 {
			runtime.KeepAlive(events)
			return
		}
		time.Sleep(10 * time.Millisecond) // the cleanup runs on a goroutine of its own
	}
	t.Errorf("GOGC is still %d", setting[0].Value.Uint64())
}
