package apiserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/transport"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/live"
)

// eventJSON is one core/v1 Event. With an eventTime, the server lets the object
// be in another namespace than the event, so the SourceAndObject key is free of
// the Namespace key, as it is in a trace.
func (b *Sandbox) eventJSON(object, number int) string {
	const format = `{"apiVersion":"v1","kind":"Event","metadata":{"name":"load-%d"},"source":{"component":"ratelab"},` +
		`"involvedObject":{"kind":"Load","namespace":%q,"name":"object-%d"},"eventTime":%q,"type":"Normal",` +
		`"reportingComponent":"ratelab","reportingInstance":%[2]q,"action":"Load","reason":"Load",` +
		`"message":"Sent by ratelab load."}`
	return fmt.Sprintf(format, number, b.Name, object, time.Now().UTC().Format(metav1.RFC3339Micro))
}

// Send implements live.Target. It bypasses client-go's REST client, which retries some 429s.
func (b *Sandbox) Send(ctx context.Context, event *limiter.Event, number int) (*http.Response, error) {
	// A limit whose key the trace lacks is left out of the prediction. A key for
	// each event leaves it out on the server too.
	key := func(of []int32) int {
		if of == nil {
			return number
		}
		return int(of[event.Sender])
	}
	address := b.cluster.base + "/api/v1/namespaces/" + b.namespace(int(b.namespaceOf[event.Sender])) + "/events"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
	if err != nil {
		return nil, err
	}
	live.SetBody(request, b.eventJSON(key(b.objectOf), number))
	request.Header = http.Header{
		"Accept": {"application/json"}, "Content-Type": {"application/json"}, "User-Agent": {live.UserAgent},
		transport.ImpersonateUserHeader: {b.user(key(b.userOf))}, transport.ImpersonateGroupHeader: {Group},
	}
	return b.cluster.transport.RoundTrip(request)
}

// Judge implements live.Target. Only a 429 that names a limit is a rejection.
func (*Sandbox) Judge(response *http.Response, buffer []byte) (live.Answer, error) {
	body, err := live.ReadStart(response.Body, buffer)
	switch {
	case response.StatusCode/100 == 2, alreadyExists(response, body):
		return live.Answer{Verdict: limiter.Admitted, Tokens: limiter.NoTokens}, nil
	case response.StatusCode != http.StatusTooManyRequests:
		return live.Failure(live.StatusCause(response.StatusCode)), nil
	}
	if limits := eventlimit.RejectedBy(string(body)); len(limits) > 0 {
		rejectedBy := strings.Join(limits, "+")
		return live.Answer{Verdict: limiter.Rejected, Tokens: limiter.NoTokens, RejectedBy: rejectedBy}, nil
	}
	if bytes.Contains(body, []byte("please try again later")) {
		answer := live.Failure(causeFairness)
		answer.BeforeLimiter = true
		return answer, nil
	}
	return live.Failure("HTTP 429 that names no limit"), err
}

// alreadyExists reports whether an event passed the limiter, and spent its tokens, but had the name of one
// that is stored. A probe gives all its events one name, so that the server stores only the first.
func alreadyExists(response *http.Response, body []byte) bool {
	var status metav1.Status
	return response.StatusCode == http.StatusConflict && json.Unmarshal(body, &status) == nil &&
		status.Reason == metav1.StatusReasonAlreadyExists
}

const causeFairness = "priority and fairness"
