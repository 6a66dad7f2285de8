package live

import "time"

// maxLag is how much lateness may add up before the dispatcher counts as behind.
const maxLag = 50 * time.Millisecond

// A lagWatch tells steady lateness from a passing stall.
type lagWatch struct {
	lag      time.Duration
	onBehind func() // nil once it has been called
}

// observe takes how late the dispatcher is. Each time that it is on time, the sum shrinks.
func (w *lagWatch) observe(late time.Duration) {
	w.lag = max(0, w.lag+late-3*tick)
	if w.lag > maxLag && w.onBehind != nil {
		w.onBehind()
		w.onBehind = nil
	}
}
