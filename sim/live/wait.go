package live

import (
	"context"
	"sync"
	"time"
)

// withGrace returns a context that ends a while after its parent.
func withGrace(parent context.Context, while time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(while, cancel) })
	return ctx, func() { stop(); cancel() }
}

// repeat calls do at intervals, until stop returns.
func repeat(interval time.Duration, do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for pause(ctx, interval) == nil {
			do(ctx)
		}
	})
	return func() { cancel(); running.Wait() }
}

// pause sleeps, unless the context ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
