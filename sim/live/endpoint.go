package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

const (
	userAgent = "ratelab"
	// connectTimeout ends the dials that net/http keeps up after their request has gone.
	connectTimeout = 30 * time.Second
)

// An Endpoint is any HTTP server, as a Target. A 429 is a rejection.
type Endpoint struct {
	Server string // its scheme and host

	transport *http.Transport
	common    *http.Request // all that is the same for every event
	url, body template
	hasBody   bool
	headers   []header // those that vary
}

// NewEndpoint fills in all of the request that it can before the load starts.
func NewEndpoint(r *Request, s *Schedule) (*Endpoint, error) {
	e := &Endpoint{hasBody: r.hasBody, common: &http.Request{Method: r.method, Header: http.Header{}}}
	var err error
	if e.url, err = r.url.bind(s, escapeInURL); err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	if e.common.URL, err = checkURL(e.url); err != nil {
		return nil, err
	}
	if e.body, err = r.body.bind(s, escapeInBody(r.mediaType)); err != nil {
		return nil, fmt.Errorf("--body: %w", err)
	}
	for _, h := range r.headers {
		if h.value, err = h.value.bind(s, escapeInHeader); err != nil {
			return nil, fmt.Errorf("--header %s: %w", h.name, err)
		}
		if h.value.varies() {
			e.headers = append(e.headers, h)
		} else {
			addHeader(e.common, h.name, h.value[0].literal)
		}
	}
	if user := e.common.URL.User; user != nil && !r.sets("Authorization") {
		password, _ := user.Password()
		e.common.SetBasicAuth(user.Username(), password)
	}
	if !r.sets("User-Agent") {
		e.common.Header.Set("User-Agent", userAgent)
	}
	e.Server = origin(e.common.URL)
	proxy, err := http.ProxyFromEnvironment(e.common)
	if err != nil {
		return nil, errors.New("the proxy that the environment names is not a valid address")
	}
	e.transport = &http.Transport{
		Proxy: onlyOnce(proxy), MaxIdleConnsPerHost: math.MaxInt32, DisableCompression: true,
		DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout,
		TLSClientConfig: r.TLS.Clone(), ForceAttemptHTTP2: true,
	}
	return e, nil
}

// checkURL parses a bound URL with a stand-in for each value, which is escaped and so cannot spoil it.
func checkURL(t template) (*url.URL, error) {
	if t.varies() && !reachesPath(t[0].literal) {
		return nil, errors.New("--url: the traffic may fill in the path and the query, but not choose the host\n" +
			"  fix: put a slash after the host; to vary the virtual host, use --header 'Host: {{attribute}}'")
	}
	u, err := url.Parse(t.literals("x"))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(u.RawQuery, " ") {
		return nil, errors.New("--url is not an HTTP address\n  fix: write it as http://host:port/path or https://host/path, with %20 for a space and %25 for a percent sign")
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

var errResend = errors.New("the connection was lost after the request was sent")

// onlyOnce is a Transport.Proxy that stops net/http from silently repeating a
// GET whose connection broke, which would hide a failure and spend a second
// token. No other hook runs before each attempt and can refuse it.
func onlyOnce(proxy *url.URL) func(*http.Request) (*url.URL, error) {
	return func(request *http.Request) (*url.URL, error) {
		line := request.Context().Value(lineKey{}).(*line)
		if line.attempts++; line.attempts > 1 && line.written.Load() != notWritten {
			return nil, errResend
		}
		return proxy, nil
	}
}

// Close hangs up the idle connections.
func (e *Endpoint) Close() { e.transport.CloseIdleConnections() }

// send goes straight to the transport, which follows no redirects.
func (e *Endpoint) send(ctx context.Context, event *limiter.Event, _ int) (*http.Response, error) {
	request := e.common.WithContext(ctx)
	if e.url.varies() {
		address, _ := e.url.fill(event)
		var err error
		if request.URL, err = url.Parse(address); err != nil {
			return nil, err
		}
	}
	if len(e.headers) > 0 {
		request.Header = request.Header.Clone()
	}
	for _, h := range e.headers {
		// A sender without the attribute sends no such header, so a policy finds it missing too.
		if value, whole := h.value.fill(event); whole {
			addHeader(request, h.name, value)
		}
	}
	if e.hasBody {
		body, _ := e.body.fill(event)
		setBody(request, body)
	}
	return e.transport.RoundTrip(request)
}

func setBody(request *http.Request, body string) {
	if body == "" {
		return
	}
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
	request.Body, _ = request.GetBody()
	request.ContentLength = int64(len(body))
}

func (*Endpoint) judge(response *http.Response, buffer *bytes.Buffer) (answer, error) {
	if response.StatusCode/100 == 2 {
		tokens, err := readUsage(response, buffer)
		return answer{verdict: limiter.Admitted, tokens: tokens}, err
	}
	// The status has settled it. Reading on only lets the connection be used again.
	_ = readBody(response.Body, buffer)
	if response.StatusCode == http.StatusTooManyRequests {
		return answer{verdict: limiter.Rejected, tokens: limiter.NoTokens}, nil
	}
	return failure(statusCause(response.StatusCode)), nil
}
