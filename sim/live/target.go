package live

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

// A Target is a server, and how to ask it about one event.
type Target interface {
	// Send makes one request. The number differs for each event of a load, and is 0 throughout a probe.
	Send(ctx context.Context, event *limiter.Event, number int) (*http.Response, error)
	// Judge says what a response means. It reads the body through the buffer, and keeps no more of it.
	Judge(response *http.Response, buffer []byte) (Answer, error)
}

// An Answer is what a response means.
type Answer struct {
	Verdict    limiter.Verdict
	Tokens     int32
	RejectedBy string // the limits that the server named, joined by "+"
	Cause      string // of a failure
	Advice     string // what a user might do about that failure, in whole sentences
	// BeforeLimiter says that the request failed before the limiter saw it, so it surely spent nothing.
	BeforeLimiter bool
}

// Failure is the answer for a request that got no verdict.
func Failure(cause string) Answer {
	return Answer{Verdict: limiter.Failed, Tokens: limiter.NoTokens, Cause: cause}
}

// SetBody gives a request its body, unless that is empty.
func SetBody(request *http.Request, body string) {
	if body == "" {
		return
	}
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
	request.Body, _ = request.GetBody()
	request.ContentLength = int64(len(body))
}

// UserAgent names ratelab in its requests.
const UserAgent = "ratelab"
