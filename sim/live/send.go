package live

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live/internal/wait"
)

const (
	// tick is the schedule's resolution. Waking once for all that is due in a
	// tick costs far less than waking for each request.
	tick = time.Millisecond
	// gracePeriod is how long requests in flight may still take after an interrupt.
	gracePeriod      = time.Second
	progressInterval = 200 * time.Millisecond
)

// Options bound a load.
type Options struct {
	MaxInFlight int
	Timeout     time.Duration  // for each request, to the end of its response
	StartAt     time.Time      // the zero time means at once
	OnBehind    func()         // if set, called once when requests go out steadily late
	Progress    func(Progress) // if set, called a few times a second
}

// Progress counts the requests that have ended so far.
type Progress struct{ Admitted, Rejected, Failed int64 }

// A load is the state that the dispatcher and its workers share.
type load struct {
	Options
	target    Target
	start     time.Time
	recording *Recording
	ended     [limiter.Failed + 1]atomic.Int64 // by verdict

	due      chan int // the numbers of records, to whichever worker is idle
	workers  sync.WaitGroup
	started  int // how many workers
	lag      lagWatch
	inFlight context.Context // ends gracePeriod after an interrupt
}

// Send makes each request when it is due, whatever has become of the earlier
// ones. If the context ends first, the recording holds what was sent by then.
func Send(ctx context.Context, s *Schedule, target Target, options Options) *Recording {
	inFlight, abandon := wait.WithGrace(ctx, gracePeriod)
	defer abandon()

	l := &load{Options: options, target: target, due: make(chan int), inFlight: inFlight}
	l.recording = newRecording(s, options)
	reserveDescriptors(2 * options.MaxInFlight) // a request may take an idle connection while its own dial goes on
	l.lag.onBehind = options.OnBehind
	l.start = time.Now()
	if !options.StartAt.IsZero() {
		l.start = l.start.Add(options.StartAt.Sub(l.start)) // keeps the monotonic clock
	}
	stopProgress := l.showProgress()
	dispatched := l.dispatch(ctx, s)
	stopped := max(0, l.now())
	close(l.due)
	l.workers.Wait()
	stopProgress()
	l.recording.finish(l.start, dispatched, stopped)
	return l.recording
}

func (l *load) now() time.Duration { return time.Since(l.start) }

// dispatch hands out the events as they fall due, and returns how many.
func (l *load) dispatch(ctx context.Context, s *Schedule) (count int) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	now := l.now()
	for event := range s.events {
		if event.At > now {
			now = l.now()
			if event.At > now {
				timer.Reset((event.At + tick - 1).Truncate(tick) - now)
				select {
				case <-timer.C:
				case <-ctx.Done():
				}
				now = l.now()
			}
			l.lag.observe(now - event.At)
		}
		if ctx.Err() != nil {
			break
		}
		record := &l.recording.Records[count]
		*record = Record{Event: event, Planned: event.At}
		if event.Reaches() && !l.assign(ctx, count, timer) {
			if ctx.Err() != nil {
				break
			}
			record.At = l.now()
			l.record(record, Failure(causeNotSent))
		}
		count++
	}
	return count
}

// assign finds a worker for a record. At MaxInFlight it waits, but only for the
// timeout, so that a server that hangs cannot stretch the load without end.
func (l *load) assign(ctx context.Context, number int, timer *time.Timer) bool {
	select {
	case l.due <- number:
		return true
	default:
	}
	if l.started < l.MaxInFlight {
		l.started++
		l.workers.Go(func() { l.work(number) })
		return true
	}
	l.recording.Bounded = true
	timer.Reset(l.recording.Records[number].Planned + l.Timeout - l.now())
	select {
	case l.due <- number:
		return true
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}

func (l *load) showProgress() (stop func()) {
	if l.Progress == nil {
		return func() {}
	}
	return wait.Repeat(progressInterval, func(context.Context) {
		l.Progress(Progress{
			Admitted: l.ended[limiter.Admitted].Load(),
			Rejected: l.ended[limiter.Rejected].Load(),
			Failed:   l.ended[limiter.Failed].Load(),
		})
	})
}
