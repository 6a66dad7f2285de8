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
	"github.com/ratelab/ratelab/sim/trace/requests"
)

const (
	stageStarted = "ResponseStarted" // only a watch or another stream has it

	// A server adds this to the requests that take over 500 ms, except in some releases of 1.34 and 1.35.
	queueWaitAnnotation = "apiserver.latency.k8s.io/apf-queue-wait"
)

// ReadAllRequests makes the logs give every request, and not only the writes to events.
func (l *Logs) ReadAllRequests(kind *limiter.AllRequests) { l.requests = requests.New(l.trace, kind) }

// request takes one line about any request, in a log that is read whole.
func (a *parser) request(e *entry, line int, batch *record.Batch) *record.Error {
	user, groups := e.all.sender()
	if user == "" {
		a.skipped[unauthenticated]++
		return nil
	}
	at, bad := a.receivedAt(e)
	if bad != nil {
		return bad
	}
	status := e.all.responseStatus()
	r := requests.Line{APIRequest: e.apiRequest(), Complete: e.stage != stageStarted, Logged: at}
	if a.source != nil {
		r.Replica = &a.source.replica
	}
	r.Watching = r.Verb == "watch" && status.code < http.StatusMultipleChoices
	r.Waited = e.queueWait()
	if e.id != "" {
		r.ID = intern.Hash(e.id)
	}
	event := limiter.Event{At: at, Tokens: limiter.NoTokens, Latency: requests.UnknownLatency}
	if e.logged != "" {
		r.Logged, bad = a.times.Timestamp(e.logged)
		if bad != nil {
			return bad
		}
		// A watch gives its seats back once it has started, so its last line says nothing of them.
		if !r.Watching || !r.Complete {
			event.Latency = max(0, r.Logged-at-r.Waited)
		}
	}
	switch {
	case status.isFromFairness():
		event.Observed, event.Latency = limiter.Rejected, requests.UnknownLatency
	case status.code != 0:
		event.Observed = limiter.Admitted
	}
	batch.Packed = a.logs.requests.Pack(batch.Packed, user, groups, &r.APIRequest)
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
	if !strings.Contains(e.all.annotations, "apf-queue-wait") {
		return 0
	}
	wait, _ := time.ParseDuration(jsonscan.Text(jsonscan.Member(e.all.annotations, queueWaitAnnotation)))
	return max(0, wait)
}

func (e *entry) apiRequest() limiter.APIRequest {
	path, query, _ := strings.Cut(jsonscan.Text(e.uri), "?")
	target := endpoints.RequestInfo{Resource: e.resource, APIGroup: e.group, Namespace: e.namespace, Name: e.name}
	target.Subresource = jsonscan.Text(e.all.objectRef.subresource)
	if e.all.objectRef.resource == "" {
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
