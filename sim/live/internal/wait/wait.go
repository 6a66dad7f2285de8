// Package wait has the timers that a context can cut short.
package wait

import (
	"context"
	"sync"
	"time"
)

// WithGrace returns a context that ends a while after its parent.
func WithGrace(parent context.Context, while time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(while, cancel) })
	return ctx, func() { stop(); cancel() }
}

// Repeat calls do at intervals, until stop returns.
func Repeat(interval time.Duration, do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for Sleep(ctx, interval) == nil {
			do(ctx)
		}
	})
	return func() { cancel(); running.Wait() }
}

// Sleep sleeps, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
