package live

import (
	"bytes"
	"context"
	"net/http/httptrace"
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
	// grace is how long requests in flight may still take after an interrupt.
	grace            = time.Second
	progressInterval = 200 * time.Millisecond
)

// Options bound a load.
type Options struct {
	MaxInFlight int
	Timeout     time.Duration  // for each request, to the end of its response
	StartAt     time.Time      // the zero time means at once
	OneCore     bool           // the whole process may be held to one core while that is enough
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
	hired    int
	cores    governor
	inFlight context.Context // outlives an interrupt by the grace
}

// Send makes each request when it is due, whatever has become of the earlier
// ones. If the context ends first, the recording holds what was sent by then.
func Send(ctx context.Context, s *Schedule, target Target, options Options) *Recording {
	inFlight, abandon := wait.WithGrace(ctx, grace)
	defer abandon()

	l := &load{Options: options, target: target, recording: newRecording(s, options), due: make(chan int), inFlight: inFlight}
	reserveDescriptors(2 * options.MaxInFlight) // a request may take an idle connection while its own dial goes on
	l.cores = newGovernor(options.OneCore)
	defer l.cores.release()
	if l.start = time.Now(); !options.StartAt.IsZero() {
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
			if now = l.now(); event.At > now {
				timer.Reset((event.At + tick - 1).Truncate(tick) - now)
				select {
				case <-timer.C:
				case <-ctx.Done():
				}
				now = l.now()
			}
			l.cores.observe(now - event.At)
		}
		if ctx.Err() != nil {
			break
		}
		record := &l.recording.Records[count]
		*record = Record{Event: event, Planned: event.At}
		if event.Reaches() && !l.handOut(ctx, count, timer) {
			if ctx.Err() != nil {
				break
			}
			record.At = l.now()
			l.settle(record, Failure(causeNotSent))
		}
		count++
	}
	return count
}

// handOut finds a worker for a record. At the bound it waits, but only for the
// timeout, so that a server that hangs cannot stretch the load without end.
func (l *load) handOut(ctx context.Context, number int, timer *time.Timer) bool {
	select {
	case l.due <- number:
		return true
	default:
	}
	if l.hired < l.MaxInFlight {
		l.hired++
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

func (l *load) work(number int) {
	var buffer bytes.Buffer
	line := l.newLine()
	for more := true; more; number, more = <-l.due {
		if !l.exchange(line, number, &buffer) {
			line.cancel(nil)
			line = l.newLine()
		}
	}
	line.cancel(nil)
}

// A line carries one request after another, so that they share a context and a timer.
type line struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	deadline *time.Timer
	attempts int
	written  atomic.Int64 // when the request went to the wire, or notWritten
}

const notWritten = -1

// lineKey finds the line in a request's context.
type lineKey struct{}

func (l *load) newLine() *line {
	n := &line{}
	trace := &httptrace.ClientTrace{WroteHeaders: func() { n.written.Store(int64(l.now())) }}
	n.ctx, n.cancel = context.WithCancelCause(httptrace.WithClientTrace(context.WithValue(l.inFlight, lineKey{}, n), trace))
	n.deadline = time.AfterFunc(l.Timeout, func() { n.cancel(context.DeadlineExceeded) })
	return n
}

// exchange sends one request and records its answer. It reports whether the line can be used again.
func (l *load) exchange(line *line, number int, buffer *bytes.Buffer) bool {
	record := &l.recording.Records[number]
	line.attempts = 0
	line.written.Store(notWritten)
	line.deadline.Reset(l.Timeout)
	record.At = l.now()

	var got Answer
	response, err := l.target.Send(line.ctx, &record.Event, number)
	if err == nil {
		got, err = l.target.Judge(response, buffer)
		response.Body.Close()
	}
	inTime := line.deadline.Stop()
	if err != nil {
		got = Failure(causeOf(line.ctx, err))
	}
	// Time spent connecting comes before the server sees the request, so it counts as lag.
	record.At = max(record.At, time.Duration(line.written.Load()))
	l.settle(record, got)
	return inTime && err == nil
}

func (l *load) settle(record *Record, got Answer) {
	record.Latency, record.Recorded, record.Tokens = l.now()-record.At, got.Verdict, got.Tokens
	record.Refusal, record.cause = l.recording.refusals.number(got.RejectedBy), l.recording.causes.number(got.Cause)
	l.ended[got.Verdict].Add(1)
}

func (l *load) showProgress() (stop func()) {
	if l.Progress == nil {
		return func() {}
	}
	return wait.Repeat(progressInterval, func(context.Context) {
		l.Progress(Progress{l.ended[limiter.Admitted].Load(), l.ended[limiter.Rejected].Load(), l.ended[limiter.Failed].Load()})
	})
}
