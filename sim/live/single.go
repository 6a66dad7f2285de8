package live

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// A Reply is the answer to one request that was sent outside any schedule.
// The server decided at some instant from Sent to Answered.
type Reply struct {
	Answer
	Sent, Answered time.Duration // since the start that SendOne was given
	Header         http.Header   // of the response, if there was one
}

// SendOne makes one request at once. As in a load, it is never repeated, and a failure is named by its cause.
func SendOne(ctx context.Context, target Target, event *limiter.Event, start time.Time, timeout time.Duration) Reply {
	scope := newScope(ctx, start)
	defer scope.cancel(nil)
	defer scope.deadline.Stop()
	scope.begin(timeout)

	// HTTP/2 reports a write only after the server may have acted on it, so the
	// last time that is surely before the decision is when a connection was chosen.
	var sent atomic.Int64
	sent.Store(int64(time.Since(start)))
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { sent.Store(int64(time.Since(start))) }}
	response, err := target.Send(httptrace.WithClientTrace(scope.ctx, trace), event, 0)
	reply := Reply{Answered: time.Since(start), Sent: time.Duration(sent.Load())}
	if err == nil {
		reply.Header = response.Header
		reply.Answer, err = target.Judge(response, make([]byte, bufferSize))
		response.Body.Close()
	}
	if err != nil {
		reply.Answer = Failure(DescribeCause(causeOf(scope.ctx, err), timeout))
	}
	return reply
}
