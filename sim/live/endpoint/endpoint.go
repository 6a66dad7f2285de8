// Package endpoint makes any HTTP server the target of a load.
package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/template"
)

// An Endpoint is any HTTP server, as a Target.
type Endpoint struct {
	Server string // its scheme and host

	transport    *live.Transport
	common       *http.Request // all that is the same for every event
	url, body    template.Template
	hasBody      bool
	rejectStatus []int
	headers      []header // those that vary
	usage        usageReader
}

// New fills in all of the request that it can before the load starts. The timeout is that of the load.
func New(r *Request, s *live.Schedule, timeout time.Duration) (*Endpoint, error) {
	e := &Endpoint{hasBody: r.hasBody, common: &http.Request{Method: r.method, Header: http.Header{}}}
	e.rejectStatus = r.RejectStatus
	if len(e.rejectStatus) == 0 {
		e.rejectStatus = []int{http.StatusTooManyRequests}
	}
	var err error
	e.url, err = r.url.Bind(s.Traffic, s.Senders, template.EscapeInURL)
	if err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	e.common.URL, err = checkURL(e.url)
	if err != nil {
		return nil, err
	}
	e.body, err = r.body.Bind(s.Traffic, s.Senders, template.EscapeInBody(r.mediaType))
	if err != nil {
		return nil, fmt.Errorf("--body: %w", err)
	}
	for _, h := range r.headers {
		h.value, err = h.value.Bind(s.Traffic, s.Senders, template.EscapeInHeader)
		if err != nil {
			return nil, fmt.Errorf("--header %s: %w", h.name, err)
		}
		if h.value.Varies() {
			e.headers = append(e.headers, h)
		} else {
			addHeader(e.common, h.name, h.value.Prefix())
		}
	}
	if user := e.common.URL.User; user != nil && !r.sets("Authorization") {
		password, _ := user.Password()
		e.common.SetBasicAuth(user.Username(), password)
	}
	if !r.sets("User-Agent") {
		e.common.Header.Set("User-Agent", live.UserAgent)
	}
	e.Server = live.Origin(e.common.URL)
	proxy, err := http.ProxyFromEnvironment(e.common)
	if err != nil {
		return nil, errors.New("the proxy that the environment names is not a valid address")
	}
	e.transport = live.NewTransport(live.TransportOptions{TLS: r.TLS, Proxy: proxy, Timeout: timeout})
	return e, nil
}

// checkURL parses a bound URL with a stand-in for each value, which is escaped and so cannot spoil it.
func checkURL(t template.Template) (*url.URL, error) {
	if t.Varies() && !template.ReachesPath(t.Prefix()) {
		return nil, errors.New("--url: the traffic may fill in the path and the query, but not choose the host\n" +
			"  fix: put a slash after the host; to vary the virtual host, use --header 'Host: {{attribute}}'")
	}
	u, err := url.Parse(t.Literals("x"))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" ||
		strings.Contains(u.RawQuery, " ") {
		return nil, errors.New("--url is not an HTTP address\n" +
			"  fix: write it as http://host:port/path or https://host/path, " +
			"with %20 for a space and %25 for a percent sign")
	}
	return u, nil
}

func addHeader(request *http.Request, name, value string) {
	if name == "Host" {
		request.Host = value
	} else {
		request.Header[name] = append(request.Header[name], value)
	}
}

// Close hangs up the idle connections.
func (e *Endpoint) Close() { e.transport.Close() }

// Send implements live.Target.
func (e *Endpoint) Send(ctx context.Context, event *limiter.Event, _ int) (*http.Response, error) {
	request := e.common.WithContext(e.usage.withPointers(ctx, event.Sender))
	if e.url.Varies() {
		address, _ := e.url.Fill(event)
		var err error
		request.URL, err = url.Parse(address)
		if err != nil {
			return nil, err
		}
	}
	if len(e.headers) > 0 {
		request.Header = request.Header.Clone()
	}
	for _, h := range e.headers {
		// A sender without the attribute sends no such header, so a policy finds it missing too.
		if value, whole := h.value.Fill(event); whole {
			addHeader(request, h.name, value)
		}
	}
	if e.hasBody {
		body, _ := e.body.Fill(event)
		live.SetBody(request, body)
	}
	return e.transport.RoundTrip(request)
}

// Judge implements live.Target.
func (e *Endpoint) Judge(response *http.Response, buffer []byte) (live.Answer, error) {
	if response.StatusCode/100 == 2 {
		tokens, err := e.usage.read(response, buffer)
		return live.Answer{Verdict: limiter.Admitted, Tokens: tokens}, err
	}
	// The status has settled it. Reading on only lets the connection be used again.
	_, _ = live.ReadStart(response.Body, buffer)
	if slices.Contains(e.rejectStatus, response.StatusCode) {
		return live.Answer{Verdict: limiter.Rejected, Tokens: limiter.NoTokens}, nil
	}
	answer := live.Failure(live.StatusCause(response.StatusCode))
	answer.Advice = statusAdvice[response.StatusCode]
	return answer, nil
}

// statusAdvice is for the statuses with which limiters commonly reject requests.
var statusAdvice = map[int]string{
	http.StatusServiceUnavailable: "Unless told otherwise, nginx's limit_req rejects requests with status 503. " +
		"If these are rejections and not an outage, add --reject-status 429,503.",
	http.StatusTooManyRequests: "Status 429 is a rejection only if --reject-status lists it.",
}
