package live

import (
	"testing"
	"time"
)

func TestOnlySteadyLagCountsAsBehind(t *testing.T) {
	calls := 0
	watch := lagWatch{onBehind: func() { calls++ }}
	for range 100 {
		watch.observe(20 * time.Millisecond)
		for range 20 {
			watch.observe(tick)
		}
	}
	if calls != 0 {
		t.Error("passing stalls counted as falling behind")
	}
	for range 20 {
		watch.observe(10 * time.Millisecond)
	}
	if calls != 1 {
		t.Errorf("steady lag was reported %d times, not once", calls)
	}
}
