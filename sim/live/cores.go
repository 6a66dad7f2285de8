package live

import (
	"runtime"
	"time"
)

// maxArrears is how far the dispatcher may fall behind before it gets every core.
const maxArrears = 50 * time.Millisecond

// A governor keeps the process on one core for as long as that holds the
// schedule. A request passes through three goroutines of net/http, and waking
// another core for them costs about a fifth of a load's CPU time.
type governor struct {
	cores   int // to go back to; 0 once it has
	arrears time.Duration
}

func newGovernor(oneCore bool) governor {
	if !oneCore {
		return governor{}
	}
	return governor{cores: runtime.GOMAXPROCS(1)}
}

// observe takes how late the dispatcher is. Being on time pays arrears off.
func (g *governor) observe(lag time.Duration) {
	if g.arrears = max(0, g.arrears+lag-3*tick); g.arrears > maxArrears {
		g.release()
	}
}

func (g *governor) release() {
	if g.cores > 0 {
		runtime.GOMAXPROCS(g.cores)
		g.cores = 0
	}
}
