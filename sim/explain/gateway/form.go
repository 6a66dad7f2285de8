package gateway

import (
	"fmt"

	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/explain/incident"
)

// A shape is a token bucket, or a fixed window that opens in one way.
type shape struct {
	isWindow bool
	opening  fit.Opening
}

var shapes = []shape{{}, {true, fit.ByRequest}, {true, fit.ByClock}}

// A form is a shape with its numbers. It has a rate or a window, and not both.
type form struct {
	shape         shape
	rate, window  *fit.Range
	capacity      fit.Range
	eitherOpening bool
}

func (s shape) fit(e *fit.Evidence) (form, bool) {
	if s.isWindow {
		w, fits := e.Window(s.opening)
		return form{shape: s, window: &w.Length, capacity: w.Capacity}, fits
	}
	b, fits := e.Bucket(fit.AnyRate)
	return form{shape: s, rate: &b.Rate, capacity: b.Capacity}, fits
}

// pace returns the rate or the window.
func (f *form) pace() *fit.Range {
	if f.window != nil {
		return f.window
	}
	return f.rate
}

func (f *form) settled() bool { return f.pace().Within(0.1) }

func (f *form) terms() string {
	if f.window == nil {
		return fmt.Sprintf("a token bucket (requests a second: %s; capacity: %s)", incident.Bounds(*f.rate),
			incident.Bounds(f.capacity))
	}
	opens := "; opened by a request"
	switch {
	case f.eitherOpening:
		opens = ""
	case f.shape.opening == fit.ByClock:
		opens = "; tied to the clock"
	}
	return fmt.Sprintf("a fixed window (seconds: %s; capacity: %s%s)",
		incident.Bounds(*f.window), incident.Bounds(f.capacity), opens)
}
