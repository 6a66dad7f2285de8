package live

import (
	"context"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// work sends one record's request, and then those that it is handed, until the load ends.
func (l *load) work(number int) {
	buffer := make([]byte, bufferSize)
	scope := newScope(l.inFlight, l.start)
	for more := true; more; number, more = <-l.due {
		if !l.exchange(scope, number, buffer) {
			scope.cancel(nil)
			scope = newScope(l.inFlight, l.start)
		}
	}
	scope.cancel(nil)
}

// A requestScope is the context and the timer of a worker's current request.
// The next request reuses them if all went well, which is cheaper than making new ones.
type requestScope struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	deadline *time.Timer // runs only during a request, or it would cancel the scope of an idle worker
	attempts int
	written  atomic.Int64 // when the request was written to its connection, or notWritten
}

const notWritten = -1

// scopeKey finds the requestScope in a request's context.
type scopeKey struct{}

// newScope times what it records from start.
func newScope(parent context.Context, start time.Time) *requestScope {
	scope := &requestScope{}
	trace := &httptrace.ClientTrace{WroteHeaders: func() { scope.written.Store(int64(time.Since(start))) }}
	ctx := httptrace.WithClientTrace(context.WithValue(parent, scopeKey{}, scope), trace)
	scope.ctx, scope.cancel = context.WithCancelCause(ctx)
	scope.deadline = time.AfterFunc(limiter.Forever, func() { scope.cancel(context.DeadlineExceeded) })
	scope.deadline.Stop()
	return scope
}

// begin readies the scope for its next request.
func (s *requestScope) begin(timeout time.Duration) {
	s.attempts = 0
	s.written.Store(notWritten)
	s.deadline.Reset(timeout)
}

// exchange sends one request and records its answer. It reports whether the scope can be used again.
func (l *load) exchange(scope *requestScope, number int, buffer []byte) bool {
	record := &l.recording.Records[number]
	scope.begin(l.Timeout)
	record.At = l.now()

	var answer Answer
	response, err := l.target.Send(scope.ctx, &record.Event, number)
	if err == nil {
		answer, err = l.target.Judge(response, buffer)
		response.Body.Close()
	}
	inTime := scope.deadline.Stop()
	if err != nil {
		answer = Failure(causeOf(scope.ctx, err))
	}
	// Time spent connecting comes before the server sees the request, so it counts as lag.
	record.At = max(record.At, time.Duration(scope.written.Load()))
	l.record(record, answer)
	return inTime && err == nil
}

func (l *load) record(record *Record, answer Answer) {
	record.Latency, record.Observed, record.Tokens = l.now()-record.At, answer.Verdict, answer.Tokens
	record.RejectedBy = l.recording.rejecters.number(answer.RejectedBy)
	record.cause = l.recording.causes.number(answer.Cause)
	if answer.Advice != "" {
		advice := answer.Advice // a copy, so that other answers stay off the heap
		l.recording.advice.Store(&advice)
	}
	l.ended[answer.Verdict].Add(1)
}
