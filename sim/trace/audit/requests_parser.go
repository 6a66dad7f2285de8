package audit

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	endpoints "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

const (
	stageStarted = "ResponseStarted" // only a watch or another stream has it

	// A server adds this to the requests that take over 500 ms, except in some releases of 1.34 and 1.35.
	queueWaitAnnotation = "apiserver.latency.k8s.io/apf-queue-wait"

	// unknownLatency stands in until requests.fillLatencies.
	unknownLatency = -1
)

// A parsedRequest is what a line says besides its event. Its strings point into the chunk.
type parsedRequest struct {
	limiter.APIRequest
	id       uint64
	source   *source
	complete bool          // this is the request's last line
	logged   time.Duration // when the line was written
	waited   time.Duration // in a queue, if the line says so
	watching bool          // it is a watch that the server accepted
}

// request takes one line about any request, in a log that is read whole.
func (a *parser) request(e *entry, line int, batch *record.Batch) *record.Error {
	who := e.impersonated
	if jsonscan.Text(jsonscan.Member(who, "username")) == "" {
		who = e.user
	}
	user := jsonscan.Text(jsonscan.Member(who, "username"))
	if user == "" {
		a.skipped[unauthenticated]++
		return nil
	}
	at, bad := a.receivedAt(e)
	if bad != nil {
		return bad
	}
	status := e.responseStatus()
	r := parsedRequest{APIRequest: e.apiRequest(), complete: e.stage != stageStarted, logged: at, source: a.source}
	r.watching = r.Verb == "watch" && status.code < http.StatusMultipleChoices
	r.waited = e.queueWait()
	if e.id != "" {
		r.id = intern.Hash(e.id)
	}
	event := limiter.Event{At: at, Tokens: limiter.NoTokens, Latency: unknownLatency}
	if e.logged != "" {
		r.logged, bad = a.times.Timestamp(e.logged)
		if bad != nil {
			return bad
		}
		// A watch gives its seats back once it has started, so its last line says nothing of them.
		if !r.watching || !r.complete {
			event.Latency = max(0, r.logged-at-r.waited)
		}
	}
	switch {
	case status.isFromFairness():
		event.Observed, event.Latency = limiter.Rejected, unknownLatency
	case status.code != 0:
		event.Observed = limiter.Admitted
	}
	batch.Packed = a.logs.requests.pack(batch.Packed, user, jsonscan.Member(who, "groups"), &r.APIRequest)
	batch.Dated = true
	batch.Add(event, line)
	a.requests = append(a.requests, r)
	return nil
}

// isFromFairness reports whether API Priority and Fairness sent the response, which it does in plain text.
func (s responseStatus) isFromFairness() bool {
	return s.code == http.StatusTooManyRequests &&
		(s.message == "" && !s.isObject || strings.HasPrefix(s.message, fairnessWords))
}

func (e *entry) queueWait() time.Duration {
	if !strings.Contains(e.annotations, "apf-queue-wait") {
		return 0
	}
	wait, _ := time.ParseDuration(jsonscan.Text(jsonscan.Member(e.annotations, queueWaitAnnotation)))
	return max(0, wait)
}

func (e *entry) apiRequest() limiter.APIRequest {
	path, query, _ := strings.Cut(jsonscan.Text(e.uri), "?")
	target := endpoints.RequestInfo{Resource: e.resource, APIGroup: e.group, Namespace: e.namespace, Name: e.name}
	if strings.Contains(e.objectRef, "subresource") {
		target.Subresource = jsonscan.Text(jsonscan.Member(e.objectRef, "subresource"))
	}
	if !strings.Contains(e.objectRef, `"resource"`) {
		target = targetOf(path)
	} else if path != "" && !strings.Contains(path, "/namespaces/") {
		target.Namespace = "" // the log took it from the body, which is read only once the request has its seats
	}
	r := limiter.APIRequest{
		Verb: e.verb, Resource: target.Resource, Namespace: target.Namespace, Name: target.Name, Query: query,
	}
	if target.Resource == "" {
		r.Resource = cmp.Or(path, "/")
	}
	if target.APIGroup != "" {
		r.Resource += "." + target.APIGroup
	}
	if target.Subresource != "" {
		r.Resource += "/" + target.Subresource
	}
	return r
}

var serverPaths = endpoints.RequestInfoFactory{
	APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
}

// targetOf reads a path as a server does, for a line with no objectRef. It is empty if the path is no resource's.
func targetOf(path string) endpoints.RequestInfo {
	info, err := serverPaths.NewRequestInfo(&http.Request{Method: http.MethodPut, URL: &url.URL{Path: path}})
	if err != nil || !info.IsResourceRequest {
		return endpoints.RequestInfo{}
	}
	return *info
}

// pack appends a request's attributes to a sender. The groups are a JSON list.
func (rs *requests) pack(sender []byte, user, groups string, r *limiter.APIRequest) []byte {
	var room [256]byte
	joined := room[:0]
	for w := jsonscan.Elements(groups); w.Next(); {
		joined = append(append(joined, ';'), jsonscan.Text(w.Value)...)
	}
	values := [...]string{
		userAttribute: user, groupsAttribute: strings.TrimPrefix(record.View(joined), ";"), verbAttribute: r.Verb,
		resourceAttribute: r.Resource, namespaceAttribute: r.Namespace, queryAttribute: rs.kind.ReduceQuery(r),
	}
	for i, value := range values {
		if value != "" {
			sender = record.Pack(sender, rs.attributes[i], value)
		}
	}
	return sender
}
