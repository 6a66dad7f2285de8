package live

import (
	"runtime"
	"testing"
	"time"
)

func TestGovernorGivesBackTheCoresWhenBehind(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	g := newGovernor(true)
	for range 100 {
		g.observe(20 * time.Millisecond)
		for range 20 {
			g.observe(tick)
		}
	}
	if runtime.GOMAXPROCS(0) != 1 {
		t.Error("passing hiccups released the cores")
	}
	for range 10 {
		g.observe(10 * time.Millisecond)
	}
	if runtime.GOMAXPROCS(0) != 2 {
		t.Error("steady lag did not release the cores")
	}
}
